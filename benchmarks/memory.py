"""The demo's time, and the most memory that all of its processes hold at once."""

import subprocess
from pathlib import Path

from benchmarks.harness import command, watched


def measure(folder: Path) -> dict[str, float]:
    demo = subprocess.Popen(command("demo", "--out", folder), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    use = watched(demo.pid, demo.wait)
    if demo.returncode:
        raise RuntimeError("the demo failed")
    return {"demo_s": use.seconds, "demo_peak_gb": use.peak_gb}
