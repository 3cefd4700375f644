"""What many tests share: a small radar, campaigns for it, and ways to run them."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from labctl.bench.bench import Bench
from labctl.campaigns.campaign_file import Campaign
from labctl.campaigns.plan import Plan
from labctl.sar import scenes
from labctl.sar.echo import rough_surface, synthesise

ROOT = Path(__file__).parents[1]
SMALL_RADAR = {"pulse_width": "2 us", "range": "1 km", "image_rows": 64, "image_columns": 64}
CW = {"signal": "cw", "frequency": "9.1 GHz", "isr_db": 0}
NOISE = CW | {"signal": "noise", "bandwidth": "100 MHz"}
LFM = CW | {"signal": "lfm", "bandwidth": "300 MHz", "period": "2 us"}


def fields(*sweeps, **others):
    return {"radar": SMALL_RADAR, "retrain": False, "sweep": list(sweeps or [CW])} | others


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
    return "[" + ", ".join(map(toml, value)) + "]" if isinstance(value, list) else json.dumps(value)


def write_campaign(folder, *sweeps, **others):
    path = folder / "campaign.toml"
    path.write_text("".join(f"{key} = {toml(value)}\n" for key, value in fields(*sweeps, **others).items()))
    return path


def ready_bench(bench_file, *sweeps, **others):
    """A bench with the echo on, and the plan of these sweeps."""
    campaign = Campaign.parse(fields(*sweeps, **others), "test")
    plan, bench = Plan(campaign, bench_file), Bench(bench_file)
    scene = scenes.built_in("farmland", (campaign.radar.image_rows, campaign.radar.image_columns))
    bench.reset()
    bench.set_scene(plan.capture, "echo", synthesise(plan.capture, rough_surface(scene)), plan.levels.echo_source_dbm)
    bench.start_echo()
    return bench, plan


def complex_samples(echo):
    return echo.samples.astype(np.float32).view(np.complex64)[..., 0]


def error_db(actual, expected):
    return 10 * np.log10(np.sum(np.abs(actual - expected) ** 2) / np.sum(np.abs(expected) ** 2))


def pcc(a, b):
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


def start(home, *arguments, **variables):
    return subprocess.Popen(
        [sys.executable, "-m", "labctl", *map(str, arguments), "--json"],
        env=os.environ | {"LABCTL_HOME": str(home)} | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def labctl(home, *arguments, exits=0, **variables):
    """The command's one JSON value."""
    process = start(home, *arguments, **variables)
    output, errors = process.communicate(timeout=300)
    assert process.returncode == exits, errors
    assert "Traceback" not in errors
    return json.loads(output)


def eventually(condition, within_s=60):
    deadline = time.monotonic() + within_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return value
