"""Prints the seconds that a scan takes in QCoDeS: one parameter set and one read, flushed to its database each time.

QCoDeS has no build for Python 3.15, so this script runs in an environment of its own and imports nothing of labctl.
"""

import contextlib
import sys
import time
from pathlib import Path

from qcodes.dataset import Measurement, initialise_or_create_database_at, load_or_create_experiment
from qcodes.parameters import ManualParameter


def scan_seconds(folder: Path, points: int) -> float:
    folder.mkdir()
    initialise_or_create_database_at(folder / "qcodes.db")
    x, y = ManualParameter("x", initial_value=0), ManualParameter("y", initial_value=0)
    measurement = Measurement(load_or_create_experiment("runner", "none"))
    measurement.register_parameter(x).register_parameter(y, setpoints=(x,))
    with contextlib.redirect_stdout(None), measurement.run() as saver:
        started = time.perf_counter()
        for k in range(points):
            x(k)
            saver.add_result((x, x()), (y, y()))
            saver.flush_data_to_database()
        return time.perf_counter() - started


print(scan_seconds(Path(sys.argv[1]), int(sys.argv[2])))
