"""An echo simulator that speaks the command set of docs/instruments.md."""

import numpy as np
from numpy.typing import NDArray

from drivers.roles import EchoSetup, EchoSource
from drivers.settings import Keyword, Number, Switch
from drivers.transport import InstrumentError, quoted

_BLOCK_BYTES = 2**22


class ScpiEcho(EchoSource):
    frequency_hz = Number("FREQ")
    level_dbm = Number("POW", resolution=0.006)
    clock_hz = Number("CLOC")
    reference = Keyword("ROSC:SOUR", "INT", "EXT")
    locked = Switch("ROSC:LOCK")
    trigger = Keyword("TRIG:SOUR", "INT", "EXT")
    delay_s = Number("TRIG:DEL")
    rf_on = Switch("OUTP")

    def reset(self) -> None:
        self.transport.write("*CLS;*RST")
        self.rf_on = False
        self.reference = self.trigger = "EXT"

    def load(self, name: str, samples: NDArray[np.int16]) -> None:
        if self._holds(name):
            return
        self.transport.write(f"TRAC:DEF {quoted(name)},{samples.shape[0]},{samples.shape[1]}")
        step = max(1, _BLOCK_BYTES // samples[0].nbytes)
        for first in range(0, len(samples), step):
            self.transport.write_block(
                f"TRAC:DATA {first},", np.ascontiguousarray(samples[first : first + step], "<i2").data
            )
        if not self._holds(name):
            raise InstrumentError(f"{self.transport.name} did not keep the uploaded echo")

    def _holds(self, name: str) -> bool:
        return self.transport.query("TRAC:NAME?")[1:-1] == name

    def configure(self, setup: EchoSetup) -> None:
        self.frequency_hz, self.level_dbm = setup.carrier_hz, setup.level_dbm
        self.clock_hz, self.delay_s = setup.clock_hz, setup.delay_s

    def set_rf(self, on: bool) -> None:
        self.rf_on = on

    def confirm_emitting(self) -> None:
        if not self.rf_on:
            raise InstrumentError(f"{self.transport.name} lost its RF output during the capture")
        if not self.locked:
            raise InstrumentError(f"{self.transport.name} is not locked; cable the radar's reference clock to it")
        self.transport.check_errors("the capture")
