"""A full-size simulated campaign on two Dask workers, against two independent local runs. Each has one core."""

import contextlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

import psutil

from benchmarks.harness import daemon, differing, environment, finished
from labctl.client import Client
from labctl.domain.records import SarPoint

_FREQUENCIES, _LEVELS_DB = 60, [0, 10, 20, 30]
_SIGNALS = ('"cw"', '"noise"\nbandwidth = "100 MHz"', '"lfm"\nbandwidth = "300 MHz"')
_LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
_STARTING_S = 60


class Cluster:
    """A scheduler and its workers, each a process of its own, on loopback."""

    def __init__(self, folder: Path) -> None:
        self._folder, self.workers = folder, list[subprocess.Popen[bytes]]()
        folder.mkdir(parents=True, exist_ok=True)
        self._file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()

    @property
    def address(self) -> str:
        deadline = time.monotonic() + _STARTING_S
        while time.monotonic() < deadline:
            with contextlib.suppress(OSError, ValueError):
                return str(json.loads(self._file.read_text())["address"])
            time.sleep(0.02)
        raise RuntimeError(f"the scheduler did not start; see {self._folder}")

    def add_worker(self, *options: str, **variables: str) -> subprocess.Popen[bytes]:
        options += "--nthreads", "1", "--no-nanny", "--local-directory", str(self._folder)
        self.workers.append(self._start("worker", *options, **variables))
        return self.workers[-1]

    def _start(self, role: str, *options: str, **variables: str) -> subprocess.Popen[bytes]:
        program = sys.executable, "-P", "-m", f"distributed.cli.dask_{role}", "--scheduler-file", str(self._file)
        variables = environment(self._folder / "no home") | variables
        with (self._folder / f"{role}.log").open("ab") as log:
            return subprocess.Popen([*program, *_LOOPBACK, *options], env=variables, stdout=log, stderr=log)


def measure(folder: Path) -> dict[str, float]:
    """Each local run takes the whole campaign, and the two workers share it.

    A run is timed from its submission to its end, set-up included, after a run of a few points has made its echo.
    The scheduler and the daemon that commits the workers' points have no core of their own.
    """
    cores = sorted(os.sched_getaffinity(0))[:2]
    warm_up, campaign = _campaign(folder, 4), _campaign(folder, _FREQUENCIES)
    with contextlib.ExitStack() as running, ThreadPoolExecutor(2) as both:
        clients = []
        for core in cores:
            with _on(core):
                clients.append(running.enter_context(daemon(folder / f"local{core}", "--sim"))[1])
        list(both.map(_timed, clients, [warm_up] * 2))
        before_s = _cpu_s(psutil.Process())
        local = list(both.map(_timed, clients, [campaign] * 2))
        local_cpu_s = _cpu_s(psutil.Process()) - before_s
    with _on(*cores), Cluster(folder / "cluster") as cluster:
        for core in cores:
            with _on(core):
                cluster.add_worker()
        with daemon(folder / "spread", "--sim", "--dask", cluster.address) as (process, client):
            _timed(client, warm_up)
            parts = {"all": psutil.Process(), "daemon": psutil.Process(process.pid)}
            parts["scheduler"] = psutil.Process(cluster.scheduler.pid)
            before = {name: _cpu_s(part) for name, part in parts.items()}
            spread_s, points = _timed(client, campaign)
            cpu_ms = {name: 1000 * (_cpu_s(part) - before[name]) / len(points) for name, part in parts.items()}
    local_rate = sum(len(found) / taken_s for taken_s, found in local)
    return {
        "two_local_runs_points_per_s": local_rate,
        "two_workers_points_per_s": len(points) / spread_s,
        "two_workers_over_two_local_runs": len(points) / spread_s / local_rate,
        "the_same_from_first_point_to_last": _steady_rate(points) / sum(_steady_rate(found) for _, found in local),
        "points_that_differ_on_workers": differing(points, local[0][1]),
        "local_cpu_per_point_ms": 1000 * local_cpu_s / (2 * len(points)),
    } | {f"dask_{name}_cpu_per_point_ms": ms for name, ms in cpu_ms.items()}


def _campaign(folder: Path, frequencies: int) -> Path:
    axis = f"frequency = {{ start = 8.6e9, stop = {8.6e9 + 1.3e7 * (frequencies - 1)}, step = 1.3e7 }}"
    sweeps = "".join(f"[[sweep]]\n{axis}\nisr_db = {_LEVELS_DB}\nsignal = {signal}\n" for signal in _SIGNALS)
    (path := folder / f"{frequencies}.toml").write_text(f"retrain = false\n{sweeps}")
    return path


@contextlib.contextmanager
def _on(*cores: int) -> Iterator[None]:
    """A process that starts in here keeps to these cores, as do its children. labctl uses a thread for each core."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def _timed(client: Client, campaign: Path) -> tuple[float, list[SarPoint]]:
    start = time.perf_counter()
    run = client.wait(client.submit(campaign))
    return time.perf_counter() - start, finished(client, run)


def _steady_rate(points: list[SarPoint]) -> float:
    return (len(points) - 1) / (points[-1].captured_at - points[0].captured_at).total_seconds()


def _cpu_s(root: psutil.Process) -> float:
    """With that of its descendants, alive or ended."""
    total_s = 0.0
    for process in (root, *root.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            total_s += sum(process.cpu_times()[:4])
    return total_s
