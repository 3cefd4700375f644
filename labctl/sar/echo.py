"""The raw echo of a scene, by the range-time pulse-coherence method.

Each pixel is a scatterer. Those in one image column share a range history, so their sum is a convolution along
azimuth with that column's exact response. The sum over columns is the scene's system function, which is then convolved
with the transmitted pulse.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from labctl.sar.arrays import THREADS, Complex, Real, centred, map_row_blocks, phasor
from labctl.sar.geometry import Capture, half_aperture_m, slant_range_m

FULL_SCALE = 32767
_TAPS = 8  # of the fractional-delay filter, which is flat to -45 dB over half the rate
_FRACTIONS = 512


@dataclass(frozen=True)
class Echo:
    """What the echo simulator plays: pulses x samples x (I, Q), peaking at full scale."""

    samples: NDArray[np.int16]

    @cached_property
    def crest_db(self) -> float:
        """Peak over mean power in the receive window."""

        def energy(rows: slice) -> float:
            return float(np.square(self.samples[rows], dtype=np.float32).sum())

        pulses, samples, _ = self.samples.shape
        return 10 * math.log10(FULL_SCALE**2 * pulses * samples / sum(map_row_blocks(energy, pulses, samples)))


class ColumnResponses:
    """Each column's response in Doppler and range. It depends on the radar alone, not on the scene."""

    def __init__(self, capture: Capture) -> None:
        profile = capture.profile
        self._capture = capture
        self.oversampling = math.ceil(1.9 * profile.bandwidth_hz / profile.sample_rate_hz)
        _, delays, _ = self._history(capture.column_ranges_m[-1])
        self.first_tap = math.floor(delays.min(initial=0)) - _TAPS // 2
        taps = math.ceil(delays.max()) + _TAPS // 2 + 1 - self.first_tap
        self.shape = capture.range.pixels, taps, capture.azimuth.length

    def _history(self, range_m: float) -> tuple[NDArray[np.int64], Real, Complex]:
        """The pulses that light a scatterer, counted from beam centre, with its extra delay in taps and its phase."""
        profile = self._capture.profile
        spacing_m = profile.speed_m_s / profile.prf_hz
        pulses = centred(2 * int(half_aperture_m(profile, range_m) / spacing_m) + 1)
        distance_m = slant_range_m(profile, range_m, pulses * spacing_m)
        delays = (distance_m - range_m) / profile.sample_spacing_m * self.oversampling
        return pulses, delays, phasor(-2 * distance_m / profile.wavelength_m)

    def __iter__(self) -> Iterator[Complex]:
        taps = np.arange(1 - _TAPS // 2, _TAPS // 2 + 1)[:, None]
        distance = taps - np.arange(_FRACTIONS + 1) / _FRACTIONS
        weights = (np.sinc(distance) * np.i0(6 * np.sqrt(1 - (2 * distance / _TAPS) ** 2)) / np.i0(6)).astype(
            np.float32
        )
        for range_m in self._capture.column_ranges_m:
            pulses, delays, phase = self._history(range_m)
            whole = np.floor(delays).astype(int)
            fractions = np.rint((delays - whole) * _FRACTIONS).astype(int)
            response = np.zeros(self.shape[1:], np.complex64)
            response[taps + whole - self.first_tap, pulses] = weights[:, fractions] * phase
            yield fft.fft(response, overwrite_x=True)


def synthesise(capture: Capture, reflectivity: Complex, responses: Iterable[Complex] | None = None) -> Echo:
    """The echo of a complex scene of the image's size. `responses` are stored `ColumnResponses`, if there are any."""
    layout = ColumnResponses(capture)
    system = _system_function(capture, reflectivity, layout, layout if responses is None else responses)
    profile, (pulses, samples), oversampling = capture.profile, capture.shape, layout.oversampling
    length = samples * oversampling
    time_s = centred(length) / (profile.sample_rate_hz * oversampling)
    pulse = phasor(profile.chirp_rate_hz_s / 2 * time_s**2) * (np.abs(time_s) <= profile.pulse_width_s / 2)
    pulse_spectrum = fft.fft(np.roll(pulse, capture.range.first * oversampling + layout.first_tap - length // 2))
    words = np.empty((pulses, 2 * samples), np.int16)

    # Each block is stored at its own scale until the peak is known, so no floating-point copy of the echo is held.
    def convolve(rows: slice) -> tuple[slice, float]:
        spectrum = fft.fft(system[rows], length)
        spectrum *= pulse_spectrum
        block = np.ascontiguousarray(fft.ifft(spectrum, overwrite_x=True)[:, ::oversampling])
        peak = max(float(np.abs(block).max()), 1e-30)
        words[rows] = np.rint(block.view(np.float32) * np.float32(FULL_SCALE / peak))
        return rows, peak

    blocks = map_row_blocks(convolve, pulses, length)
    peak = max(block_peak for _, block_peak in blocks)
    for rows, block_peak in blocks:
        words[rows] = np.rint(words[rows] * np.float32(block_peak / peak))
    return Echo(words.reshape(pulses, samples, 2))


def _system_function(
    capture: Capture, reflectivity: Complex, layout: ColumnResponses, responses: Iterable[Complex]
) -> Complex:
    """The scene's impulse response for each pulse, starting `layout.first_tap` taps from the first column."""
    columns, taps, pulses = layout.shape
    stride = capture.range.step * layout.oversampling
    scatterers = np.zeros((columns, pulses), np.complex64)
    scatterers[:, capture.azimuth.indices] = reflectivity.T
    spectra = fft.fft(scatterers, overwrite_x=True, workers=THREADS)
    total = np.zeros(((columns - 1) * stride + taps, pulses), np.complex64)
    for column, response in enumerate(responses):
        total[column * stride : column * stride + taps] += response * spectra[column]
    return np.ascontiguousarray(fft.ifft(total, overwrite_x=True, workers=THREADS).T)


def rough_surface(amplitude: Real) -> Complex:
    """Reflectivity with the random phase of rough ground. The phases are fixed, so a scene has one echo.

    A chirp's spectrum ripples at its edges, which leaks each pixel into its neighbours. A few projections choose phases
    that put little power there, so that the radar's image is true to the scene.
    """
    amplitude = (amplitude / amplitude.max()).astype(np.float32)
    inner = np.outer(*(np.abs(fft.fftfreq(size)) < 0.45 for size in amplitude.shape))
    phases = phasor(np.random.default_rng(0).random(amplitude.shape))
    for _ in range(3):
        phases = phasor(np.angle(fft.ifft2(fft.fft2(amplitude * phases) * inner)) / (2 * np.pi))
    return np.asarray(amplitude * phases, np.complex64)
