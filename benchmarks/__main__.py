"""Runs the benchmarks, and prints their figures as JSON."""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks import (
    commands,
    faults,
    kills,
    load,
    memory,
    planners,
    point,
    predictor,
    rcs,
    repeatability,
    routes,
    runner,
    scoring,
    solver,
    transport,
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--baseline", type=Path, default=Path("../shared/baselines/textbook_chain.py"))
parser.add_argument("only", nargs="*", help="the groups to run, as named in this file; by default all")
options = parser.parse_args()

BENCHMARKS = {
    "point": lambda folder: point.measure(folder, options.baseline),
    "memory": memory.measure,
    "scoring": lambda folder: scoring.measure(),
    "transport": lambda folder: transport.measure(),
    "commands": commands.measure,
    "repeatability": repeatability.measure,
    "accuracy": lambda folder: predictor.accuracy(),
    "training": lambda folder: predictor.training(),
    "planners": planners.measure,
    "rcs": rcs.measure,
    "solver": solver.measure,
    "ship": solver.measure_paper,
    "runner": runner.measure,
    "routes": routes.measure,
    "faults": faults.measure,
    "load": load.measure,
    "kills": kills.measure,
}
figures: dict[str, float] = {}
for name in options.only or BENCHMARKS:
    if name == "point" and not options.baseline.is_file():
        parser.error(f"{options.baseline} does not exist; name the textbook chain with --baseline")
    with tempfile.TemporaryDirectory() as scratch:
        figures |= BENCHMARKS[name](Path(scratch))
print(json.dumps({name: float(f"{value:.3g}") for name, value in figures.items()}, indent=2))
