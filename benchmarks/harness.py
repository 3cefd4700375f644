"""Running labctl as a user does, and timing things."""

import contextlib
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from labctl.client import Client
from labctl.domain.records import Run, SarPoint
from labctl.home import Home

EXAMPLES = Path(__file__).parents[1] / "examples"


def command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "labctl", *map(str, arguments), "--json"]


def environment(home: Path) -> dict[str, str]:
    """Never the user's own home or daemon."""
    kept = {name: value for name, value in os.environ.items() if name == "LABCTL_LOCKS" or name[:7] != "LABCTL_"}
    return kept | {"LABCTL_HOME": str(home)}


def labctl(home: Path, *arguments: object) -> Any:
    done = subprocess.run(command(*arguments), env=environment(home), capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout)


@contextlib.contextmanager
def serving(home: Path, *arguments: object, **variables: str) -> Iterator[tuple[subprocess.Popen[str], Any]]:
    """A command that serves until it is stopped, and what it prints once it is ready."""
    variables |= environment(home)
    with subprocess.Popen(command(*arguments), env=variables, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            if "error" in (ready := json.loads(process.stdout.readline())):
                raise RuntimeError(ready["error"])
            yield process, ready
        finally:
            process.terminate()


@contextlib.contextmanager
def daemon(home: Path, *bench: object, **variables: str) -> Iterator[tuple[subprocess.Popen[str], Client]]:
    with (
        serving(home, "serve", *bench, "--port", 0, **variables) as (process, ready),
        Client(ready["url"], Home(home).token()) as c,
    ):
        yield process, c


def finished(client: Client, run: Run) -> list[SarPoint]:
    if (run := client.wait(run)).status != "finished":
        raise RuntimeError(run.message)
    return client.points(run.id)


def differing(points: list[SarPoint], expected: list[SarPoint]) -> int:
    """How many differ in anything but their time."""
    untimed = ([point.model_dump(exclude={"captured_at"}) for point in run] for run in (points, expected))
    return sum(point != other for point, other in itertools.zip_longest(*untimed))


def small_campaign(folder: Path, frequencies: int) -> Path:
    """Ten points at each frequency, on the small radar."""
    shutil.copy(EXAMPLES / "small_radar.toml", folder)
    axis = f"frequency = {{ start = 8.4e9, stop = {8.4e9 + 2e7 * (frequencies - 1)}, step = 2e7 }}"
    signals = ['"cw"\nisr_db = [-20, 0, 10, 20]', '"noise"\nbandwidth = "100 MHz"\nisr_db = [0, 8, 15]']
    signals.append('"lfm"\nbandwidth = "300 MHz"\nperiod = "2 us"\nisr_db = [0, 8, 15]')
    sweeps = "".join(f"[[sweep]]\n{axis}\nsignal = {signal}\n" for signal in signals)
    (path := folder / "campaign.toml").write_text(f'radar = "small_radar.toml"\nretrain = false\n{sweeps}')
    return path


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


@dataclass(frozen=True)
class Use:
    seconds: float
    peak_gb: float
    grown_mb: float


def watched(pid: int, work: Callable[[], object]) -> Use:
    """The resident sizes of a process and its children are summed, so shared libraries count once for each."""

    def resident() -> int:
        with contextlib.suppress(psutil.NoSuchProcess):
            return sum(one.memory_info().rss for one in [process, *process.children(recursive=True)])
        return 0

    process, started = psutil.Process(pid), time.perf_counter()
    before = peak = resident()
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(work)
        while not wait([result], 0.05).done:
            peak = max(peak, resident())
    result.result()
    return Use(time.perf_counter() - started, peak / 1e9, (peak - before) / 1e6)
