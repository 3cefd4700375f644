"""The 1652-point survey, and fresh points between its settings, as arrays.

Measuring them takes minutes, so they are kept in build/ until the code changes.
"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import EXAMPLES, finished
from labctl.cli.connection import own_service
from labctl.home import Home
from labctl.predict.features import Inputs, Table, Values
from labctl.sar.signals import SIGNALS
from labctl.store.cache import cache_key

BAND = (-500e6, 500e6)
_CACHE = EXAMPLES.parent / "build"
# Each of the survey's waveforms, and how far from the carrier it is swept.
_WAVEFORMS = [("cw", 0, 700e6), ("noise", 100e6, 700e6), ("noise", 1e9, 1100e6), ("lfm", 300e6, 900e6)]


def survey() -> tuple[Table, Values]:
    return measured("survey", (EXAMPLES / "survey.toml").read_text())


def off_grid() -> tuple[Table, Values]:
    rng, sweep = np.random.default_rng(0), '[[sweep]]\nsignal = "{}"\nbandwidth = {}\nfrequency = {}\nisr_db = {}\n'
    sweeps = [
        sweep.format(signal, width_hz, round(9e9 + rng.uniform(-reach_hz, reach_hz), -3), round(rng.uniform(-3, 36), 2))
        for signal, width_hz, reach_hz in _WAVEFORMS
        for _ in range(100)
    ]
    return measured("off_grid", "seed = 1\n" + "".join(sweeps))


def measured(name: str, campaign: str) -> tuple[Table, Values]:
    if not (path := _CACHE / f"{name}-{cache_key(campaign)}.npy").exists():
        with tempfile.TemporaryDirectory() as folder, own_service(Home.at(Path(folder)), "sim") as client:
            (file := Path(folder, "campaign.toml")).write_text(f"retrain = false\n{campaign}")
            points = finished(client, client.submit(file))
        _CACHE.mkdir(exist_ok=True)
        np.save(path, [(SIGNALS[p.signal].code, *(getattr(p, f) for f in Inputs._fields[1:]), p.qf) for p in points])
    rows = np.load(path)
    return rows[:, :-1], rows[:, -1]
