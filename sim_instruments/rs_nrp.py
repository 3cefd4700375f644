"""Rohde & Schwarz NRP18SN power sensor. It sits where the radar's input is, and needs no recabling."""

import random
import threading

from sim_instruments.rf.world import World
from sim_instruments.scpi.errors import ScpiError
from sim_instruments.scpi.instrument import Instrument, Setting, command
from sim_instruments.scpi.messages import Parameter
from sim_instruments.scpi.parameters import HERTZ, Boolean, Choice, Integer, Number, Text

_ZERO_OFFSET_W, _NOISE_W = 4e-10, 8e-11  # before zeroing; and of one reading, before averaging
_SLOPE_DB_PER_GHZ = 0.05  # what a reading errs by when the sensor is told the wrong frequency
_MEASURING = 16


class Nrp(Instrument):
    identity = "ROHDE&SCHWARZ,NRP18SN,SIM00006,02.40.20100501"
    possible_conditions = (*Instrument.possible_conditions, "disconnected")

    frequency_hz = Setting("[SENSe#]:FREQuency", Number(10e6, 18e9, HERTZ), 50e6)
    function = Setting("[SENSe#]:FUNCtion", Text(), "POWer:AVG")
    continuous = Setting("INITiate:CONTinuous", Boolean(), False)
    automatic_averaging = Setting("[SENSe#]:AVERage:COUNt:AUTO", Boolean(), True)
    averages = Setting("[SENSe#]:AVERage:COUNt", Integer(1, 65536), 4)

    def __init__(self, lock: threading.Condition, world: World) -> None:
        super().__init__(lock)
        self._world, self._random = world, random.Random(0)
        self._offset_w = _ZERO_OFFSET_W
        self._reading_w: float | None = None
        self._polls_left = 0

    def _input_w(self) -> float:
        parts = [] if "disconnected" in self.conditions else self._world.average_powers()
        return sum(mw * 10 ** (_SLOPE_DB_PER_GHZ * (self.frequency_hz - hz) / 1e10) for hz, mw in parts) / 1000

    def power_cycle(self) -> None:
        super().power_cycle()
        self._offset_w = _ZERO_OFFSET_W

    @command("*RST")
    def reset(self) -> None:
        super().reset()
        self._reading_w = None

    @command("CALibration#:ZERO:AUTO")
    def _zero(self, mode: Parameter) -> None:
        Choice("ONCE").parse(mode)
        if self._input_w() > _ZERO_OFFSET_W:
            raise ScpiError(-300, "zeroing failed: there is a signal")
        self._offset_w = 0.0

    @command("INITiate[:IMMediate]")
    def _measure(self) -> None:
        noise_w = self._random.gauss(0, _NOISE_W / self.averages**0.5)
        self._reading_w, self._polls_left = self._input_w() + self._offset_w + noise_w, 1

    @command("STATus:OPERation:CONDition?")
    def _operation(self) -> str:
        measuring, self._polls_left = self._polls_left, 0
        return str(_MEASURING * measuring)

    @command("FETCh?")
    def _fetch(self) -> str:
        if self._reading_w is None:
            raise ScpiError(-230)
        return f"{self._reading_w:E}"
