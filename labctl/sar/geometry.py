"""The block of raw samples that one image needs, and where the image's pixels lie in it.

Rows are pulses and columns are range samples. A pixel stands at the time and the slant range at which the centre of
the beam crosses it, so a squinted scene stays inside its block.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.fft import next_fast_len

from labctl.domain.errors import InputError
from labctl.domain.quantities import LIGHT_M_S
from labctl.sar.arrays import Real
from labctl.sar.profile import RadarProfile

MAX_CAPTURE_SAMPLES = 2**28
_GUARD_SAMPLES = 24


@dataclass(frozen=True)
class Axis:
    """`pixels` image pixels, `step` samples apart, about the middle of `length` samples."""

    length: int
    pixels: int
    step: int = 1

    @classmethod
    def holding(cls, pixels: int, step: int, extra: float) -> Self:
        """The shortest axis with `extra` spare samples that transforms quickly and divides by `step`."""
        return cls(step * next_fast_len(pixels + math.ceil(extra / step)), pixels, step)

    @property
    def first(self) -> int:
        return self.length // 2 - self.pixels // 2 * self.step

    @property
    def indices(self) -> slice:
        return slice(self.first, self.first + self.pixels * self.step, self.step)

    @property
    def offsets(self) -> Real:
        """Each pixel's distance from the middle, in samples."""
        offsets: Real = (np.arange(self.pixels, dtype=float) - self.pixels // 2) * self.step
        return offsets


@dataclass(frozen=True)
class Capture:
    profile: RadarProfile
    azimuth: Axis
    range: Axis

    @classmethod
    def of(cls, profile: RadarProfile) -> Self:
        """The smallest block that holds every pixel's whole echo, with one pixel per resolution cell."""
        if profile.doppler_bandwidth_hz > profile.prf_hz:
            raise InputError(
                f"radar: antenna_length: the beam spans {profile.doppler_bandwidth_hz:.0f} Hz of Doppler, "
                f"more than the prf of {profile.prf_hz:g} Hz; use a longer antenna or a higher prf"
            )
        azimuth_step, range_step = pixel_steps(profile)
        pulse_samples = profile.pulse_width_s * profile.sample_rate_hz
        swath_samples = profile.image_columns * range_step
        far_m = profile.centre_range_m(round(pulse_samples) + swath_samples)
        far_m += swath_samples / 2 * profile.sample_spacing_m
        half_m = half_aperture_m(profile, far_m)
        migration_m = np.abs(slant_range_m(profile, far_m, np.array([-half_m, half_m])) - far_m).max()
        extra_pulses = 2 * half_m / profile.speed_m_s * profile.prf_hz
        extra_samples = pulse_samples + 2 * (migration_m / profile.sample_spacing_m + _GUARD_SAMPLES)
        pulses, samples = profile.image_rows * azimuth_step + extra_pulses, swath_samples + extra_samples
        if pulses * samples > MAX_CAPTURE_SAMPLES:
            raise InputError(
                f"radar: a capture would be {pulses:.0f} pulses of {samples:.0f} samples, past the limit of "
                f"{MAX_CAPTURE_SAMPLES:,} samples; shorten the pulse, the range or the image"
            )
        capture = cls(
            profile,
            Axis.holding(profile.image_rows, azimuth_step, extra_pulses),
            Axis.holding(profile.image_columns, range_step, float(extra_samples)),
        )
        capture._check_timing()
        return capture

    def _check_timing(self) -> None:
        if self.window_s * self.profile.prf_hz > 1:
            raise InputError(f"radar: prf: the receive window of {self.window_s:.3g} s exceeds the pulse interval")
        if self.window_delay_s < 0:
            raise InputError("radar: range: the echo would start before the pulse; raise it or shorten the pulse")

    @property
    def shape(self) -> tuple[int, int]:
        return self.azimuth.length, self.range.length

    @property
    def centre_range_m(self) -> float:
        return self.profile.centre_range_m(self.range.length)

    @property
    def column_ranges_m(self) -> Real:
        return self.centre_range_m + self.range.offsets * self.profile.sample_spacing_m

    @property
    def window_s(self) -> float:
        return self.range.length / self.profile.sample_rate_hz

    @property
    def window_delay_s(self) -> float:
        """From the pulse trigger, at the pulse's leading edge, to the first sample."""
        centre_s = 2 * self.centre_range_m / LIGHT_M_S + self.profile.pulse_width_s / 2
        return centre_s - self.range.length // 2 / self.profile.sample_rate_hz


def pixel_steps(profile: RadarProfile) -> tuple[int, int]:
    """Pulses per image row and samples per image column."""
    ratios = profile.prf_hz / profile.doppler_bandwidth_hz, profile.sample_rate_hz / profile.bandwidth_hz
    return max(1, int(ratios[0] + 1e-6)), int(ratios[1] + 1e-6)


def half_aperture_m(profile: RadarProfile, range_m: float) -> float:
    """How far the radar flies, each side of beam centre, while it sees a scatterer."""
    doppler_hz_per_m = 2 * profile.speed_m_s * profile.squint_cosine**2 / (profile.wavelength_m * range_m)
    return profile.doppler_bandwidth_hz / doppler_hz_per_m / 2


def slant_range_m(profile: RadarProfile, range_m: float, flown_m: Real) -> Real:
    """Distance to a scatterer that was at `range_m` on beam centre, `flown_m` later."""
    return np.asarray(np.hypot(range_m * profile.squint_cosine, range_m * profile.squint_sine - flown_m))
