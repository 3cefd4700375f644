"""Sweeps that the code was not tuned on: other scenes and radars, a 2000 x 2000 image, and 100,000 points."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.harness import Use, daemon, finished, seconds, watched
from labctl.domain.records import SarPoint
from labctl.sar.profile import RadarProfile

_SIGNALS = [{"signal": "cw"}, {"signal": "noise", "bandwidth": "70 MHz"}, {"signal": "lfm", "bandwidth": "120 MHz"}]
_NARROW = {"carrier": "9.6 GHz", "bandwidth": "150 MHz", "sample_rate": "180 MHz", "pulse_width": "10 us", "prf": 1500}
_TINY = {"pulse_width": "1 us", "range": "500 m", "image_rows": 32, "image_columns": 32}


def measure_scenes(folder: Path) -> dict[str, float]:
    Image.fromarray(np.random.default_rng(0).rayleigh(60, (2000, 2000)).clip(0, 255).astype(np.uint8)).save(
        scene := folder / "scene.png"
    )
    cases: dict[str, tuple[object, dict[str, Any]]] = {
        "usual": ("harbour", {}),
        "reflectors_narrow_radar": ("reflectors", _NARROW),
        "farmland_squinted": ("farmland", {"doppler_centroid": "1.5 kHz", "image_rows": 700, "image_columns": 300}),
        "file_2000_px": (scene, {"image_rows": 2000, "image_columns": 2000}),
    }
    figures = {}
    for name, (scene_name, radar) in cases.items():
        profile = RadarProfile.model_validate(radar)
        axes = {"frequency": [profile.carrier_hz + k * 31e6 for k in range(-4, 4)], "isr_db": 10}
        campaign = {"scene": scene_name, "radar": radar, "sweep": [signal | axes for signal in _SIGNALS]}
        points, use = _sweep(folder / name, campaign)
        figures |= {f"{name}_run_s": use.seconds, f"{name}_peak_gb": use.peak_gb, f"{name}_point_s": _pace_s(points)}
    return figures


def measure_long_run(folder: Path) -> dict[str, float]:
    figures = {}
    for count in (10_000, 100_000):
        frequency = {"start": 8.7e9, "stop": 8.7e9 + (count // 20 - 1) * 1e5, "step": 1e5}
        sweep = {"signal": "cw", "frequency": frequency, "isr_db": list(range(-10, 10))}
        points, use = _sweep(
            home := folder / str(count), {"radar": _TINY, "sweep": [sweep], "limit": [{"min_qf": 0.1}]}
        )
        with daemon(home) as (_, client):
            figures[f"run_{count}_report_s"] = seconds(partial(client.save_report, 1, folder / "report.html"), 3)
        figures |= {f"run_{count}_s": use.seconds, f"run_{count}_peak_gb": use.peak_gb}
        figures |= {
            f"run_{count}_first_pace_s": _pace_s(points[:2000]),
            f"run_{count}_last_pace_s": _pace_s(points[-2000:]),
        }
    return figures


def _sweep(home: Path, campaign: dict[str, Any]) -> tuple[list[SarPoint], Use]:
    """On a daemon of its own, from the submission to the end."""
    with daemon(home, "--sim") as (process, client):
        use = watched(process.pid, lambda: client.wait(client.submit(campaign | {"retrain": False})))
        return finished(client, client.run(1)), use


def _pace_s(points: list[SarPoint]) -> float:
    return (points[-1].captured_at - points[0].captured_at).total_seconds() / (len(points) - 1)
