"""Keysight 11713C: bank 1 drives an 8494 (X) and an 8496 (Y) in the interference path, and one switch per path."""

from drivers.roles import Combiner
from drivers.settings import Integer, Keyword
from drivers.transport import InstrumentError

_INTERFERENCE_SWITCH, _ECHO_SWITCH = 109, 110
_MAX_X_DB, _MAX_Y_DB = 11, 110


class Keysight11713c(Combiner):
    model = "11713"

    supply = Keyword("CONF:BANK1", "P24", suffix="v")
    model_x = Keyword("CONF:BANK1:X", "AG8494", suffix="g")
    model_y = Keyword("CONF:BANK1:Y", "AG8496", suffix="g")
    x_db = Integer("ATT:BANK1:X")
    y_db = Integer("ATT:BANK1:Y")

    def reset(self) -> None:
        """Not *RST, whose relay positions are undocumented."""
        self.transport.write("*CLS")
        self.supply, self.model_x, self.model_y = "P24", "AG8494", "AG8496"
        self.connect(echo=False, interference=False)

    def attenuate(self, attenuation_db: int) -> None:
        if not 0 <= attenuation_db <= _MAX_X_DB + _MAX_Y_DB:
            raise InstrumentError(f"{self.transport.name} gives 0 to {_MAX_X_DB + _MAX_Y_DB} dB, not {attenuation_db}")
        tens_db = min(attenuation_db // 10 * 10, _MAX_Y_DB)
        self.y_db, self.x_db = tens_db, attenuation_db - tens_db

    def connect(self, *, echo: bool, interference: bool) -> None:
        for channel, closed in ((_INTERFERENCE_SWITCH, interference), (_ECHO_SWITCH, echo)):
            self.transport.write(f"ROUT:{'CLOS' if closed else 'OPEN'} (@{channel})")
            if self.transport.query_number(f"ROUT:CLOS? (@{channel})") != closed:
                raise InstrumentError(f"{self.transport.name} did not move switch {channel}")
