"""One capture: filters, thermal noise, sampling, distortion and chirp scaling."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from labctl.sar.arrays import Complex, phasor, side_by_side
from labctl.sar.focus import CaptureFocuser
from labctl.sar.geometry import Capture
from sim_instruments.rf import front_end
from sim_instruments.rf.loop import Loop, Windows
from sim_instruments.rf.loop_filter import shortened_strip
from sim_instruments.rf.received_echo import ReceivedEcho
from sim_instruments.rf.world import Playback, RadarInput

# The source's carrier wanders against the radar's. Without this a CW would image as a flat wash, not as lines.
PHASE_WALK_RAD_PER_PULSE = 0.1
_NOISE_POOL = 2**21
_NOISE_PEAK_SIGMAS = 6

Rows = Callable[[slice], Complex]


class Imager:
    """The receiver and processor of one radar profile."""

    def __init__(self, capture: Capture) -> None:
        self.capture = capture
        self._profile, self._focuser = capture.profile, CaptureFocuser(capture)
        self._echo: ReceivedEcho | None = None

    def image(self, signals: RadarInput, tag: int) -> NDArray[np.float32]:
        """The amplitude image. Everything random in it is drawn from `tag`."""
        return np.asarray(np.abs(self._complex_image(signals, tag)))

    def _complex_image(self, signals: RadarInput, tag: int) -> Complex:
        echo, (loop, windows) = self._sample_echo(signals.echo), self._sample_interference(signals.interference, tag)
        image, loop_peak = side_by_side(lambda: self._noise_image(tag), lambda: loop.peak if loop else 0.0)
        peak = echo.peak + loop_peak + _NOISE_PEAK_SIGMAS * front_end.noise_rms(self._profile)
        if not front_end.is_linear(self._profile.receiver, peak):
            return self._focuser.focus(self.raw_rows(signals, tag))
        # While nothing clips the chain is linear, so each part can be focused alone, and the echo only once.
        image += echo.image
        if loop:
            image += self._focuser.focus_strip(shortened_strip(self._focuser, loop, windows))
        return image

    def raw_rows(self, signals: RadarInput, tag: int) -> Rows:
        """What the ADC delivers, a run of pulses at a time."""
        (pulses, samples), echo = self.capture.shape, self._sample_echo(signals.echo).raw
        loop, windows = self._sample_interference(signals.interference, tag)
        interference = windows(loop, samples) if loop else None
        noise, noise_starts = self._noise_windows, np.random.default_rng([tag, 1]).integers(_NOISE_POOL, size=pulses)

        def rows_of(rows: slice) -> Complex:
            block = noise[noise_starts[rows]]
            block += echo[rows]
            if interference:
                block += interference(rows)
            return front_end.distort(self._profile.receiver, block)

        return rows_of

    def _sample_interference(self, loop: Loop | None, tag: int) -> tuple[Loop | None, Callable[[Loop, int], Windows]]:
        """The loop after mixing and filtering, and how each pulse's window falls on it."""
        profile, pulses, rng = self._profile, self.capture.shape[0], np.random.default_rng([tag, 0])
        time_s = np.arange(pulses) / profile.prf_hz + self.capture.window_delay_s
        free_start = -rng.random()
        turns = rng.random() + np.cumsum(rng.normal(0, PHASE_WALK_RAD_PER_PULSE / (2 * np.pi), pulses))

        def windows(part: Loop, count: int) -> Windows:
            played_s = time_s - (free_start * part.period_s if part.start_s is None else part.start_s)
            phases = phasor(turns + part.carrier_hz * time_s) * (played_s >= 0)
            return Windows(part, played_s, phases, count, profile.sample_rate_hz)

        if loop:
            mixed = replace(loop, carrier_hz=loop.carrier_hz - profile.carrier_hz)
            loop = mixed.filtered(lambda offset_hz: front_end.filter_gain(profile, offset_hz))
        return loop, windows

    def _sample_echo(self, playback: Playback | None) -> ReceivedEcho:
        if self._echo is None or self._echo.playback != playback:
            self._echo = None  # frees the old one before the new one is made
            self._echo = ReceivedEcho(self._focuser, playback)
        return self._echo

    def _gaussian(self, seed: list[int], rows: int, columns: int) -> Complex:
        rails = np.random.default_rng(seed).standard_normal((rows, 2 * columns), np.float32)
        rails *= front_end.noise_rms(self._profile) / math.sqrt(2)
        return rails.view(np.complex64)

    def _noise_image(self, tag: int) -> Complex:
        """Focusing is unitary, so white noise stays white and keeps the variance of the band that is let through."""
        profile = self._profile
        noise = self._gaussian([tag, 1], profile.image_rows, profile.image_columns)
        if profile.receiver.range_compression == "band-limited":
            noise *= math.sqrt(profile.bandwidth_hz / profile.sample_rate_hz)
        return noise

    @cached_property
    def _noise_windows(self) -> Complex:
        """Windows into one long stretch of noise. Drawing every raw sample afresh would triple a capture's time."""
        samples = self.capture.shape[1]
        return np.lib.stride_tricks.sliding_window_view(self._gaussian([0], 1, _NOISE_POOL + samples)[0], samples)
