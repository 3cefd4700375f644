"""How far the Qf of one LFM point scatters, with its pulse trigger and without."""

from pathlib import Path

import numpy as np

from benchmarks.harness import finished
from labctl.cli.connection import own_service
from labctl.home import Home

_SWEEP = '[[sweep]]\nsignal = "lfm"\nbandwidth = 300e6\nfrequency = 9e9\nisr_db = 10\n'


def measure(folder: Path) -> dict[str, float]:
    figures, path = {}, folder / "campaign.toml"
    with own_service(Home.at(folder), "sim") as client:
        for name, synchronise in (("triggered", "true"), ("free", "false")):
            path.write_text(f"retrain = false\nrepeats = 40\nsynchronise = {synchronise}\n{_SWEEP}")
            figures[f"lfm_{name}_qf_spread"] = float(np.std([p.qf for p in finished(client, client.submit(path))]))
    return figures
