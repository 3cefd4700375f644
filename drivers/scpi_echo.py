"""An echo simulator that speaks the command set of docs/instruments.md."""

import numpy as np
from numpy.typing import NDArray

from drivers.errors import InstrumentError
from drivers.roles import EchoSetup, EchoSource, Reach
from drivers.settings import Keyword, Number, RfSwitch, Switch
from drivers.transport import quoted

_BLOCK_BYTES = 2**22


class ScpiEcho(EchoSource):
    frequency_hz = Number("FREQ")
    level_dbm = Number("POW", resolution=0.006)
    clock_hz = Number("CLOC")
    reference = Keyword("ROSC:SOUR", "INT", "EXT")
    locked = Switch("ROSC:LOCK")
    trigger = Keyword("TRIG:SOUR", "INT", "EXT")
    delay_s = Number("TRIG:DEL")
    period_s = Number("TRIG:TIM")
    rf_on = RfSwitch("OUTP")

    def preset(self) -> None:
        self.transport.write("*RST")
        self.rf_on = False
        self.reference = self.trigger = "EXT"

    def reach(self) -> Reach:
        return Reach(self.span("FREQ"), self.span("POW"), self.span("CLOC")[1])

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

    def trigger_itself(self, period_s: float) -> None:
        self.reference = self.trigger = "INT"
        self.period_s = period_s

    def set_rf(self, on: bool) -> None:
        self.rf_on = on

    def conditions(self) -> list[str]:
        if self.locked or self.reference == "INT":
            return []
        return ["is not locked; cable the radar's reference clock to it"]
