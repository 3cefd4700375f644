"""Band-limited Gaussian noise, as a loop that no two pulses see alike."""

import math

import numpy as np
from scipy import fft

from labctl.sar.arrays import phasor
from labctl.sar.signals.waveform import MAX_SAMPLES, OVERSAMPLING, SignalType, Waveform, WaveformRequest

_LINES = 2**15
_GOLDEN = (math.sqrt(5) - 1) / 2


def _loop_s(request: WaveformRequest) -> float:
    """A loop that divides the pulse interval images as streaks. The golden ratio is furthest from any such fraction."""
    interval_s = 1 / request.capture.profile.prf_hz
    wanted_s = max(_LINES / request.bandwidth_hz, 2 * request.capture.window_s)
    wanted_s = min(wanted_s, MAX_SAMPLES / (4 * request.bandwidth_hz))
    if wanted_s < interval_s:
        return interval_s / (math.floor(interval_s / wanted_s) + _GOLDEN)
    return interval_s * (math.floor(wanted_s / interval_s) + _GOLDEN)


def _waveform(request: WaveformRequest) -> Waveform:
    """Equal spectral lines of random phase: Gaussian in time, with sharp band edges."""
    loop_s = _loop_s(request)
    count = 8 * fft.next_fast_len(math.ceil(OVERSAMPLING * request.bandwidth_hz * loop_s / 8))
    in_band = np.abs(fft.fftfreq(count, loop_s / count)) <= request.bandwidth_hz / 2
    lines = phasor(np.random.default_rng(request.seed).random(count)) * in_band
    return Waveform(fft.ifft(lines), count / loop_s)


NOISE = SignalType(
    "noise",
    "Noise",
    1,
    _waveform,
    other_names=("white noise", "gaussian noise", "gaussian white noise", "white gaussian noise", "awgn"),
)
