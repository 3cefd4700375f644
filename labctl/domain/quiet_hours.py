"""The times of the week at which no scheduled run may start."""

import re
from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from labctl.domain.documents import Document
from labctl.domain.timetable import zone_named

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY, _WEEK = 24 * 60, 7 * 24 * 60
_CLOCK = r"([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)"
_PERIOD = re.compile(rf"([a-z, -]*?) *{_CLOCK} *- *{_CLOCK}")


def _day(word: str) -> int:
    if found := [number for number, name in enumerate(_DAYS) if len(word) >= 3 and name.startswith(word)]:
        return found[0]
    raise ValueError(f"{word!r} is not a day such as Mon")


def _spans(period: str) -> list[tuple[int, int]]:
    """The start, in minutes from Monday midnight, and the length of each. One that passes midnight runs on."""
    if not (match := _PERIOD.fullmatch(period.lower().replace("\N{EN DASH}", "-").strip())):
        raise ValueError(f'{period!r} is not a period such as "Mon-Fri 08:00-18:00" or "22:00-06:00"')
    start, stop = int(match[2]) * 60 + int(match[3]), int(match[4]) * 60 + int(match[5])
    days = []
    for part in (match[1] or "mon-sun").replace(" ", "").split(","):
        first, last = _day(part.partition("-")[0]), _day(part.rpartition("-")[2])
        days += [(first + k) % 7 for k in range((last - first) % 7 + 1)]
    return [(day * _DAY + start, (stop - start) % _DAY or _DAY) for day in days]


def _checked_period(period: str) -> str:
    _spans(period)
    return period


class QuietHours(Document):
    timezone: Annotated[str, AfterValidator(lambda name: zone_named(name).key)]
    periods: Annotated[
        list[Annotated[str, AfterValidator(_checked_period)]],
        BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    ]

    def include(self, time: datetime) -> bool:
        local = time.astimezone(zone_named(self.timezone))
        minute = local.weekday() * _DAY + local.hour * 60 + local.minute
        return any((minute - start) % _WEEK < length for period in self.periods for start, length in _spans(period))
