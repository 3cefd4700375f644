"""Runs the benchmarks, and prints their figures as JSON."""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

from benchmarks import (
    cluster,
    commands,
    evidence,
    faults,
    features,
    kills,
    lab,
    large,
    limits,
    load,
    memory,
    planners,
    point,
    predictor,
    rcs,
    repeatability,
    rf_safety,
    routes,
    runner,
    scale,
    scoring,
    solver,
    transport,
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--baseline", type=Path, default=Path("../shared/baselines/textbook_chain.py"))
parser.add_argument("only", nargs="*", help="the groups to run, as named in this file; by default all")
parser.add_argument("--postgresql", metavar="URL", help="an empty database, for the groups lab and safety")
parser.add_argument("--qcodes-python", type=Path, help="an interpreter that has QCoDeS, for the group runner")
options = parser.parse_args()
for variable in ("DATABASE_URL", "ARTEFACTS", "DASK"):  # never the user's own
    os.environ.pop(f"LABCTL_{variable}", None)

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
    "features": features.measure,
    "scale": scale.measure,
    "scenes": large.measure_scenes,
    "limits": limits.measure,
    "long": large.measure_long_run,
    "lab": lambda folder: lab.measure(folder, options.postgresql),
    "cluster": cluster.measure,
    "runner": lambda folder: runner.measure(folder, options.qcodes_python),
    "routes": routes.measure,
    "faults": faults.measure,
    "verdicts": evidence.measure_verdicts,
    "timing": evidence.measure_timing,
    "overhead": evidence.measure_overhead,
    "load": load.measure,
    "safety": lambda folder: rf_safety.measure(folder, options.postgresql),
    "kills": kills.measure,
}
figures: dict[str, float] = {}
for name in options.only or BENCHMARKS:
    if name == "point" and not options.baseline.is_file():
        parser.error(f"{options.baseline} does not exist; name the textbook chain with --baseline")
    if name == "runner" and not options.qcodes_python:
        parser.error("runner needs --qcodes-python, which `make bench` gives")
    if name == "lab" and not options.postgresql:
        print("lab is skipped, since it needs --postgresql", file=sys.stderr)
        continue
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["LABCTL_LOCKS"] = f"{scratch}/locks"
        figures |= BENCHMARKS[name](Path(scratch))
print(json.dumps({name: float(f"{value:.3g}") for name, value in figures.items()}, indent=2))
