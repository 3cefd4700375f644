"""A linear frequency-modulated continuous wave: a rising sweep, repeated with no gap."""

import math

import numpy as np
from scipy import fft

from labctl.domain.errors import InputError
from labctl.sar.arrays import phasor
from labctl.sar.signals.waveform import MAX_SAMPLES, MIN_SAMPLES, OVERSAMPLING, SignalType, Waveform, WaveformRequest

_MIN_CYCLES = 8


def _waveform(request: WaveformRequest) -> Waveform:
    """The clock offset keeps a sweep that matches the radar's chirp from compressing to one line outside the image."""
    cycles = request.bandwidth_hz * request.period_s
    if not _MIN_CYCLES <= cycles <= MAX_SAMPLES / OVERSAMPLING:
        raise InputError(
            f"period: bandwidth x period is {cycles:.4g}; it must be {_MIN_CYCLES} to {MAX_SAMPLES / OVERSAMPLING:,.0f}"
        )
    count = 8 * fft.next_fast_len(math.ceil(OVERSAMPLING * cycles / 8 - 1e-9))
    sweep = phasor(cycles / 2 * (np.arange(count) / count - 0.5) ** 2)
    clock_hz = count / request.period_s * (1 + request.clock_offset_ppm * 1e-6)
    return Waveform(np.tile(sweep, math.ceil(MIN_SAMPLES / count)), clock_hz)


def _start_s(request: WaveformRequest, delta_f_hz: float) -> float:
    """A first guess at the worst case, from which a run's own search begins.

    A matched sweep compresses to a line that the clock offset walks through range, and the damage depends on how often
    that line crosses the swath. This timing fits in the most crossings, evenly about the middle of the capture.
    """
    capture, offset = request.capture, request.clock_offset_ppm * 1e-6
    pulses, interval_s, period_s = capture.azimuth.length, 1 / capture.profile.prf_hz, request.period_s / (1 + offset)
    crossings = math.floor(abs(offset) * pulses * interval_s / period_s) + 1
    middle_s = pulses // 2 * interval_s + capture.window_delay_s + capture.window_s / 2
    aim = 0.5 - delta_f_hz / request.bandwidth_hz  # the radar's carrier, in periods from the start of a sweep
    seen = (capture.window_s + abs(offset) * pulses * interval_s) / period_s
    if capture.window_s < period_s and not 0 <= aim <= 1:
        # A short window sees only part of a sweep that misses the carrier, so it is given the nearest part.
        aim = float(np.clip(aim, min(seen, 1) / 2, 1 - min(seen, 1) / 2))
    return (middle_s - (aim + (crossings - 1) / 2) * period_s) % period_s


LFM = SignalType(
    "lfm", "LFM", 2, _waveform, default_period_s=20e-6, start_s=_start_s, other_names=("lfmcw", "fmcw", "chirp")
)
