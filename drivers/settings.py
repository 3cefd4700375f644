"""Settings declared once: assigning one sends it, checks the error queue, and reads it back."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Protocol

from drivers.errors import InstrumentError, SignalError
from drivers.transport import Transport

_QUERIES_PER_MESSAGE = 10  # within the smallest input buffers


class _Connected(Protocol):
    transport: Transport
    assigned: dict[Setting[Any], Any]


class Setting[T](ABC):
    def __init__(self, header: str) -> None:
        self.header = header

    @abstractmethod
    def encode(self, value: T) -> str: ...

    @abstractmethod
    def decode(self, reply: str) -> T: ...

    def agrees(self, wanted: T, actual: T) -> bool:
        return wanted == actual

    def __get__(self, driver: _Connected, owner: type) -> T:
        return self.value_in(driver, driver.transport.query(f"{self.header}?"))

    def value_in(self, driver: _Connected, reply: str) -> T:
        try:
            return self.decode(reply)
        except ValueError, KeyError:
            raise InstrumentError(f"{driver.transport.name} answered {self.header}? with {reply[:60]!r}") from None

    def __set__(self, driver: _Connected, value: T) -> None:
        command = f"{self.header} {self.encode(value)}"
        with driver.transport.lock:
            driver.assigned.pop(self, None)
            driver.transport.write(command)
            if not self.agrees(value, actual := self.__get__(driver, type(driver))):
                raise SignalError(f"{driver.transport.name} accepted {command!r} but reads back {actual}")
            driver.assigned[self] = value


def read_together(driver: _Connected, settings: Sequence[Setting[Any]]) -> list[Any]:
    """Their values, in few messages."""
    values = []
    for first in range(0, len(settings), _QUERIES_PER_MESSAGE):
        batch = settings[first : first + _QUERIES_PER_MESSAGE]
        replies = driver.transport.query(";:".join(f"{setting.header}?" for setting in batch)).split(";")
        if len(replies) != len(batch):
            raise InstrumentError(f"{driver.transport.name} answered {len(replies)} of {len(batch)} queries")
        values += [setting.value_in(driver, reply.strip()) for setting, reply in zip(batch, replies, strict=True)]
    return values


def verify_assigned(driver: _Connected) -> None:
    """Raise if a setting has changed since it was assigned, as after a hand on the front panel."""
    with driver.transport.lock:
        actuals = read_together(driver, list(driver.assigned))
        for (setting, wanted), actual in zip(driver.assigned.items(), actuals, strict=True):
            if not setting.agrees(wanted, actual):
                raise InstrumentError(f"{driver.transport.name} changed its {setting.header} from {wanted} to {actual}")


class Number(Setting[float]):
    def __init__(self, header: str, resolution: float = 0.0) -> None:
        super().__init__(header)
        self._resolution = resolution

    def encode(self, value: float) -> str:
        return f"{value:.15g}"

    def decode(self, reply: str) -> float:
        return float(reply)

    def agrees(self, wanted: float, actual: float) -> bool:
        """An NR3 reply may carry only nine digits."""
        return math.isclose(wanted, actual, rel_tol=1e-8, abs_tol=self._resolution)


class Integer(Setting[int]):
    def encode(self, value: int) -> str:
        return f"{value:d}"

    def decode(self, reply: str) -> int:
        return int(reply)


class Switch(Setting[bool]):
    def encode(self, value: bool) -> str:
        return str(int(value))

    def decode(self, reply: str) -> bool:
        return {"1": True, "ON": True, "0": False, "OFF": False}[reply.lstrip("+")]


class RfSwitch(Switch):
    """Switching off ignores the error queue and a power cycle, so that nothing stands in its way."""

    def __set__(self, driver: _Connected, value: bool) -> None:
        if value:
            return super().__set__(driver, value)
        with driver.transport.lock:
            driver.transport.force(f"{self.header} 0", f"{self.header}?", lambda off: not self.value_in(driver, off))
            driver.assigned[self] = False
        return None


class Keyword(Setting[str]):
    def __init__(self, header: str, *choices: str, suffix: str = "") -> None:
        """`choices` are spelt as the instrument replies. `suffix` is added when one is sent."""
        super().__init__(header)
        self._choices, self._suffix = choices, suffix

    def encode(self, value: str) -> str:
        if value not in self._choices:
            raise InstrumentError(f"{self.header} takes {', '.join(self._choices)}, not {value!r}")
        return value + self._suffix

    def decode(self, reply: str) -> str:
        return reply
