"""The range profile of a sweep."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from labctl.domain.quantities import LIGHT_M_S
from labctl.rcs.levels import level_db
from labctl.rcs.sweep import Echo, Reals, Sweep

_KAISER_BETA = 6.0  # side lobes at -44 dB


@dataclass(frozen=True)
class RangeProfile:
    range_m: Reals  # rising, over one unambiguous range
    level_db: Reals  # a lone centre peaks at its own level


def range_profile(frequency_hz: Reals, value: Echo, centre_m: float = 0.0) -> RangeProfile:
    """Ranges repeat every c / (2 step), and those about `centre_m` are given."""
    frequency_hz = Sweep.at_aspect(frequency_hz, value).even_frequencies_hz()
    window, size = np.kaiser(len(value), _KAISER_BETA), fft.next_fast_len(8 * len(value))
    shifted = value * np.exp(4j * np.pi * frequency_hz * centre_m / LIGHT_M_S)
    profile = fft.ifft(shifted * window / window.sum(), size, norm="forward")
    offset_m = fft.fftfreq(size, 2 * (frequency_hz[1] - frequency_hz[0]) / LIGHT_M_S)
    return RangeProfile(centre_m + fft.fftshift(offset_m), level_db(fft.fftshift(profile)))
