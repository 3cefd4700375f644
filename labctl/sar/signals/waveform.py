"""What a signal type is, and the looped baseband samples that it gives the source."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from labctl.sar.arrays import Complex
from labctl.sar.geometry import Capture

# A source's usable bandwidth is about 0.8 of its sample clock.
OVERSAMPLING = 1.25
MIN_SAMPLES = 512
MAX_SAMPLES = 2**21
BANDWIDTH_LIMITS_HZ = 1e3, 10e9


@dataclass(frozen=True, eq=False)
class Waveform:
    samples: Complex
    clock_hz: float

    @cached_property
    def crest_db(self) -> float:
        """Peak over mean power, counting the peaks between samples."""
        spectrum = fft.fftshift(fft.fft(self.samples))
        power = np.abs(fft.ifft(spectrum, 8 * len(spectrum))) ** 2
        return 10 * math.log10(power.max() / power.mean())


@dataclass(frozen=True)
class WaveformRequest:
    """All that a waveform may depend on. Carrier and level are not here, so a sweep uploads once."""

    bandwidth_hz: float
    period_s: float
    capture: Capture
    clock_offset_ppm: float
    seed: int


@dataclass(frozen=True)
class SignalType:
    name: str
    label: str
    code: int  # the predictor's feature; the paper numbers its three 0, 1 and 2
    waveform: Callable[[WaveformRequest], Waveform] | None  # None for the bare carrier
    default_period_s: float | None = None  # None where a period has no meaning
    # For a signal whose timing matters: when to start it after the first pulse, given its offset from the carrier.
    start_s: Callable[[WaveformRequest, float], float] | None = None
    other_names: tuple[str, ...] = ()  # as the paper and people's tables have them

    @property
    def has_bandwidth(self) -> bool:
        return self.waveform is not None
