"""The maps that need no Dask."""

import contextlib
import functools
import itertools
import operator
import os
import time
from concurrent.futures import Future

import pytest

from labctl.cluster import cores
from labctl.cluster.window import in_order
from tests.rig import eventually


def test_work_under_way_is_bounded_and_is_dropped_with_its_map():
    started = []

    def start(item):
        started.append(Future())
        return started[-1]

    window = in_order(start, range(10**9), lambda: 2)
    for taken in range(100):
        assert next(window) is started[taken] and len(started) == taken + 5
    window.close()
    assert all(future.cancelled() for future in started[-5:])


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two cores")
def test_a_long_local_job_moves_to_other_processes_and_keeps_its_order(monkeypatch):
    monkeypatch.setattr(cores, "_ALONE_S", 0)
    calls = itertools.cycle([os.getpid, functools.partial(time.sleep, 0.01)])
    with contextlib.closing(cores.on_cores(operator.call, calls)) as found:
        pairs = zip(found, found, strict=True)
        assert next(pairs) == (os.getpid(), None)
        eventually(lambda: next(pairs)[0] != os.getpid())
        assert all(pid != os.getpid() and pid and slept is None for pid, slept in itertools.islice(pairs, 10))
