"""Raw samples to a complex image: the whole block, or only the pixels of a capture."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from labctl.domain.errors import InputError
from labctl.sar.arrays import Complex, map_row_blocks, phasor
from labctl.sar.chirp_scaling import ChirpScaling, DopplerRows
from labctl.sar.geometry import MAX_CAPTURE_SAMPLES, Axis, Capture
from labctl.sar.profile import RadarProfile

_GUARD_SAMPLES = 16


def focus_block(raw: NDArray[np.generic], profile: RadarProfile) -> Complex:
    """One pixel for each raw sample. `raw` is pulses x samples: complex, or with I and Q on a third axis."""
    pairs = raw.ndim == 3 and raw.shape[2] == 2 and raw.dtype.kind in "if"
    if not (pairs or (raw.ndim == 2 and raw.dtype.kind == "c")) or min(raw.shape[:2]) < 2:
        raise InputError(
            f"raw data must be complex pulses x samples, or signed pulses x samples x 2; got {raw.dtype} {raw.shape}"
        )
    pulses, samples = raw.shape[:2]
    if pulses * samples > MAX_CAPTURE_SAMPLES:
        raise InputError(f"raw data has {pulses * samples:,} samples, past the limit of {MAX_CAPTURE_SAMPLES:,}")
    block = np.array(raw, np.float32 if pairs else np.complex64, order="C").view(np.complex64).reshape(pulses, samples)
    if not np.isfinite(block.view(np.float32)).all():
        raise InputError("raw data holds NaN or infinite samples")
    axes = Axis(pulses, pulses), Axis(samples, samples)
    return ChirpScaling(profile, *axes, profile.centre_range_m(samples), profile.chirp_rate_hz_s, reuse=False)(block)


class CaptureFocuser:
    """Focuses the captures of one radar.

    The pulse is usually far longer than the swath. So each pulse is first compressed to a short chirp and cropped to
    the swath, and chirp scaling works on that strip.
    """

    def __init__(self, capture: Capture) -> None:
        profile, pixels = capture.profile, capture.range
        self.capture = capture
        doppler = DopplerRows.of(profile, capture.azimuth.length, capture.centre_range_m)
        stretch = float(np.abs(doppler.stretch - 1).max())
        # Long enough that scaling moves its band by under 1% of the sample rate, and that coupling cannot cancel it.
        short_chirp_samples = max(
            32.0,
            100 * stretch * pixels.pixels * pixels.step / 2,
            4 * float(doppler.coupling_s2.max()) * profile.sample_rate_hz**2,
        )
        migration_samples = stretch * capture.column_ranges_m[-1] / profile.sample_spacing_m
        extra_samples = short_chirp_samples + 2 * (migration_samples + _GUARD_SAMPLES)
        self.strip = Axis.holding(pixels.pixels, pixels.step, min(extra_samples, pixels.length))
        rate_hz_s = math.copysign(profile.sample_rate_hz**2 / short_chirp_samples, profile.chirp_rate_hz_s)
        if self.strip.length >= pixels.length:
            self.strip, rate_hz_s = pixels, profile.chirp_rate_hz_s

        f = fft.fftfreq(pixels.length, 1 / profile.sample_rate_hz)
        strip_start_s = (pixels.length // 2 - self.strip.length // 2) / profile.sample_rate_hz
        # The circular filter whose first `strip.length` outputs are the strip.
        self.shortening = phasor(f**2 / 2 * (1 / profile.chirp_rate_hz_s - 1 / rate_hz_s) + f * strip_start_s)
        self._scaling = ChirpScaling(
            profile, capture.azimuth, self.strip, capture.centre_range_m, rate_hz_s, reuse=True
        )

    def focus(self, raw_rows: Callable[[slice], Complex]) -> Complex:
        """`raw_rows` supplies a run of pulses at a time, so the whole block need never exist."""
        pulses, samples = self.capture.shape
        strip = np.empty((pulses, self.strip.length), np.complex64)

        def shorten(rows: slice) -> None:
            spectrum = fft.fft(raw_rows(rows))
            spectrum *= self.shortening
            strip[rows] = fft.ifft(spectrum, overwrite_x=True)[:, : self.strip.length]

        map_row_blocks(shorten, pulses, samples)
        return self.focus_strip(strip)

    def focus_strip(self, strip: Complex) -> Complex:
        """Focus pulses that have already been through `shortening`. `strip` is overwritten."""
        return self._scaling(strip)
