"""Each feature through the command line, the client and plain REST, on a usual input and one ten times as large.

All go to one daemon. An input differs from one interface to the next, so that none finds its work already done.
"""

import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from benchmarks.harness import daemon, labctl, seconds
from labctl.client import Client
from labctl.domain.quantities import LIGHT_M_S
from labctl.domain.requests import TrainingRequest
from labctl.home import Home

_RADAR = 'radar = { carrier = "9 GHz", pulse_width = "3 us", range = "2 km", image_rows = 96, image_columns = 80 }'
_INTERFACES = ("cli", "client", "rest")


@dataclass(frozen=True)
class _Rest:
    http: httpx.Client

    def get(self, route: str) -> httpx.Response:
        return self.http.get(route).raise_for_status()

    def upload(self, path: Path) -> str:
        return str(self.http.post("uploads", content=path.read_bytes()).json()["id"])

    def job(self, route: str, **body: Any) -> None:
        location = self.http.post(route, json=body).raise_for_status().headers["Location"].removeprefix("/api/v1/")
        while (job := self.get(location).json())["status"] in ("queued", "running"):
            time.sleep(0.15)
        assert job["status"] == "finished", job["message"]


def measure(folder: Path) -> dict[str, float]:
    figures, headers = {}, {"Authorization": f"Bearer {Home.at(folder).token()}"}
    with (
        daemon(folder, "--sim") as (_, client),
        httpx.Client(base_url=f"{client.url}/api/v1/", headers=headers, timeout=900, trust_env=False) as http,
    ):
        for seed, (size, interface) in enumerate(itertools.product((1, 10), _INTERFACES)):
            for name, arguments, by_client, by_rest in _features(folder, client, _Rest(http), size, seed):
                ways = {"cli": lambda a=arguments: labctl(folder, *a), "client": by_client, "rest": by_rest}
                figures[f"{name} x{size}, {interface}"] = seconds(ways[interface])
    return dict(sorted(figures.items()))


def _features(
    folder: Path, client: Client, rest: _Rest, size: int, seed: int
) -> Iterator[tuple[str, tuple[object, ...], Callable[[], object], Callable[[], object]]]:
    """Each is timed before the next is made, so a later one can use the latest run."""
    campaign, table, sweeps = _inputs(folder, size, seed)
    out, page, quiet = folder / "out.csv", folder / "out.html", {"retrain": False}

    def reading(name: str) -> Iterator[Any]:
        run = client.runs()[-1].id
        yield (
            f"export {name}",
            ("export", run, "-o", out),
            lambda: client.save_export(run, out),
            lambda: rest.get(f"runs/{run}/export.csv"),
        )
        yield (
            f"report {name}",
            ("report", run, "-o", page),
            lambda: client.save_report(run, page),
            lambda: rest.get(f"runs/{run}/report.html"),
        )

    yield (
        "sweep 60 points",
        ("run", campaign),
        lambda: client.wait(client.submit(campaign)),
        lambda: rest.job("runs", campaign=campaign.read_text()),
    )
    yield (
        "import 2000 rows",
        ("import", table, "--no-retrain"),
        lambda: client.wait(client.import_results(table, **quiet)),
        lambda: rest.job("imports/results", table=rest.upload(table), **quiet),
    )
    yield from reading("2000 rows")
    run = client.runs()[-1].id
    yield (
        "train 2000 rows",
        ("train", "--run", run),
        lambda: client.wait(client.train(TrainingRequest(runs=[run]))),
        lambda: rest.job("trainings", runs=[run]),
    )
    yield (
        "predict 2000 rows",
        ("predict", "--table", table, "-o", out),
        lambda: client.predict_table(table),
        lambda: rest.http.post("predictions/table", content=table.read_bytes()).raise_for_status(),
    )
    yield (
        "import 12 sweeps",
        ("rcs", "import", sweeps, "--no-retrain"),
        lambda: client.wait(client.rcs.import_sweeps(sweeps, **quiet)),
        lambda: rest.job("imports/sweeps", file="s.csv", files={"s.csv": rest.upload(sweeps)}, **quiet),
    )
    yield from reading("12 sweeps")
    run = client.runs()[-1].id
    yield (
        "fit 12 sweeps",
        ("rcs", "fit", run),
        lambda: client.rcs.centres(run),
        lambda: rest.get(f"runs/{run}/centres?limit=1000"),
    )
    yield (
        "extrapolate 12 sweeps",
        ("rcs", "extrapolate", run, "-o", out),
        lambda: list(client.rcs.extrapolations(run)),
        lambda: rest.get(f"runs/{run}/extrapolations"),
    )
    job = {"frequency": 10e9, "phi": {"start": 0, "stop": 90, "step": 5 / size}}
    yield (
        "solve 19 aspects",
        ("rcs", "solve", "trihedral", "--frequency", 10e9, "--phi", f"0:90:{5 / size}"),
        lambda: client.wait(client.rcs.solve("trihedral", **job)),
        lambda: rest.job("solutions", mesh="trihedral", **job),
    )


def _inputs(folder: Path, size: int, seed: int) -> tuple[Path, Path, Path]:
    rng, (campaign, table, sweeps) = np.random.default_rng(seed), (folder / n for n in ("c.toml", "t.csv", "s.csv"))
    sweep = (
        f'signal = "cw"\nfrequency = {np.linspace(8.6e9, 9.4e9, 10 * size).tolist()}\nisr_db = [-5, 0, 5, 10, 15, 20]'
    )
    campaign.write_text(f'seed = {seed}\nretrain = false\nscene = "farmland"\n{_RADAR}\n[[sweep]]\n{sweep}\n')

    mhz, isr_db = (axis.ravel() for axis in np.meshgrid(np.linspace(-700, 700, 100 * size), np.arange(0, 40, 2)))
    qf = np.clip(1 / (1 + np.exp((isr_db - 15 - (mhz / 200) ** 2) / 5)) + rng.normal(0, 0.01, len(mhz)), 0, 1)
    np.savetxt(
        table, np.c_[np.zeros(len(mhz)), mhz, isr_db, qf], "%g", ",", header="signal,delta_f_mhz,isr_db,qf", comments=""
    )

    hz, phi = (axis.ravel() for axis in np.meshgrid(np.linspace(9e9, 10e9, 501), np.linspace(0, 90, 12 * size)))
    range_m = np.outer(np.cos(np.radians(phi)), rng.uniform(-5, 5, 8)) + rng.uniform(-3, 3, 8)
    echo = np.exp(-4j * np.pi * hz[:, None] * range_m / LIGHT_M_S) @ rng.uniform(0.2, 1, 8)
    echo += rng.normal(0, 0.02, 2 * len(hz)).view(complex)
    np.savetxt(
        sweeps, np.c_[hz, phi, echo.real, echo.imag], "%.12g", ",", header="frequency_hz,phi_deg,real,imag", comments=""
    )
    return campaign, table, sweeps
