"""The echo simulator: plays one stored pulse of I/Q on each of the radar's triggers. See docs/instruments.md."""

import threading

import numpy as np

from labctl.sar.geometry import MAX_CAPTURE_SAMPLES
from sim_instruments.rf.world import UNLOCKED_ERROR, Playback
from sim_instruments.scpi.errors import ScpiError
from sim_instruments.scpi.instrument import Instrument, Setting, command
from sim_instruments.scpi.messages import Parameter
from sim_instruments.scpi.parameters import DBM, HERTZ, SECONDS, Boolean, Choice, Integer, Number, Text, block

_DRIFT_DB_PER_CAPTURE = 0.1


class EchoSimulator(Instrument):
    identity = "labctl,ECHO-SIM,SIM00002,1.0"
    possible_conditions = (*Instrument.possible_conditions, "lost-lock", "no-trigger", "drift")

    frequency_hz = Setting("[SOURce#]:FREQuency[:CW]", Number(1e6, 40e9, HERTZ), 9e9)
    level_dbm = Setting("[SOURce#]:POWer[:LEVel]", Number(-120, 0, DBM, decimals=2), -120.0)
    clock_hz = Setting("[SOURce#]:CLOCk", Number(1e3, 5e9, HERTZ), 600e6)
    reference = Setting("[SOURce#]:ROSCillator:SOURce", Choice("INTernal", "EXTernal"), "INT")
    trigger = Setting("TRIGger:SOURce", Choice("INTernal", "EXTernal"), "INT")
    delay_s = Setting("TRIGger:DELay", Number(0, 1, SECONDS), 0.0)
    period_s = Setting("TRIGger:TIMer", Number(1e-6, 1, SECONDS), 1e-3)
    rf_on = Setting("OUTPut#[:STATe]", Boolean(), False)

    def __init__(self, lock: threading.Condition) -> None:
        super().__init__(lock)
        self._name, self._version = "", 0
        self._samples = np.zeros((0, 0, 2), np.int16)
        self._loaded_pulses, self._drift_db = 0, 0.0
        self._energy = self._peak_square = np.zeros(0)  # of each pulse

    def output(self, reference_present: bool) -> Playback | None:
        """The signal at the RF connector."""
        if not self.rf_on:
            return None
        return Playback(
            self._samples,
            self._version,
            mean_square=2 * float(self._energy.sum()) / self._samples.size,
            peak_square=float(self._peak_square.max()),
            clock_hz=self.clock_hz,
            carrier_hz=self.frequency_hz * (1 if self._on_reference and reference_present else 1 + UNLOCKED_ERROR),
            delay_s=self.delay_s,
            power_mw=10 ** ((self.level_dbm - self._drift_db) / 10),
            period_s=self.period_s if self.trigger == "INT" else None,
        )

    def pulse_trigger(self) -> bool:
        """Whether it plays along with the capture that starts now."""
        self._drift_db = self._drift_db + _DRIFT_DB_PER_CAPTURE if "drift" in self.conditions else 0.0
        return self.trigger == "EXT" and "no-trigger" not in self.conditions

    def power_cycle(self) -> None:
        with self.lock:
            super().power_cycle()
            self._loaded_pulses = 0

    @property
    def _on_reference(self) -> bool:
        return self.reference == "EXT" and "lost-lock" not in self.conditions

    @property
    def _complete(self) -> bool:
        return self._loaded_pulses == len(self._samples) and bool(self._energy.any())

    @command("OUTPut#[:STATe]")
    def _switch(self, state: Parameter) -> None:
        on = Boolean().parse(state)
        if on and not self._complete:
            raise ScpiError(-221, "no whole echo is loaded")
        self.rf_on = on

    @command("[SOURce#]:ROSCillator:LOCKed?")
    def _locked(self) -> str:
        return str(int(self._on_reference))

    @command("TRACe:DEFine")
    def _define(self, name: Parameter, pulses: Parameter, samples: Parameter) -> None:
        text, count = Text().parse(name), Integer(1, MAX_CAPTURE_SAMPLES)
        shape = count.parse(pulses), count.parse(samples), 2
        if self.rf_on:
            raise ScpiError(-221, "the output is on")
        if shape[0] * shape[1] > MAX_CAPTURE_SAMPLES:
            raise ScpiError(-225)
        self._name, self._version = text, self._version + 1
        self._samples, self._loaded_pulses = np.zeros(shape, np.int16), 0
        self._energy, self._peak_square = np.zeros((2, shape[0]))

    @command("TRACe:DATA")
    def _append(self, first_pulse: Parameter, data: Parameter) -> None:
        first, content = Integer(0, MAX_CAPTURE_SAMPLES).parse(first_pulse), block(data)
        if first > self._loaded_pulses or first == len(self._samples) or self.rf_on:
            raise ScpiError(-221, f"{self._loaded_pulses} of {len(self._samples)} pulses are loaded")
        count, rest = divmod(len(content), self._samples[0].nbytes)
        if rest or first + count > len(self._samples):
            raise ScpiError(-223 if not rest else -161)
        pulses = np.frombuffer(content, "<i2").reshape(count, *self._samples.shape[1:])
        self._samples[first : first + count] = pulses
        power = np.square(pulses[..., 0], dtype=np.float32) + np.square(pulses[..., 1], dtype=np.float32)
        self._energy[first : first + count], self._peak_square[first : first + count] = power.sum(1), power.max(1)
        self._loaded_pulses, self._version = first + count, self._version + 1

    @command("TRACe:NAME?")
    def _loaded(self) -> str:
        return Text().reply(self._name if self._complete else "")
