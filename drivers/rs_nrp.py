"""Rohde & Schwarz NRP average power sensor."""

import time

from drivers.errors import InstrumentError
from drivers.roles import PowerMeter, Reach
from drivers.settings import Integer, Number, Switch
from drivers.transport import Transport

_AVERAGES = 16
_MEASURING = 16  # in the operation register
_ZEROING_S, _MEASURING_S, _POLL_S = 30, 30, 0.005
_NOT_A_READING_W = 1e30  # SCPI sends NaN and infinity as about 9.9e37


class Nrp(PowerMeter):
    model = "NRP"

    frequency_hz = Number("SENS:FREQ", resolution=1e3)
    continuous = Switch("INIT:CONT")
    automatic_averaging = Switch("SENS:AVER:COUN:AUTO")
    averages = Integer("SENS:AVER:COUN")

    def __init__(self, transport: Transport, *, floor_dbm: str = "-70", ceiling_dbm: str = "23") -> None:
        """The range is that of the three-path diode sensors (NRPxxS). State it for any other."""
        super().__init__(transport)
        self._range_dbm = float(floor_dbm), float(ceiling_dbm)

    def preset(self) -> None:
        """Readings stay in watts, the default, since those near the floor can be negative."""
        self.transport.write("*RST")
        self.continuous = False
        self.transport.write('SENS:FUNC "POW:AVG"')
        self.automatic_averaging, self.averages = False, _AVERAGES

    def reach(self) -> Reach:
        return Reach(self.span("SENS:FREQ"), self._range_dbm)

    def zero(self) -> None:
        self.transport.write("CAL:ZERO:AUTO ONCE", _ZEROING_S)

    def read_mw(self, frequency_hz: float) -> float:
        self.frequency_hz = frequency_hz
        self.transport.write("INIT:IMM", once=True)
        deadline = time.monotonic() + _MEASURING_S
        while int(self.transport.query_number("STAT:OPER:COND?")) & _MEASURING:
            if time.monotonic() > deadline:
                raise InstrumentError(f"{self.transport.name} did not finish a reading in {_MEASURING_S} s")
            time.sleep(_POLL_S)
        if not abs(watts := self.transport.query_number("FETCH?")) < _NOT_A_READING_W:
            raise InstrumentError(f"{self.transport.name} gave no reading; it may be overloaded")
        return 1000 * watts
