"""Keysight VXG M9384B vector signal generator, channel 1."""

import math

import numpy as np
from numpy.typing import NDArray

from drivers.iq_words import full_scale_words, mean_and_peak_power
from drivers.roles import Reach, Source
from drivers.settings import Integer, Keyword, Number, RfSwitch, Switch
from drivers.transport import Transport, quoted

_FILE = quoted(r"D:\Users\Instrument\Documents\Keysight\PathWave\SignalGenerator\Waveforms\labctl.bin", '"')
_BANDWIDTHS_HZ = {"B2X": 2e9, "B1X": 1e9}
_BASE_BANDWIDTH_HZ, _MAX_CLOCK_HZ = 500e6, 2.56e9
_MIN_SAMPLES, _GRANULARITY = 512, 8
_SCALE_PERCENT = 70  # room for the peaks that interpolation makes between samples
_SLOW_COMMAND_S = 30
_REVERSE_POWER, _UNLEVELED, _REFERENCE_UNLOCKED = 1, 2, 2


class KeysightM9384b(Source):
    model = "M9384B"
    reverse_power_dbm = 27.0

    frequency_hz = Number("RF1:FREQ", resolution=0.01)
    level_dbm = Number("RF1:POW", resolution=0.006)
    level_limit_dbm = Number("RF1:POW:USER:MAX")
    rf_on = RfSwitch("RF1:OUTP")
    modulation_on = Switch("RF1:OUTP:MOD")
    alc_on = Switch("RF1:POW:ALC")
    reference = Keyword("ROSC:SOUR", "INT", "EXT")
    signal_on = Switch("SIGNAL1:STATE")
    clock_hz = Number("SIGNAL1:WAVEFORM:SCLOCK:RATE", resolution=0.001)
    scale_percent = Number("SIGNAL1:WAVEFORM:SCALE")
    rms = Number("SIGNAL1:WAVEFORM:RMS", resolution=1e-6)
    start = Keyword("SIGNAL1:WAVEFORM:TRIG:TYPE:CONT", "FREE", "TRIG")
    trigger = Keyword("SIGNAL1:WAVEFORM:TRIG:SOUR", "KEY", "EXT")
    trigger_delay_s = Number("SIGNAL1:WAVEFORM:TRIG:EXT:DEL", resolution=1e-9)
    running = Switch("SIGNAL1:WAVEFORM:TRIG:STAT")
    power_condition = Integer("STAT:QUES:POW:COND")
    frequency_condition = Integer("STAT:QUES:FREQ:COND")

    def __init__(self, transport: Transport, *, reference: str = "EXT") -> None:
        """`reference` is "INT" where the radar's 10 MHz clock is not cabled to the generator."""
        super().__init__(transport)
        self._reference = reference
        self._modulated, self._crest_db = False, 0.0

    def preset(self) -> None:
        self.transport.write("*RST", _SLOW_COMMAND_S)
        self.transport.query("*OPC?", _SLOW_COMMAND_S)
        self._modulated, self._crest_db = False, 0.0
        self.rf_on = False
        self.reference = self._reference

    def reach(self) -> Reach:
        options = self.installed_options()
        bandwidth_hz = next((hz for option, hz in _BANDWIDTHS_HZ.items() if option in options), _BASE_BANDWIDTH_HZ)
        low_dbm, high_dbm = self.span("RF1:POW")
        return Reach(self.span("RF1:FREQ"), (low_dbm, min(high_dbm, self.level_limit_dbm)), _MAX_CLOCK_HZ, bandwidth_hz)

    def play(self, samples: NDArray[np.complex64], clock_hz: float) -> None:
        step = _GRANULARITY // math.gcd(len(samples), _GRANULARITY)
        words = full_scale_words(np.tile(samples, step * math.ceil(_MIN_SAMPLES / (step * len(samples)))), peak=1.0)
        mean, peak = mean_and_peak_power(words)
        self.signal_on = self.modulation_on = False
        self.transport.write_block(f"MMEM:DATA {_FILE},", words.astype(">i2").tobytes())
        self.transport.write(f"SIGNAL1:WAVEFORM:SELECT {_FILE}", _SLOW_COMMAND_S)
        self.transport.query("*OPC?", _SLOW_COMMAND_S)
        # Selecting overwrites the clock and the RMS, to which the level refers.
        self.clock_hz, self.rms, self.scale_percent = clock_hz, round(math.sqrt(mean), 6), _SCALE_PERCENT
        self.alc_on = False  # it would flatten the envelope
        self.signal_on = self.modulation_on = True
        self._modulated, self._crest_db = True, 10 * math.log10(peak / mean)

    def play_carrier(self) -> None:
        self.signal_on = self.modulation_on = False
        self.alc_on = True
        self._modulated, self._crest_db = False, 0.0

    def tune(self, frequency_hz: float, level_dbm: float) -> float:
        self.frequency_hz = frequency_hz
        self.level_dbm = level_dbm
        self.transport.query("*OPC?")
        return self.level_dbm

    def start_after_trigger(self, delay_s: float | None) -> None:
        self.start = "FREE" if delay_s is None else "TRIG"
        if delay_s is not None:
            self.trigger, self.trigger_delay_s = "EXT", delay_s
            self.signal_on = False  # switching it on again arms it
            self.signal_on = True

    def triggered(self) -> bool:
        return self.running

    def set_rf(self, on: bool) -> None:
        self.rf_on = on
        if on and self._modulated:
            # With the ALC off, the level is right only after a search, which needs RF on.
            self.transport.write("RF1:POW:ALC:SEAR ONCE")
            self.transport.query("*OPC?")

    def conditions(self) -> list[str]:
        power, frequency, on, level_dbm, limit_dbm = self.read(
            "power_condition", "frequency_condition", "rf_on", "level_dbm", "level_limit_dbm"
        )
        found = []
        if power & _REVERSE_POWER:
            found.append("has tripped its reverse-power protection")
        if power & _UNLEVELED:
            found.append("is unleveled")
        if frequency & _REFERENCE_UNLOCKED:
            found.append("is not locked; cable the radar's reference clock to it")
        if on and level_dbm + self._crest_db > limit_dbm:
            found.append(f"is capped by its level limit of {limit_dbm:g} dBm")
        return found
