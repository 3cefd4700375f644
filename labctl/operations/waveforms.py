"""A run's points, told apart by their waveforms."""

import math
from typing import NamedTuple

import numpy as np

from labctl.campaigns.titles import waveform_title
from labctl.store.columns import Columns, Numbers, distinct


class Shape(NamedTuple):
    signal: str
    bandwidth_hz: float | None
    period_s: float

    @property
    def title(self) -> str:
        return waveform_title(*self)


def waveforms_of(columns: Columns) -> tuple[list[Shape], Numbers]:
    """The waveforms in the order in which they first come, and each point's place in that list."""
    firsts, numbers = distinct(keys := [columns[name] for name in Shape._fields])
    rows = zip(*(key[firsts].tolist() for key in keys), strict=True)
    return [Shape(signal.decode(), None if math.isnan(hz) else hz, period_s) for signal, hz, period_s in rows], numbers


def sharing_frequencies(columns: Columns) -> bool:
    """Whether one frequency has several overlaps, as when a table with no bandwidths holds several signals."""
    places, _ = distinct([columns["frequency_hz"], columns["overlap_hz"]])
    return len(places) > len(np.unique(columns["frequency_hz"][places]))
