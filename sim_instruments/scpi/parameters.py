"""The kinds of parameter that a command takes, and how each is written in a reply."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Protocol

from sim_instruments.scpi.errors import ScpiError
from sim_instruments.scpi.messages import Parameter, short_form

HERTZ = {"HZ": 0, "KHZ": 3, "MHZ": 6, "GHZ": 9}
SECONDS = {"S": 0, "MS": -3, "US": -6, "NS": -9}
METRES = {"M": 0, "KM": 3}
DBM, DB = {"DBM": 0}, {"DB": 0}

_NUMBER = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:E[+-]?\d{1,4})?)\s*([A-Z]*)", re.ASCII)


class Kind[T](Protocol):
    def parse(self, parameter: Parameter) -> T: ...

    def reply(self, value: T) -> str: ...


def _word(parameter: Parameter) -> str:
    if isinstance(parameter, bytes):
        raise ScpiError(-104)
    if not parameter:
        raise ScpiError(-109)
    return parameter.upper()


def is_keyword(parameter: Parameter, keyword: str) -> bool:
    return _word(parameter) in (keyword.upper(), short_form(keyword))


def _number(parameter: Parameter, low: float, high: float, units: dict[str, int] | None) -> Decimal:
    for keyword, limit in (("MINimum", low), ("MAXimum", high)):
        if is_keyword(parameter, keyword):
            return Decimal(limit)
    match = _NUMBER.fullmatch(_word(parameter))
    if not match:
        raise ScpiError(-104, str(parameter))
    powers = {"": 0} | (units or {})
    if match[2] not in powers:
        raise ScpiError(-131, match[2])
    value = Decimal(match[1]).scaleb(powers[match[2]])
    if not Decimal(repr(low)) <= value <= Decimal(repr(high)):
        raise ScpiError(-222, f"{parameter!s} is outside {low:g} to {high:g}")
    return value


@dataclass(frozen=True)
class Number:
    low: float
    high: float
    units: dict[str, int] | None = None
    decimals: int | None = None  # the instrument's resolution

    def parse(self, parameter: Parameter) -> float:
        value = float(_number(parameter, self.low, self.high, self.units))
        return value if self.decimals is None else round(value, self.decimals)

    def reply(self, value: float) -> str:
        return repr(float(value)).removesuffix(".0").upper()


class Nr3(Number):
    """Replies as Keysight's instruments do."""

    def reply(self, value: float) -> str:
        return f"{value:+.12E}"


@dataclass(frozen=True)
class Integer:
    low: int
    high: int

    def parse(self, parameter: Parameter) -> int:
        return round(_number(parameter, self.low, self.high, None))

    def reply(self, value: int) -> str:
        return str(value)


class Boolean:
    def parse(self, parameter: Parameter) -> bool:
        if _word(parameter) not in ("ON", "OFF", "1", "0"):
            raise ScpiError(-224, str(parameter))
        return _word(parameter) in ("ON", "1")

    def reply(self, value: bool) -> str:
        return str(int(value))


class Choice:
    """One of some keywords, held and replied in its short form."""

    def __init__(self, *keywords: str) -> None:
        self._keywords = keywords

    def parse(self, parameter: Parameter) -> str:
        for keyword in self._keywords:
            if is_keyword(parameter, keyword):
                return short_form(keyword)
        raise ScpiError(-224, str(parameter))

    def reply(self, value: str) -> str:
        return value


class Text:
    def parse(self, parameter: Parameter) -> str:
        if isinstance(parameter, bytes) or not re.fullmatch(r"""("[^"]*")+|('[^']*')+""", parameter):
            raise ScpiError(-104, "a quoted string is needed")
        return parameter[1:-1].replace(2 * parameter[0], parameter[0])

    def reply(self, value: str) -> str:
        return '"' + value.replace('"', '""') + '"'


def block(parameter: Parameter) -> bytes:
    if not isinstance(parameter, bytes):
        raise ScpiError(-104, "a block is needed")
    return parameter
