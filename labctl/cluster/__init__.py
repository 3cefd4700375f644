"""Spreads work that needs no hardware. Whatever does so is a `Map`, as Python's own `map` is."""

import contextlib
import importlib.util
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

from labctl.domain.errors import LabctlError
lazy from labctl.cluster.connection import Connection

SETTING = "LABCTL_DASK"


class ClusterError(LabctlError):
    """The scheduler or a worker cannot do the work as this computer would."""


class Map(Protocol):
    def __call__[T, R](self, work: Callable[[T], R], items: Iterable[T], /) -> Iterator[R]:
        """Each item's result, in order. `work`, the items and the results may all be pickled."""


def scheduler_address() -> str | None:
    """None if all work stays on this computer."""
    address = os.environ.get(SETTING, "").strip()
    if address and not importlib.util.find_spec("distributed"):
        raise ClusterError(f"{SETTING} is set, but Dask is not installed; install labctl's extra `dask`, or unset it")
    return address or None


@contextlib.contextmanager
def dask_map(while_waiting: Callable[[], None] = lambda: None) -> Iterator[Map | None]:
    """None unless a scheduler is set. `while_waiting` is called often, and may raise to end a wait."""
    if not (address := scheduler_address()):
        yield None
        return

    with contextlib.closing(Connection(address, while_waiting)) as connection:
        connection.open()
        yield connection.map


def batches[T](items: Iterable[T], size: int) -> Iterator[list[T]]:
    """For items that are too quick to be worth a task each."""
    remaining = iter(items)
    return iter(lambda: list(itertools.islice(remaining, size)), [])
