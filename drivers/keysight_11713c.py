"""Keysight 11713C: bank 1 drives an 8494 (X) and an 8496 (Y) in the interference path, and one switch per path."""

from typing import ClassVar

from drivers.errors import InstrumentError
from drivers.roles import Combiner
from drivers.settings import Keyword
from drivers.transport import Transport

_INTERFERENCE_SWITCH, _ECHO_SWITCH = 109, 110
_CHANNELS = range(101, 111)


class Keysight11713c(Combiner):
    model = "11713"
    reverse_power_dbm = 30.0
    sections_db: ClassVar = {"x1": 1, "x2": 2, "x3": 4, "x4": 4, "y1": 10, "y2": 20, "y3": 40, "y4": 40}

    supply = Keyword("CONF:BANK1", "P24", suffix="v")
    model_x = Keyword("CONF:BANK1:X", "AG8494", suffix="g")
    model_y = Keyword("CONF:BANK1:Y", "AG8496", suffix="g")

    def __init__(self, transport: Transport) -> None:
        super().__init__(transport)
        self._channels = dict(zip(self.sections_db, _CHANNELS, strict=False))
        self._closed: set[int] | None = None  # None while it is unknown

    def preset(self) -> None:
        """Not *RST, whose relay positions are undocumented. No relay moves."""
        self._closed = None
        self.supply, self.model_x, self.model_y = "P24", "AG8494", "AG8496"

    def insert(self, sections: frozenset[str]) -> None:
        if unknown := sections - self._channels.keys():
            raise InstrumentError(f"{self.transport.name} has no section {min(unknown)!r}")
        self._move({channel: name in sections for name, channel in self._channels.items()})

    def connect(self, *, echo: bool, interference: bool) -> None:
        self._move({_INTERFERENCE_SWITCH: interference, _ECHO_SWITCH: echo})

    def confirm(self) -> None:
        if self._closed is not None and self._read_closed() != self._closed:
            raise InstrumentError(f"{self.transport.name} has moved its relays")
        super().confirm()

    def snapshot(self) -> dict[str, object]:
        cycles = self.transport.query("DIAG:REL:CYC? (@101:110)")
        return super().snapshot() | {"closed": sorted(self._read_closed()), "relay_cycles": cycles}

    def _move(self, wanted: dict[int, bool]) -> None:
        """Closing comes first, so the attenuation never dips below where it starts or ends."""
        with self.transport.lock:
            before = self._read_closed() if self._closed is None else self._closed
            after = {channel for channel in _CHANNELS if wanted.get(channel, channel in before)}
            self._closed = None
            for verb, channels in (("CLOS", after - before), ("OPEN", before - after)):
                if channels:
                    self.transport.write(f"ROUT:{verb} (@{','.join(map(str, sorted(channels)))})")
            if after != before and (stuck := self._read_closed() ^ after):
                raise InstrumentError(f"{self.transport.name} did not move relay {min(stuck)}")
            self._closed = after

    def _read_closed(self) -> set[int]:
        states = [state.strip(" +") for state in self.transport.query("ROUT:CLOS? (@101:110)").split(",")]
        if len(states) != len(_CHANNELS) or set(states) - {"0", "1"}:
            raise InstrumentError(f"{self.transport.name} gave {','.join(states)[:60]!r} as its relays' states")
        return {channel for channel, state in zip(_CHANNELS, states, strict=True) if state == "1"}
