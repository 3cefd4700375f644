"""What the runner itself costs for each point, against Bluesky and QCoDeS. Every instrument answers at once."""

import contextlib
import gc
import os
import statistics
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import psutil
lazy from bluesky import RunEngine
lazy from bluesky.plans import scan
lazy from ophyd.sim import det, motor

from benchmarks.harness import EXAMPLES, seconds
from drivers.device import Identity
from drivers.roles import Reach
from labctl.bench.bench import Bench
from labctl.bench.bench_file import BenchFile
from labctl.bench.latch import Latch
from labctl.bench.rig import Rig
from labctl.campaigns.runner import sweep
from labctl.campaigns.set_up import set_up
from labctl.domain.documents import read_toml
from labctl.domain.requests import RunRequest
from labctl.home import Home
from labctl.operations.submission import prepare
from labctl.scoring.quality import Scorer
from labctl.store.runs import NewRun
from labctl.store.store import Store

_POINTS, _MANY_POINTS, _ROUNDS = 2000, 20_000, 5
_RADAR = {"pulse_width": "2 us", "range": "1 km", "image_rows": 16, "image_columns": 16}
_IMAGE = np.random.default_rng(0).rayleigh(size=(16, 16)).astype(np.float32)


class _Instant:
    """Stands for any instrument."""

    raw = restarted = False

    def __init__(self) -> None:
        self.transport = mock.NonCallableMock(lock=contextlib.nullcontext())
        self.identify, self.gain_mode = lambda: Identity("none", "instant", "SIM0", "0"), lambda: "fixed"
        self.reach, self.snapshot = lambda: Reach((0, 1e12), (-150, 30)), dict
        self.tune, self.fetch = lambda frequency_hz, level_dbm: level_dbm, lambda: _IMAGE
        self.acquire = self.longest_acquisition_s = lambda *_: 1

    def __getattr__(self, name: str) -> Callable[..., None]:
        setattr(self, name, lambda *_, **__: None)
        return getattr(self, name)


def measure(folder: Path, qcodes_python: Path) -> dict[str, float]:
    """The three take turns, so that the machine's moods fall on all of them."""
    contenders = {
        "runner_point_ms": lambda path: _labctl(path, _POINTS),
        "runner_with_16px_image_point_ms": lambda path: _labctl(path, _POINTS, images=True),
        "bluesky_point_ms": _bluesky,
        "qcodes_point_ms": lambda path: _qcodes(path, qcodes_python),
    }
    rounds = [{name: run(folder / f"{name}{k}") for name, run in contenders.items()} for k in range(_ROUNDS)]
    figures = {name: 1000 * statistics.median(times[name] for times in rounds) / _POINTS for name in contenders}
    figures["runner_over_bluesky"] = figures["runner_point_ms"] / figures["bluesky_point_ms"]
    figures["runner_over_qcodes"] = figures["runner_point_ms"] / figures["qcodes_point_ms"]
    resident: list[int] = []
    _labctl(
        folder / "many", _MANY_POINTS, images=True, on_point=lambda: resident.append(psutil.Process().memory_info().rss)
    )
    return figures | {"runner_growth_2000_to_20000_points_mb": (resident[-1] - resident[0]) / 1e6}


@contextlib.contextmanager
def _without_images(store: Store) -> Iterator[None]:
    compared = Scorer(_IMAGE)(_IMAGE)
    name = store.artefacts.put_array(_IMAGE)
    with (
        mock.patch.object(Scorer, "__call__", lambda *_: compared),
        mock.patch.object(store.artefacts, "put_array", lambda _: name),
    ):
        yield


def _labctl(folder: Path, points: int, *, images: bool = False, on_point: Callable[[], None] | None = None) -> float:
    """Limits, the level plan, references and a durable commit of every point are all included."""
    store, fields = Store(Home.at(folder)), read_toml(EXAMPLES / "bench.toml")
    file = BenchFile.model_validate(fields | {"settling": 0, "losses": {"interference": 8, "echo": 6}})
    axes = {"frequency": {"start": 8e9, "stop": 8e9 + 1e6 * (points // 20 - 1), "step": 1e6}, "isr_db": [*range(20)]}
    request = RunRequest(campaign={"radar": _RADAR, "retrain": False, "sweep": [{"signal": "cw"} | axes]})
    campaign, inputs = prepare(store, file, "instant", request)
    run_id = store.runs.add(NewRun(campaign.model_dump(), inputs, points, "instant"))
    with mock.patch.object(BenchFile, "device", lambda *_: _Instant()):  # so no address in the file is opened
        bench = Bench(Rig(file, latch=Latch.of(store.home, file.resources(("source", "echo")).values())))
    plan, commit = set_up(store, bench, store.runs.detail(run_id), "instant"), store.points.commit

    def commit_and_look(run_id: int, point: Any, *others: Any, **options: Any) -> None:
        commit(run_id, point, *others, **options)
        if on_point and (point.index + 1) % _POINTS == 0:
            gc.collect()
            on_point()

    with (
        contextlib.nullcontext() if images else _without_images(store),
        mock.patch.object(store.points, "commit", commit_and_look),
    ):
        elapsed_s = seconds(lambda: sweep(store, bench, run_id, plan))
    if store.runs.get(run_id).points_done != points:
        raise RuntimeError("points are missing")
    return elapsed_s


def _bluesky(folder: Path) -> float:
    """A scan of its simulated motor and detector, whose documents are not stored at all."""
    os.environ["OPHYD_CONTROL_LAYER"] = "dummy"  # no EPICS, which would search the network
    engine, plan = RunEngine({}), scan([det], motor, -1, 1, _POINTS)
    return seconds(lambda: engine(plan))


def _qcodes(folder: Path, python: Path) -> float:
    script = Path(__file__).with_name("qcodes_scan.py")
    return float(subprocess.check_output([python, "-P", script, folder, str(_POINTS)]))
