"""Summing paths at many frequencies, as a non-uniform Fourier transform.

Each path is spread on a fine grid of ranges by a B-spline, whose known spectrum is divided out afterwards. The work for
each path then does not depend on the frequencies, nor the work for each frequency on the paths.
"""

import math
from collections.abc import Iterable

import numpy as np
from scipy.sparse import csc_array

from labctl.domain.quantities import LIGHT_M_S
from labctl.rcs.solver.paths import Paths
from labctl.rcs.sweep import Echo, Reals

BINS_PER_WAVELENGTH = 32
_ORDER = 6  # two orders go to the triangles' divided differences; the other four leave aliases under -90 dB
_FREQUENCIES_AT_ONCE = 256
# Row p holds the coefficient of u^p in the share of each of the bins round a path that is u past one of them.
_SPLINE = np.array(
    [
        [
            math.comb(_ORDER - 1, p)
            * sum((-1) ** i * math.comb(_ORDER, i) * (shift - i) ** (_ORDER - 1 - p) for i in range(shift + 1))
            for shift in reversed(range(_ORDER))
        ]
        for p in range(_ORDER)
    ]
) / math.factorial(_ORDER - 1)


def echo_of(batches: Iterable[Paths], frequency_hz: Reals, offset_m: float = 0.0) -> Echo:
    """A row for each frequency and a column for each channel, with `offset_m` added to every range."""
    bin_m = LIGHT_M_S / frequency_hz.max() / BINS_PER_WAVELENGTH
    first, profile = _binned(batches, bin_m)
    k = 2 * np.pi * frequency_hz / LIGHT_M_S
    start_m = offset_m + (first + 1 - _ORDER / 2) * bin_m
    scale = 1j / (2 * np.sqrt(np.pi) * k) * np.exp(-2j * k * start_m) / np.sinc(k * bin_m / np.pi) ** _ORDER
    echo: Echo = scale[:, None] * _transform(profile, 2 * k * bin_m)
    return echo


def _binned(batches: Iterable[Paths], bin_m: float) -> tuple[int, Reals]:
    """The number of the first bin, and the weights in it and those after it."""
    first, profile = 0, np.zeros((1, 3))
    for batch in batches:
        if not (count := len(batch.range_m)):
            continue
        position = batch.range_m / bin_m
        whole = np.floor(position)
        low, high = int(whole.min()), int(whole.max()) + _ORDER
        if low < first or high > first + len(profile):
            profile = np.pad(profile, ((max(first - low, 0), max(high - first - len(profile), 0)), (0, 0)))
            first = min(first, low)
        powers, past = np.ones((_ORDER, count)), position - whole
        for p in range(1, _ORDER):
            np.multiply(powers[p - 1], past, out=powers[p])
        bins = (whole - low).astype(np.int32)[:, None] + np.arange(_ORDER, dtype=np.int32)
        columns = np.arange(0, _ORDER * count + 1, _ORDER, dtype=np.int32)
        spread = csc_array(((powers.T @ _SPLINE).ravel(), bins.ravel(), columns), shape=(high - low, count))
        profile[low - first : high - first] += spread @ batch.weight
    return first, profile


def _transform(profile: Reals, step_rad: Reals) -> Echo:
    """sum(profile[n] exp(-j n step)), at any steps. With n = side * row + column, it is a product of matrices."""
    side = math.isqrt(len(profile) - 1) + 1
    square = np.pad(profile, ((0, side**2 - len(profile)), (0, 0))).reshape(side, -1)
    sums = []
    for start in range(0, len(step_rad), _FREQUENCIES_AT_ONCE):
        phase = np.outer(step_rad[start : start + _FREQUENCIES_AT_ONCE], np.arange(side))
        columns = np.cos(side * phase) @ square - 1j * (np.sin(side * phase) @ square)
        sums.append((np.exp(-1j * phase)[:, None] @ columns.reshape(-1, side, 3))[:, 0])
    return np.vstack(sums)
