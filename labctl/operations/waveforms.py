"""A run's points, told apart by their waveforms."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labctl.campaigns.titles import waveform_title
from labctl.store.columns import Columns

Numbers = NDArray[np.intp]


class Shape(NamedTuple):
    signal: str
    bandwidth_hz: float | None
    period_s: float

    @property
    def title(self) -> str:
        return waveform_title(*self)


def waveforms_of(columns: Columns) -> tuple[list[Shape], Numbers]:
    """The waveforms in the order in which they first come, and each point's place in that list."""
    width_hz = np.nan_to_num(columns["bandwidth_hz"], nan=-1)
    firsts, numbers = distinct([columns["signal"], width_hz, columns["period_s"]])
    rows = zip(columns["signal"][firsts], width_hz[firsts].tolist(), columns["period_s"][firsts].tolist(), strict=True)
    return [Shape(signal.decode(), None if hz < 0 else hz, period_s) for signal, hz, period_s in rows], numbers


def distinct(keys: Sequence[NDArray[Any]]) -> tuple[Numbers, Numbers]:
    """Where each combination of the keys first comes, in order, and which of those each row has."""
    # A sweep holds most of its settings for many points at a time, so only the rows at which one changes are sorted.
    changes = np.ones(len(keys[0]), bool)
    changes[1:] = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    starts, combined = np.flatnonzero(changes), np.zeros(changes.sum(), np.intp)
    for key in keys:
        values, ranks = np.unique(key[starts], return_inverse=True)
        _, firsts, combined = np.unique(combined * len(values) + ranks, return_index=True, return_inverse=True)
    numbers = np.argsort(np.argsort(firsts))[combined]
    return starts[np.sort(firsts)], np.repeat(numbers, np.diff(starts, append=len(changes)))


def sharing_frequencies(columns: Columns) -> bool:
    """Whether one frequency has several overlaps, as when a table with no bandwidths holds several signals."""
    places, _ = distinct([columns["frequency_hz"], columns["overlap_hz"]])
    return len(places) > len(np.unique(columns["frequency_hz"][places]))
