"""The chirp scaling algorithm, with squint. Every step is phase-only and unitary, so noise keeps its variance."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from labctl.domain.quantities import LIGHT_M_S
from labctl.sar.arrays import THREADS, Complex, Real, centred, map_row_blocks, phasor
from labctl.sar.geometry import Axis
from labctl.sar.profile import RadarProfile

_Screens = tuple[Complex, Complex, Complex]


@dataclass(frozen=True)
class DopplerRows:
    """What depends on Doppler frequency alone, as columns with one row per azimuth frequency bin."""

    sine: Real  # of the look angle that has this Doppler frequency
    cosine: Real  # the migration factor, D
    stretch: Real  # delay at this Doppler frequency over delay at beam centre
    coupling_s2: Real  # what range-azimuth coupling takes from 1 / chirp rate

    @classmethod
    def of(cls, profile: RadarProfile, pulses: int, range_m: float) -> DopplerRows:
        ambiguous_hz = fft.fftfreq(pulses, 1 / profile.prf_hz)[:, None]
        doppler_hz = ambiguous_hz + profile.prf_hz * np.rint(
            (profile.doppler_centroid_hz - ambiguous_hz) / profile.prf_hz
        )
        # A slow platform samples Doppler frequencies that no echo can have.
        sine = np.clip(profile.wavelength_m * doppler_hz / (2 * profile.speed_m_s), -0.95, 0.95)
        cosine = np.sqrt(1 - sine**2)
        closest_m = range_m * profile.squint_cosine
        coupling_s2 = 2 * closest_m * sine**2 / (LIGHT_M_S * profile.carrier_hz * cosine**3)
        return cls(sine, cosine, profile.squint_cosine / cosine, coupling_s2)


class ChirpScaling:
    """Focuses blocks of one shape whose pulses have `chirp_rate_hz_s` and whose middle sample is at `range_m`."""

    def __init__(
        self,
        profile: RadarProfile,
        azimuth: Axis,
        columns: Axis,
        range_m: float,
        chirp_rate_hz_s: float,
        *,
        reuse: bool,
    ) -> None:
        """`reuse` keeps the phase screens between calls, at three times the memory of a block."""
        self._profile, self._azimuth, self._columns = profile, azimuth, columns
        self._range_m, self._chirp_rate_hz_s = range_m, chirp_rate_hz_s
        self._doppler = DopplerRows.of(profile, azimuth.length, range_m)
        self._kept: dict[int, _Screens] | None = {} if reuse else None

    def __call__(self, block: Complex) -> Complex:
        """The complex image. `block` is overwritten."""
        azimuth, columns = self._azimuth, self._columns
        spectrum = fft.fft(block, axis=0, norm="ortho", overwrite_x=True, workers=THREADS)
        whole = columns.pixels == columns.length
        compressed = spectrum if whole else np.empty((azimuth.length, columns.pixels), np.complex64)

        def compress(rows: slice) -> None:
            scaling, range_filter, azimuth_filter = self._screens(rows)
            lines = fft.fft(spectrum[rows] * scaling, norm="ortho", overwrite_x=True)
            lines *= range_filter
            lines = fft.ifft(_fold(lines, columns.step, axis=1), norm="ortho", overwrite_x=True)
            np.multiply(lines[:, : columns.pixels], azimuth_filter, out=compressed[rows])

        map_row_blocks(compress, azimuth.length, columns.length)
        folded = _fold(compressed, azimuth.step, axis=0)
        image: Complex = fft.ifft(folded, axis=0, norm="ortho", overwrite_x=True, workers=THREADS)
        return image[: azimuth.pixels]

    def _screens(self, rows: slice) -> _Screens:
        if self._kept is None:
            return self._compute_screens(rows)
        if rows.start not in self._kept:
            self._kept[rows.start] = self._compute_screens(rows)
        return self._kept[rows.start]

    def _compute_screens(self, rows: slice) -> _Screens:
        """The three phase functions, in turns. The last two also bring the first pixel to index 0."""
        profile, azimuth, columns, doppler = self._profile, self._azimuth, self._columns, self._doppler
        sine, cosine, stretch = doppler.sine[rows], doppler.cosine[rows], doppler.stretch[rows]
        rate = 1 / (1 / self._chirp_rate_hz_s - doppler.coupling_s2[rows])
        migration_s = 2 * self._range_m / LIGHT_M_S * (stretch - 1)

        # Give every range the migration of the middle one.
        time_s = centred(columns.length) / profile.sample_rate_hz
        scaling = phasor(rate * (stretch - 1) / 2 * (time_s - migration_s) ** 2)

        # Compress in range and remove that migration, with the coupling at the middle range to all orders.
        f = fft.fftfreq(columns.length, 1 / profile.sample_rate_hz)
        u = f / profile.carrier_hz / stretch
        beyond_quadratic = np.sqrt(np.maximum((1 + u) ** 2 - sine**2, 0))
        beyond_quadratic -= cosine + u * (1 / cosine - u * (sine**2 / (2 * cosine**3)))
        turns = beyond_quadratic * (2 * self._range_m * profile.squint_cosine / profile.wavelength_m)
        turns += f * (f / (2 * rate * stretch) + (migration_s + columns.first / profile.sample_rate_hz))
        range_filter = phasor(turns)
        if profile.receiver.range_compression == "band-limited":
            range_filter *= np.abs(f) <= profile.bandwidth_hz / 2

        # Compress in azimuth, to the time of beam centre, and remove the phase that scaling left.
        offset_s = columns.offsets / profile.sample_rate_hz
        look = cosine * profile.squint_cosine + sine * profile.squint_sine - 1
        turns = look * (profile.carrier_hz * (2 * self._range_m / LIGHT_M_S + offset_s))
        turns -= rate * stretch * (stretch - 1) / 2 * offset_s**2
        turns += np.arange(rows.start, rows.stop)[:, None] * (azimuth.first / azimuth.length)
        return scaling, range_filter, phasor(turns) / np.float32(np.sqrt(azimuth.step * columns.step))


def _fold(spectrum: Complex, step: int, axis: int) -> Complex:
    """The spectrum of every `step`-th sample, which spares transforming samples that are not pixels."""
    folded, *rest = np.split(spectrum, step, axis)
    for part in rest:
        folded += part
    return folded
