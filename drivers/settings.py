"""Settings declared once: assigning one sends it, checks the error queue, and reads it back."""

import math
from abc import ABC, abstractmethod
from typing import Generic, Protocol, TypeVar

from drivers.transport import InstrumentError, Transport

T = TypeVar("T")


class _Connected(Protocol):
    transport: Transport


class Setting(ABC, Generic[T]):
    def __init__(self, header: str) -> None:
        self.header = header

    @abstractmethod
    def encode(self, value: T) -> str: ...

    @abstractmethod
    def decode(self, reply: str) -> T: ...

    def agrees(self, wanted: T, actual: T) -> bool:
        return wanted == actual

    def __get__(self, driver: _Connected, owner: type) -> T:
        reply = driver.transport.query(f"{self.header}?")
        try:
            return self.decode(reply)
        except (ValueError, KeyError):
            raise InstrumentError(f"{driver.transport.name} answered {self.header}? with {reply[:60]!r}") from None

    def __set__(self, driver: _Connected, value: T) -> None:
        command = f"{self.header} {self.encode(value)}"
        with driver.transport.lock:
            driver.transport.write(command)
            actual = self.__get__(driver, type(driver))
        if not self.agrees(value, actual):
            raise InstrumentError(f"{driver.transport.name} accepted {command!r} but reads back {actual}")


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
