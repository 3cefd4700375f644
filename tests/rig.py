"""What many tests share: a small radar, campaigns for it, and ways to run them."""

import contextlib
import json
import os
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import numpy as np
import psutil

from labctl.bench.bench import Bench
from labctl.bench.bench_file import BenchFile
from labctl.bench.losses import Losses
from labctl.bench.rig import Rig
from labctl.campaigns.campaign_file import Campaign
from labctl.campaigns.plan import Plan
from labctl.campaigns.runner import sweep
from labctl.campaigns.set_up import set_up
from labctl.domain.requests import RunRequest
from labctl.operations.results import sar_points
from labctl.operations.submission import prepare
from labctl.sar import scenes
from labctl.sar.echo import rough_surface, synthesise
from labctl.store.runs import NewRun

ROOT = Path(__file__).parents[1]
SMALL_RADAR = {"pulse_width": "2 us", "range": "1 km", "image_rows": 64, "image_columns": 64}
CW = {"signal": "cw", "frequency": "9.1 GHz", "isr_db": 0}
NOISE = CW | {"signal": "noise", "bandwidth": "100 MHz"}
LFM = CW | {"signal": "lfm", "bandwidth": "300 MHz", "period": "2 us"}
LONG = CW | {"isr_db": {"start": 0, "stop": 30, "step": 0.01}}  # outlasts any test that stops it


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
    """A bench that is set up, and the plan of these sweeps."""
    campaign = Campaign.parse(fields(*sweeps, **others), "test")
    plan, bench = Plan(campaign, bench_file, Losses(bench_file)), Bench(Rig(bench_file))
    scene = scenes.built_in("farmland", (campaign.radar.image_rows, campaign.radar.image_columns))
    bench.set_scene(plan.capture, "echo", synthesise(plan.capture, rough_surface(scene)), plan.levels.echo_source_dbm)
    return bench, plan


def file_of(sim, **tables):
    """The simulator's bench file, with these tables' fields changed. None removes a table or a field."""
    document = tomllib.loads(sim.bench_file())
    for name, changes in tables.items():
        merged = {} if changes is None else document.get(name, {}) | changes
        document[name] = {key: value for key, value in merged.items() if value is not None}
    return BenchFile.parse(document, "bench.toml")


def queue_run(store, bench_file, *sweeps, bench="here", scheduled=False, **others):
    request = RunRequest(campaign=fields(*sweeps, **others))
    campaign, inputs = prepare(store, bench_file, bench, request)
    return store.runs.add(NewRun(campaign.model_dump(), inputs, campaign.points, bench, scheduled=scheduled))


def carry_out(store, bench_file, run_id):
    """Sweep in this process, which is far quicker than through a service. Returns the points."""
    bench = Bench(Rig(bench_file))
    try:
        sweep(store, bench, run_id, set_up(store, bench, store.runs.detail(run_id), "here"))
    finally:
        assert bench.rig.close() == {}
    return list(sar_points(store, run_id))


def run_here(store, bench_file, *sweeps, **others):
    return carry_out(store, bench_file, queue_run(store, bench_file, *sweeps, **others))


def results(points):
    """All but the time."""
    return [point.model_dump(exclude={"captured_at"}) for point in points]


def rf_off(sim):
    return not (sim.source.rf_on or sim.echo.rf_on or sim.vna.rf_on)


def complex_samples(echo):
    return echo.samples.astype(np.float32).view(np.complex64)[..., 0]


def error_db(actual, expected):
    return 10 * np.log10(np.sum(np.abs(actual - expected) ** 2) / np.sum(np.abs(expected) ** 2))


def pcc(a, b):
    return np.corrcoef(a.ravel(), b.ravel())[0, 1]


def start(home, *arguments, stdin=subprocess.DEVNULL, **variables):
    return subprocess.Popen(
        [sys.executable, "-m", "labctl", *map(str, arguments), "--json"],
        env=os.environ | {"LABCTL_HOME": str(home)} | variables,
        stdin=stdin,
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


def converse(home, typed, *arguments):
    process = start(home, *arguments, stdin=subprocess.PIPE)
    output, errors = process.communicate(typed, timeout=120)
    return json.loads(output), errors


def remote(lab):
    """The variables that point a command at this client's service."""
    return {"LABCTL_URL": lab.url, "LABCTL_TOKEN": lab._http._http.headers["Authorization"].split()[1]}


@contextlib.contextmanager
def serving(home, *arguments):
    """`labctl serve`, as a process that is ready to answer."""
    process = start(home, "serve", *arguments, "--port", 0)
    try:
        assert json.loads(process.stdout.readline())["url"].startswith("http://127.0.0.1:")
        yield process
    finally:
        process.terminate()
        process.communicate(timeout=60)


def eventually(condition, within_s=60):
    deadline = time.monotonic() + within_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return value


def health(client):
    return client._http.get("/health")["status"]


def child_process(module, parent=None):
    """The first that runs this module, under that process or this one."""
    return next(child for child in psutil.Process(parent).children(recursive=True) if module in _arguments(child))


def _arguments(process):
    with contextlib.suppress(psutil.Error):
        return process.cmdline()
    return []
