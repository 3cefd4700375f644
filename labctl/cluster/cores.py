"""A map over this computer's cores, for work that holds Python's lock too long to gain from threads."""

import multiprocessing
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor

from labctl.cluster.window import in_order

_ALONE_S = 1.0  # about what a process takes to start, so a shorter job starts none
_MOST_PROCESSES = 8


def on_cores[T, R](work: Callable[[T], R], items: Iterable[T], /) -> Iterator[R]:
    """It works in this process until the job has proved long, and then until another process is ready."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    remaining, long_at, count = iter(items), time.monotonic() + _ALONE_S, min(cores, _MOST_PROCESSES)
    for item in remaining:
        yield work(item)
        if count > 1 and time.monotonic() > long_at:
            break
    else:
        return
    with ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start) as pool:
        started = [pool.submit(callable, work) for _ in range(count)]  # which imports its module there
        for item in remaining:
            yield work(item)
            if any(future.done() for future in started):
                break
        for future in in_order(lambda item: pool.submit(work, item), remaining, lambda: count):
            yield future.result()


def _start() -> None:
    """It yields to a sweep, and ends with its parent."""
    if hasattr(os, "nice"):
        os.nice(10)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
