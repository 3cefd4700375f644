"""Running labctl as a user does, and timing things."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

EXAMPLES = Path(__file__).parents[1] / "examples"


def command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "labctl", *map(str, arguments), "--json"]


def environment(home: Path) -> dict[str, str]:
    """Never the user's own home or daemon."""
    return {name: value for name, value in os.environ.items() if name != "LABCTL_URL"} | {"LABCTL_HOME": str(home)}


def labctl(home: Path, *arguments: object) -> Any:
    done = subprocess.run(command(*arguments), env=environment(home), capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout)


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
