"""The echo simulator's playback as it falls in the radar's receive windows."""

import math
from functools import cached_property

import numpy as np
from scipy import fft

from labctl.sar.arrays import Complex, map_row_blocks, phasor
from labctl.sar.focus import CaptureFocuser
from labctl.sar.geometry import Capture
from sim_instruments.rf import front_end
from sim_instruments.rf.world import Playback


class ReceivedEcho:
    def __init__(self, focuser: CaptureFocuser, playback: Playback | None) -> None:
        self.playback, self._capture = playback, focuser.capture
        self._receive = _Receiver(focuser.capture, playback) if playback else None
        peaks = []

        def measured(rows: slice) -> Complex:
            block = self._rows(rows)
            peaks.append(float(np.abs(block.view(np.float32)).max()))
            return block

        self.image = focuser.focus(measured)
        self.peak = max(peaks)  # the largest I or Q

    @cached_property
    def raw(self) -> Complex:
        """The whole block, which is large, and which only a clipping or compressing receiver needs."""
        raw = np.empty(self._capture.shape, np.complex64)
        map_row_blocks(lambda rows: np.copyto(raw[rows], self._rows(rows)), *raw.shape)
        return raw

    def _rows(self, rows: slice) -> Complex:
        return (
            self._receive(rows) if self._receive else np.zeros((rows.stop - rows.start, self._capture.shape[1]), "c8")
        )


class _Receiver:
    def __init__(self, capture: Capture, playback: Playback) -> None:
        profile, (pulses, samples) = capture.profile, capture.shape
        time_s, offset_hz = np.arange(samples) / profile.sample_rate_hz, playback.carrier_hz - profile.carrier_hz
        self._samples = playback.samples
        self._played = np.rint((capture.window_delay_s - playback.delay_s + time_s) * playback.clock_hz).astype(np.intp)
        self._carrier = phasor(offset_hz * time_s) * ((self._played >= 0) & (self._played < playback.samples.shape[1]))
        pulse = np.arange(pulses)[:, None]
        self._phases = phasor(pulse * (offset_hz / profile.prf_hz)) * (pulse < len(playback.samples))
        gain = front_end.filter_gain(profile, offset_hz + fft.fftfreq(samples, 1 / profile.sample_rate_hz))
        self._gain = (gain * math.sqrt(playback.power_mw / playback.mean_square)).astype(np.float32)

    def __call__(self, rows: slice) -> Complex:
        words = self._samples.take(range(rows.start, rows.stop), axis=0, mode="clip")
        played = words.astype(np.float32).view(np.complex64)[..., 0].take(self._played, axis=1, mode="clip")
        block: Complex = fft.ifft(fft.fft(played, overwrite_x=True) * self._gain, overwrite_x=True)
        block *= self._phases[rows]
        block *= self._carrier
        return block
