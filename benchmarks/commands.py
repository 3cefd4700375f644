"""Whole commands with no daemon running, start-up included."""

import functools
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.harness import EXAMPLES, labctl, seconds

_HEAVY_IMPORTS = "import xgboost, scipy.signal, fastapi"


def measure(folder: Path) -> dict[str, float]:
    rng = np.random.default_rng(0)
    np.save(folder / "raw.npy", rng.standard_normal((2352, 2 * 13068), np.float32).view(np.complex64))
    for name in ("a", "b"):
        np.save(folder / f"{name}.npy", rng.rayleigh(size=(500, 500)))
    rows = (f"cw,{hz:.0f},{db:.2f}\n" for hz, db in rng.uniform((8.4e9, -10), (9.6e9, 10), (100_000, 2)))
    (folder / "table.csv").write_text("signal,frequency_hz,isr_db\n" + "".join(rows))
    cases = {
        "run_70_small_points_and_train": ("run", EXAMPLES / "quick.toml", "--sim"),
        "runs": ("runs",),
        "export": ("export", 1, "-o", folder / "points.csv"),
        "report": ("report", 1, "-o", folder / "report.html"),
        "predict_one": ("predict", "--signal", "cw", "--frequency", "9.1 GHz", "--isr-db", 3),
        "predict_100000": ("predict", "--table", folder / "table.csv", "-o", folder / "out.csv"),
        "score": ("score", folder / "a.npy", folder / "b.npy"),
        "focus_full_block": ("focus", folder / "raw.npy", "-o", folder / "image.npy"),
    }
    figures = {f"cli_{name}_s": seconds(lambda a=arguments: labctl(folder, *a)) for name, arguments in cases.items()}
    for name, arguments in (("help", ["-m", "labctl", "--help"]), ("imports", ["-c", _HEAVY_IMPORTS])):
        run = functools.partial(subprocess.run, [sys.executable, *arguments], capture_output=True, check=True)
        figures[f"cli_{name}_s"] = seconds(run, 5)
    return figures
