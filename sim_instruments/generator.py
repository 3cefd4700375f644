"""What the simulated vector signal generators share: files, the trigger, the level limit and the RF connector."""

import threading
from dataclasses import dataclass

import numpy as np
from scipy import fft

from labctl.domain.quantities import amplitude_of
from labctl.sar.arrays import Complex
from sim_instruments.rf.loop import Loop
from sim_instruments.rf.world import UNLOCKED_ERROR
from sim_instruments.scpi.errors import ScpiError
from sim_instruments.scpi.instrument import Instrument, Setting, command
from sim_instruments.scpi.messages import Parameter, block_reply
from sim_instruments.scpi.parameters import Text, block

MAX_SAMPLES = 2**22
_DISK_BYTES = 2**29
_CAP_DBM, _UNLEVELED_DB = -45.0, 6.0


@dataclass(frozen=True, eq=False)
class StoredWaveform:
    lines: Complex  # the spectrum by rising frequency, with full scale as 1
    peak: float

    @classmethod
    def of_words(cls, words: np.typing.NDArray[np.int16]) -> StoredWaveform:
        if not 0 < len(words) // 2 <= MAX_SAMPLES:
            raise ScpiError(-225, f"a waveform has 1 to {MAX_SAMPLES} samples")
        samples = words.astype(np.float32).view(np.complex64) / 32767
        return cls(fft.fftshift(fft.fft(samples, norm="forward")), float(np.abs(samples).max()))


class Generator(Instrument):
    possible_conditions = (
        *Instrument.possible_conditions,
        "capped",
        "unleveled",
        "lost-lock",
        "no-trigger",
        "loose-cable",
    )

    frequency_hz: Setting[float]
    limit_dbm: Setting[float]
    rf_on: Setting[bool]
    reference: Setting[str]
    clock_hz: Setting[float]

    def __init__(self, lock: threading.Condition) -> None:
        super().__init__(lock)
        self._files: dict[str, bytes] = {}
        self._waveform: StoredWaveform | None = None
        self._triggered = False
        self._start_s: float | None = None

    def set_condition(self, kind: str, present: bool) -> None:
        if kind == "capped":
            self.limit_dbm = _CAP_DBM if present else vars(type(self))["limit_dbm"].default
        super().set_condition(kind, present)

    @property
    def unlocked(self) -> bool:
        return self.reference == "EXT" and "lost-lock" in self.conditions

    def _emit(self, level_dbm: float, rms: float | None, reference_present: bool) -> Loop:
        """The waveform, whose `rms` is taken on trust and is brought to the level; or with no `rms`, the carrier."""
        clock = 1.0 if self.reference == "EXT" and reference_present and not self.unlocked else 1 + UNLOCKED_ERROR
        level_dbm = min(level_dbm, self.limit_dbm - self._crest_db(rms))
        amplitude = np.float32(amplitude_of(level_dbm - _UNLEVELED_DB * ("unleveled" in self.conditions)))
        if self._waveform is None or rms is None:
            return Loop(np.array([amplitude], np.complex64), 1.0, self.frequency_hz * clock)
        lines = self._waveform.lines * (amplitude / np.float32(rms))
        return Loop(lines, len(lines) / (self.clock_hz * clock), self.frequency_hz * clock, self._start_s)

    def _crest_db(self, rms: float | None) -> float:
        return float(20 * np.log10(self._waveform.peak / rms)) if self._waveform and self._waveform.peak and rms else 0

    def _start(self, delay_s: float | None) -> None:
        """A waveform that is already running, or that misses the trigger, has no known timing against it."""
        self._start_s = None if "no-trigger" in self.conditions else delay_s
        self._triggered |= self._start_s is not None

    def _path(self, name: Parameter) -> str:
        return Text().parse(name)

    def _existing(self, name: Parameter) -> str:
        if self._path(name) not in self._files:
            raise ScpiError(-256, self._path(name))
        return self._path(name)

    @command("*RST")
    def reset(self) -> None:
        super().reset()
        self._waveform, self._triggered = None, False

    @command("MMEMory:DATA")
    def _store(self, name: Parameter, content: Parameter) -> None:
        files = self._files | {self._path(name): block(content)}
        if sum(map(len, files.values())) > _DISK_BYTES:
            raise ScpiError(-225)
        self._files = files

    @command("MMEMory:DATA?")
    def _stored(self, name: Parameter) -> bytes:
        return block_reply(self._files[self._existing(name)])

    @command("MMEMory:DELete")
    def _delete(self, name: Parameter) -> None:
        del self._files[self._existing(name)]
