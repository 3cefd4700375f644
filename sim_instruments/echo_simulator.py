"""The echo simulator: plays one stored pulse of I/Q on each of the radar's triggers. See docs/instruments.md."""

import threading

import numpy as np

from labctl.sar.geometry import MAX_CAPTURE_SAMPLES
from sim_instruments.rf.world import UNLOCKED_ERROR, Playback
from sim_instruments.scpi.errors import ScpiError
from sim_instruments.scpi.instrument import Instrument, Setting, command
from sim_instruments.scpi.messages import Parameter
from sim_instruments.scpi.parameters import DBM, HERTZ, SECONDS, Boolean, Choice, Integer, Number, Text, block


class EchoSimulator(Instrument):
    identity = "labctl,ECHO-SIM,SIM00002,1.0"

    frequency_hz = Setting("[SOURce#]:FREQuency[:CW]", Number(1e6, 40e9, HERTZ), 9e9)
    level_dbm = Setting("[SOURce#]:POWer[:LEVel]", Number(-120, 0, DBM, decimals=2), -120.0)
    clock_hz = Setting("[SOURce#]:CLOCk", Number(1e3, 5e9, HERTZ), 600e6)
    reference = Setting("[SOURce#]:ROSCillator:SOURce", Choice("INTernal", "EXTernal"), "INT")
    trigger = Setting("TRIGger:SOURce", Choice("INTernal", "EXTernal"), "INT")
    delay_s = Setting("TRIGger:DELay", Number(0, 1, SECONDS), 0.0)
    rf_on = Setting("OUTPut#[:STATe]", Boolean(), False)

    def __init__(self, lock: threading.Condition) -> None:
        super().__init__(lock)
        self._name, self._version = "", 0
        self._samples = np.zeros((0, 0, 2), np.int16)
        self._loaded_pulses, self._energy = 0, 0.0

    def output(self, reference_present: bool) -> Playback | None:
        """The signal at the RF connector. Pulses that do not follow the radar's miss its receive window."""
        if not (self.rf_on and self.trigger == "EXT"):
            return None
        carrier_hz = self.frequency_hz * (1 if self.reference == "EXT" and reference_present else 1 + UNLOCKED_ERROR)
        mean_square, power_mw = 2 * self._energy / self._samples.size, 10 ** (self.level_dbm / 10)
        return Playback(self._samples, self._version, mean_square, self.clock_hz, carrier_hz, self.delay_s, power_mw)

    @property
    def _complete(self) -> bool:
        return self._loaded_pulses == len(self._samples) and self._energy > 0

    @command("OUTPut#[:STATe]")
    def _switch(self, state: Parameter) -> None:
        on = Boolean().parse(state)
        if on and not self._complete:
            raise ScpiError(-221, "no whole echo is loaded")
        self.rf_on = on

    @command("[SOURce#]:ROSCillator:LOCKed?")
    def _locked(self) -> str:
        return str(int(self.reference == "EXT"))

    @command("TRACe:DEFine")
    def _define(self, name: Parameter, pulses: Parameter, samples: Parameter) -> None:
        text, count = Text().parse(name), Integer(1, MAX_CAPTURE_SAMPLES)
        shape = count.parse(pulses), count.parse(samples), 2
        if self.rf_on:
            raise ScpiError(-221, "the output is on")
        if shape[0] * shape[1] > MAX_CAPTURE_SAMPLES:
            raise ScpiError(-225)
        self._name, self._version = text, self._version + 1
        self._samples, self._loaded_pulses, self._energy = np.zeros(shape, np.int16), 0, 0.0

    @command("TRACe:DATA")
    def _append(self, first_pulse: Parameter, data: Parameter) -> None:
        first, content = Integer(0, MAX_CAPTURE_SAMPLES).parse(first_pulse), block(data)
        if first != self._loaded_pulses or first == len(self._samples):
            raise ScpiError(-221, f"{self._loaded_pulses} of {len(self._samples)} pulses are loaded")
        count, rest = divmod(len(content), self._samples[0].nbytes)
        if rest or first + count > len(self._samples):
            raise ScpiError(-223 if not rest else -161)
        pulses = np.frombuffer(content, "<i2").reshape(count, *self._samples.shape[1:])
        self._samples[first : first + count] = pulses
        self._energy += float(np.square(pulses, dtype=np.float32).sum())
        self._loaded_pulses += count

    @command("TRACe:NAME?")
    def _loaded(self) -> str:
        return Text().reply(self._name if self._complete else "")
