"""Calibration against the simulator's hidden losses; then one full-size campaign on each source and capture route."""

import itertools
import re
import time
from pathlib import Path

import numpy as np

from benchmarks.harness import daemon, finished, serving
from labctl.domain.requests import CalibrationRequest
from sim_instruments.rf import world

_SIGNALS = ['"cw"', '"noise"\nbandwidth = "100 MHz"', '"lfm"\nbandwidth = "300 MHz"']
_GRID = 'frequency = ["8.55 GHz", "9.03 GHz"]\nisr_db = [-10, 5, 12, 25]'
_PATHS = {"interference": world.interference_loss_db, "echo": world.echo_loss_db}


def measure(folder: Path) -> dict[str, float]:
    sweeps = "".join(f"[[sweep]]\nsignal = {signal}\n{_GRID}\n" for signal in _SIGNALS)
    (campaign := folder / "campaign.toml").write_text(f"retrain = false\n{sweeps}")
    bench, figures, errors_db, scores = folder / "bench.toml", {}, [], []
    for source, route in itertools.product(("rs-smw200a", "keysight-m9384b"), ("image", "raw", "folder")):
        with serving(folder, "sim", "--write-bench", bench, "--source", source, "--capture", route):
            bench.write_text(re.sub(r"(?s)\[losses\].*", "", bench.read_text()))
            with daemon(folder, "--bench", bench) as (_, client):
                started = time.perf_counter()
                tables = client.bench.calibrate(CalibrationRequest())
                figures["calibration_s"] = time.perf_counter() - started
                points = finished(client, client.submit(campaign))
        for table in tables:
            known_hz, losses_db = np.array(table.rows).T
            between_hz = np.linspace(known_hz[0], known_hz[-1], 1001)
            hidden = _PATHS.get(table.name, lambda hz, name=table.name: world.section_loss_db(name, hz))
            errors_db.append(np.abs(np.interp(between_hz, known_hz, losses_db) - hidden(between_hz)).max())
        scores.append([point.qf for point in points])
        figures[f"{route}_route_point_s"] = (points[-1].captured_at - points[0].captured_at).total_seconds() / 23
    return figures | {"calibration_error_db": max(errors_db), "qf_range_over_routes": np.ptp(scores, axis=0).max()}
