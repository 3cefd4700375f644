"""A whole full-size point, and the echo of a new scene, against the textbook chain."""

import json
import runpy
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.harness import daemon, finished, seconds
from labctl.campaigns.echoes import echo_of
from labctl.client import Client
from labctl.home import Home
from labctl.sar import scenes
from labctl.sar.focus import focus_block
from labctl.sar.geometry import Capture
from labctl.sar.profile import RadarProfile
from labctl.store.store import Store

_POINTS = 60
_SIGNALS = {"cw": "", "noise": 'bandwidth = "100 MHz"', "lfm": 'bandwidth = "300 MHz"'}
_CLIPPING_RADAR = '[radar.receiver]\nfull_scale = "-35 dBm"'


def measure(folder: Path, baseline_script: Path) -> dict[str, float]:
    runs = [json.loads(subprocess.check_output([sys.executable, "-B", baseline_script])) for _ in range(2)]
    figures = {
        "baseline_point_s": min(run["point"] for run in runs),
        "baseline_focus_s": min(run["focus"] for run in runs),
    }
    # A single block pays for the phase screens too, which the baseline's own figure leaves out.
    figures["baseline_focus_once_s"] = figures["baseline_focus_s"] + seconds(
        runpy.run_path(str(baseline_script))["phase_screens"]
    )
    raw = np.random.default_rng(0).standard_normal((2352, 2 * 13068), np.float32).view(np.complex64)
    figures["focus_once_s"] = seconds(lambda: focus_block(raw, RadarProfile()), 3)
    figures["focus_once_speedup"] = figures["baseline_focus_once_s"] / figures["focus_once_s"]
    with daemon(folder, "--sim") as (_, client):
        linear = {f"{signal}_point_s": _point_s(client, folder, signal, "") for signal in _SIGNALS}
        clipped = [_point_s(client, folder, signal, _CLIPPING_RADAR) for signal in _SIGNALS]
    figures |= linear | {"point_s": statistics.fmean(linear.values()), "clipping_point_s": statistics.fmean(clipped)}
    for name in ("point", "clipping_point"):
        figures[f"{name}_speedup"] = figures["baseline_point_s"] / figures[f"{name}_s"]
    return figures | _echo_s(folder / "echoes")


def _point_s(client: Client, folder: Path, signal: str, radar: str) -> float:
    """From one commit to the next, each at a new frequency, while a client follows the progress."""
    campaign, step_hz = folder / "campaign.toml", 13_370_037
    campaign.write_text(
        f'retrain = false\n{radar}\n[[sweep]]\nsignal = "{signal}"\n{_SIGNALS[signal]}\nisr_db = 20\n'
        f"frequency = {{ start = 8.6e9, stop = {8.6e9 + _POINTS * step_hz}, step = {step_hz} }}"
    )
    first, *_, last = finished(client, client.submit(campaign))
    return (last.captured_at - first.captured_at).total_seconds() / _POINTS


def _echo_s(folder: Path) -> dict[str, float]:
    """Writing to the cache is included."""
    store, capture = Store(Home.at(folder)), Capture.of(RadarProfile())
    first, second = (store.artefacts.put_array(scenes.built_in(name, (500, 500))) for name in ("harbour", "farmland"))
    cases = {"echo_new_radar_and_scene_s": first, "echo_new_scene_s": second, "echo_cached_s": second}
    return {
        name: seconds(lambda scene=scene: echo_of(store, capture, scene)[1].crest_db) for name, scene in cases.items()
    }
