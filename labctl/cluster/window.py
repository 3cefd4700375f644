"""Results in order, with a bound on how many are under way."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future

_MOST_UNDER_WAY = 256


def in_order[T, R](
    start: Callable[[T], Future[R]], items: Iterable[T], threads: Callable[[], int]
) -> Iterator[Future[R]]:
    """Each thread has one item in hand and one waiting. The caller waits for each future before it takes the next."""
    remaining, started = iter(items), deque[Future[R]]()
    try:
        while True:
            room = min(2 * threads() + 1, _MOST_UNDER_WAY) - len(started)
            started.extend(map(start, itertools.islice(remaining, max(0, room))))
            if not started:
                return
            yield started[0]
            started.popleft()
    finally:
        for future in started:
            future.cancel()
