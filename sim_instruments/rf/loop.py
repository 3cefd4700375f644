"""A looped waveform on a carrier, held as its spectral lines so that filters act on it exactly."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import fft

from labctl.sar.arrays import Complex, Real, centred, phasor

# Taking the nearest entry of a table this much finer than the source's clock errs by less than -30 dB.
_TABLE_OVERSAMPLING = 16
_SHORT_LOOP = 2**13
_PEAK_OVERSAMPLING = 4


@dataclass(frozen=True, eq=False)
class Loop:
    lines: Complex  # in square-root milliwatts, by rising frequency, with the carrier in the middle
    period_s: float
    carrier_hz: float
    start_s: float | None = None  # after the radar's first pulse trigger; None if it runs free

    @property
    def frequencies_hz(self) -> Real:
        return self.carrier_hz + centred(len(self.lines)) / self.period_s

    @property
    def power_mw(self) -> float:
        return float(np.sum(np.abs(self.lines) ** 2, dtype=float))

    @property
    def peak(self) -> float:
        """A bound on the loop's magnitude, which Bernstein's inequality extends to the times between samples."""
        return float(np.abs(self.envelope(_PEAK_OVERSAMPLING)).max() / np.cos(np.pi / (2 * _PEAK_OVERSAMPLING)))

    def scaled(self, gains: Real | Complex) -> Loop:
        """Each line times its gain."""
        return replace(self, lines=(self.lines * gains).astype(np.complex64))

    def filtered(self, response: Callable[[Real], Real]) -> Loop:
        return self.scaled(response(self.frequencies_hz))

    def envelope(self, oversampling: int) -> Complex:
        """One period without the carrier, at `oversampling` times the source's clock or more."""
        count = len(self.lines)
        if count == 1:
            return self.lines
        # Several short transforms, each a fraction of a sample later, are much quicker than one long one.
        spectra = np.zeros((oversampling, fft.next_fast_len(max(count, _SHORT_LOOP))), np.complex64)
        spectra[0, centred(count)] = self.lines
        later = phasor(fft.fftfreq(spectra.shape[1]) / oversampling)
        for previous, spectrum in itertools.pairwise(spectra):
            np.multiply(previous, later, out=spectrum)
        return np.asarray(fft.ifft(spectra, norm="forward", overwrite_x=True).T.ravel())


class Windows:
    """A loop as an ADC sees it: `count` samples from each start time. Whatever lies beyond its rate aliases in."""

    def __init__(self, loop: Loop, starts_s: Real, phases: Complex, count: int, rate_hz: float) -> None:
        """`phases` is the carrier's phase at each start, which the caller knows better than the loop does."""
        envelope = loop.envelope(_TABLE_OVERSAMPLING)
        size = len(envelope)
        time_s = np.arange(count) / rate_hz
        self._starts = np.rint(starts_s / loop.period_s % 1 * size).astype(np.intp) % size
        self._offsets = np.rint(time_s / loop.period_s % 1 * size).astype(np.intp) % size
        self._table = np.concatenate([envelope, envelope[: self._offsets.max()]])
        self._carrier, self._phases = phasor(loop.carrier_hz * time_s), phases[:, None]

    def __call__(self, rows: slice) -> Complex:
        block: Complex = self._table.take(self._starts[rows, None] + self._offsets, mode="clip")
        block *= self._carrier
        block *= self._phases[rows]
        return block
