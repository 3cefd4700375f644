"""The survey's model against fresh measurements between its settings, and the repeatability of an LFM point."""

import time
from pathlib import Path

import numpy as np

from benchmarks.harness import EXAMPLES
from labctl.cli.connection import own_service
from labctl.client import Client
from labctl.domain.records import SarPoint
from labctl.domain.requests import Query
from labctl.home import Home

_WAVEFORMS = [("cw", 0), ("noise", 100e6), ("noise", 1e9), ("lfm", 300e6)]


def measure(folder: Path) -> dict[str, float]:
    with own_service(Home.at(folder), "sim") as client:
        start = time.perf_counter()
        run = client.wait(client.submit(EXAMPLES / "survey.toml"))
        swept = time.perf_counter()
        model = client.model(client.wait(client.training(run.training or 0)).model or 0)
        figures = {"survey_s": swept - start, "survey_training_s": time.perf_counter() - swept}
        figures |= {"survey_test_rmse": model.rmse, "survey_test_r2": model.r2 or 0} | _between(client, folder)
        for name, synchronise in (("triggered", "true"), ("free", "false")):
            points = _sweep(client, folder, f"synchronise = {synchronise}", [("lfm", 300e6, 9e9, 10)] * 40)
            figures[f"lfm_{name}_qf_spread"] = float(np.std([point.qf for point in points]))
    return figures


def _between(client: Client, folder: Path) -> dict[str, float]:
    draws = np.random.default_rng(0).uniform((8.3e9, -3), (9.7e9, 36), (200, 2)).round(2).tolist()
    points = _sweep(client, folder, "", [(*_WAVEFORMS[k // 50], *draw) for k, draw in enumerate(draws)])
    predictions = client.predict([Query(**point.model_dump(include=set(Query.model_fields))) for point in points])
    true = np.array([point.qf for point in points])
    qf, low, high = np.array([(p.qf_predicted, p.qf_low, p.qf_high) for p in predictions]).T
    return {
        "between_rmse": float(np.sqrt(np.mean((qf - true) ** 2))),
        "between_median_error": float(np.median(np.abs(qf - true))),
        "between_coverage": float(np.mean((low <= true) & (true <= high))),
    }


def _sweep(
    client: Client, folder: Path, options: str, settings: list[tuple[str, float, float, float]]
) -> list[SarPoint]:
    table = '[[sweep]]\nsignal = "{}"\nbandwidth = {}\nfrequency = {}\nisr_db = {}\n'
    (path := folder / "campaign.toml").write_text(
        f"retrain = false\n{options}\n" + "".join(table.format(*s) for s in settings)
    )
    return client.points(client.wait(client.submit(path)).id)
