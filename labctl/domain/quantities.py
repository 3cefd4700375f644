"""Quantities as people type them ("9 GHz", "20 us", "-50 dBm"), parsed once into base units."""

import math
import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

LIGHT_M_S = 299_792_458.0

_SIMPLE = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_QUANTITY = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d{1,3})?)\s*([^\d.,]*)")
# A space always groups thousands, and so does a comma or point that comes twice.
_GROUPED_DIGITS = re.compile(r"[+-]?\d{1,3}(?:([ '])\d{3}(?:\1\d{3})*|([.,])\d{3}(?:\2\d{3})+)(?!\d)")
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Dimension:
    """A kind of quantity, with the power of ten of each unit. A bare number is in the base unit."""

    example: str
    units: dict[str, int]
    understood: bool = False  # a table may leave its unit out, since people use no other

    def parse(self, value: object, bare_unit: str = "") -> float:
        """The value in the base unit, or a ValueError that says how to write it. `bare_unit` is for text with none."""
        number = self._from_text(value, bare_unit) if isinstance(value, str) else value
        if isinstance(number, bool) or not isinstance(number, int | float):
            raise ValueError(f'{value!r} is not a quantity such as "{self.example}"')
        if not abs(number) < 1e30:
            raise ValueError(f"{value!r} is not a finite number of a usable size")
        return float(number) + 0.0  # -0.0 would hash as another setting

    def _from_text(self, text: str, bare_unit: str) -> float | None:
        if _SIMPLE.fullmatch(text):  # as most cells of a large table are
            return float(f"{text}e{self._powers[bare_unit]}")
        plain = unicodedata.normalize("NFKC", text).strip().lower().replace("\N{MINUS SIGN}", "-")
        if grouped := _GROUPED_DIGITS.match(plain):
            plain = grouped[0].replace(grouped[1] or grouped[2], "") + plain[grouped.end() :]
        match = _QUANTITY.fullmatch(plain.replace("\N{GREEK SMALL LETTER MU}", "u"))
        if not match:
            return None
        digits, unit = match[1], match[2] or bare_unit
        if _THOUSANDS_OR_DECIMAL.fullmatch(digits):
            either = f"{digits.replace(',', '')} or {digits.replace(',', '.')}"
            raise ValueError(f"the comma in {text!r} is ambiguous; write {either}")
        if unit not in self._powers:
            raise ValueError(f"{text!r} has the wrong unit; use {', '.join(self.units)}")
        return float(Decimal(digits.replace(",", ".")).scaleb(self._powers[unit]))

    @property
    def validator(self) -> BeforeValidator:
        return BeforeValidator(self.parse, json_schema_input_type=self.as_typed)

    @property
    def as_typed(self) -> Any:
        """For the API's schema."""
        return Annotated[float | str, Field(examples=[self.example])]

    @cached_property
    def _powers(self) -> dict[str, int]:
        return {name.lower(): power for name, power in self.units.items()} | {"": 0}


FREQUENCY = Dimension("9 GHz", {"Hz": 0, "kHz": 3, "MHz": 6, "GHz": 9})
SAMPLE_RATE = Dimension("600 MHz", FREQUENCY.units | {"S/s": 0, "kS/s": 3, "MS/s": 6, "GS/s": 9})
TIME = Dimension("20 us", {"s": 0, "ms": -3, "us": -6, "ns": -9})
LENGTH = Dimension("10 km", {"km": 3, "m": 0, "cm": -2, "mm": -3})
SPEED = Dimension("250 m/s", {"m/s": 0, "km/s": 3})
LEVEL = Dimension("-50 dBm", {"dBm": 0})
RATIO = Dimension("10 dB", {"dB": 0}, understood=True)
SHARE = Dimension("0.8", {"%": -2}, understood=True)


def _radio(frequency_hz: float) -> float:
    """A bare 8.5 or 8500 was meant in GHz or MHz, and as the end of a range it would pass unnoticed."""
    if frequency_hz and frequency_hz < 1e5:
        raise ValueError(f'{format_hz(frequency_hz)} is no radar\'s frequency; give its unit, as in "8.5 GHz"')
    return frequency_hz


Hertz = Annotated[float, FREQUENCY.validator]
RadarHertz = Annotated[Hertz, AfterValidator(_radio)]
SamplesPerSecond = Annotated[float, SAMPLE_RATE.validator]
Seconds = Annotated[float, TIME.validator]
Metres = Annotated[float, LENGTH.validator]
MetresPerSecond = Annotated[float, SPEED.validator]
Dbm = Annotated[float, LEVEL.validator]
Decibels = Annotated[float, RATIO.validator]


def seconds_within(least_s: float, most_s: float) -> AfterValidator:
    """For a field in which a bare number may have been meant in milliseconds."""

    def check(time_s: float) -> float:
        if not least_s <= time_s <= most_s:
            raise ValueError(f'{time_s:g} s is not within {least_s:g} to {most_s:g} s; give its unit, as in "70 ms"')
        return time_s

    return AfterValidator(check)


def format_hz(frequency_hz: float) -> str:
    """A frequency in the unit that people would use."""
    for unit, power in reversed(FREQUENCY.units.items()):
        if abs(frequency_hz) >= 10**power:
            return f"{frequency_hz / 10**power:.7g} {unit}"
    return f"{frequency_hz:g} Hz"


def amplitude_of(decibels: float) -> float:
    """The amplitude ratio of a level in dB; for dBm, the amplitude in square-root milliwatts."""
    return math.pow(10, decibels / 20)
