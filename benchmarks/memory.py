"""The demo's time, and the most memory that all of its processes hold at once."""

import contextlib
import subprocess
import time
from pathlib import Path

import psutil

from benchmarks.harness import command


def measure(folder: Path) -> dict[str, float]:
    """Resident sizes are summed, so shared libraries count once for each process."""
    start, peak = time.perf_counter(), 0
    demo = psutil.Popen(command("demo", "--out", folder), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while demo.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(process.memory_info().rss for process in [demo, *demo.children(recursive=True)]))
        time.sleep(0.05)
    if demo.returncode:
        raise RuntimeError("the demo failed")
    return {"demo_s": time.perf_counter() - start, "demo_peak_gb": peak / 1e9}
