"""Keysight VXG M9384B vector signal generator: one 20 GHz channel with 2 GHz of baseband."""

import threading

import numpy as np

from sim_instruments.generator import Generator, StoredWaveform
from sim_instruments.rf.loop import Loop
from sim_instruments.scpi.errors import ScpiError
from sim_instruments.scpi.instrument import Setting, command
from sim_instruments.scpi.messages import Parameter
from sim_instruments.scpi.parameters import DBM, HERTZ, SECONDS, Boolean, Choice, Nr3, Text

_RF, _WAVEFORM = "[SOURce]:RF#", "[SOURce]:SIGNal#:WAVeform"
_LEVEL = Nr3(-120, 30, DBM, decimals=2)
_MIN_SAMPLES, _GRANULARITY = 512, 8
# The level's error with the ALC on under modulation, or with it off and no search since the last change.
_UNSEARCHED_DB = -2.5


class KeysightM9384b(Generator):
    identity = "Keysight Technologies, M9384B, SIM00005, A.13.02"
    options = '"001,F20,B2X"'
    no_error = '+0,"No error"'

    frequency_hz = Setting(f"{_RF}:FREQuency[:CW]", Nr3(1e6, 20e9, HERTZ, decimals=2), 1e9)
    level_dbm = Setting(f"{_RF}:POWer[:AMPLitude]", _LEVEL, -100.0)
    limit_dbm = Setting(f"{_RF}:POWer:USER:MAX", _LEVEL, 30.0, kept=True)
    alc_on = Setting(f"{_RF}:POWer:ALC[:STATe]", Boolean(), True)
    rf_on = Setting(f"{_RF}:OUTPut[:STATe]", Boolean(), False)
    modulation_on = Setting(f"{_RF}:OUTPut:MODulation[:STATe]", Boolean(), True)
    reference = Setting("[SOURce]:ROSCillator:SOURce", Choice("INTernal", "EXTernal"), "INT")
    signal_on = Setting("[SOURce]:SIGNal#[:STATe]", Boolean(), False)
    selected = Setting(f"{_WAVEFORM}:SELect", Text(), "")
    clock_hz = Setting(f"{_WAVEFORM}:SCLock:RATE", Nr3(1, 2.56e9, HERTZ, decimals=3), 200e6)
    scale_percent = Setting(f"{_WAVEFORM}:SCALe", Nr3(1, 100), 70.0)
    rms = Setting(f"{_WAVEFORM}:RMS", Nr3(1e-3, 1.414), 1.0)
    start = Setting(f"{_WAVEFORM}:TRIGger:TYPE:CONTinuous", Choice("FREE", "TRIGger"), "FREE")
    trigger = Setting(f"{_WAVEFORM}:TRIGger:SOURce", Choice("KEY", "BUS", "EXTernal"), "KEY")
    delay_s = Setting(f"{_WAVEFORM}:TRIGger:EXTernal:DELay", Nr3(0, 40, SECONDS), 0.0)

    def __init__(self, lock: threading.Condition) -> None:
        super().__init__(lock)
        self._searched: tuple[float, float] | None = None

    def output(self, reference_present: bool) -> Loop | None:
        """The signal at the RF connector."""
        modulated = self.signal_on and self.modulation_on
        if not self.rf_on or (modulated and not self._playing):
            return None
        level_right = not modulated if self.alc_on else self._searched == (self.frequency_hz, self.level_dbm)
        level_dbm = self.level_dbm + (0 if level_right else _UNSEARCHED_DB)
        return self._emit(level_dbm, self.rms if modulated else None, reference_present)

    def pulse_trigger(self) -> None:
        self._start(self.delay_s if self.start == "TRIG" and self.trigger == "EXT" and not self._triggered else None)

    @property
    def _playing(self) -> bool:
        return self.signal_on and (self._triggered or self.start == "FREE")

    @command(f"{_WAVEFORM}:SELect")
    def _select(self, name: Parameter) -> None:
        content = self._files[path := self._existing(name)]
        if len(content) < 4 * _MIN_SAMPLES or len(content) % (4 * _GRANULARITY):
            raise ScpiError(-224, f"a waveform has {_MIN_SAMPLES} samples or more, in multiples of {_GRANULARITY}")
        self._waveform = StoredWaveform.of_words(np.frombuffer(content, ">i2"))
        self.selected, self.clock_hz, self.rms, self._triggered = path, 200e6, 1.0, False

    @command("[SOURce]:SIGNal#[:STATe]")
    def _switch_signal(self, state: Parameter) -> None:
        on = Boolean().parse(state)
        if on and self._waveform is None:
            raise ScpiError(-221, "no waveform is selected")
        self.signal_on, self._triggered = on, False

    @command(f"{_RF}:POWer:ALC:SEARch")
    def _search(self, mode: Parameter) -> None:
        Choice("ONCE").parse(mode)
        if self.alc_on or not self.rf_on:
            raise ScpiError(-221, "a search needs RF on and the ALC off")
        self._searched = self.frequency_hz, self.level_dbm

    @command(f"{_WAVEFORM}:TRIGger:STATus?")
    def _running(self) -> str:
        return Boolean().reply(self._playing)

    @command("STATus:QUEStionable:POWer:CONDition?")
    def _power_condition(self) -> str:
        return f"{2 * (self.rf_on and 'unleveled' in self.conditions):+d}"

    @command("STATus:QUEStionable:FREQuency:CONDition?")
    def _frequency_condition(self) -> str:
        return f"{2 * self.unlocked:+d}"
