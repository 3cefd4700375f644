"""The campaign file's [threshold] and [adaptive] tables."""

import itertools
import math
from bisect import bisect_left, bisect_right
from operator import attrgetter
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from labctl.campaigns.allowances import Allowances
from labctl.domain.documents import Document
from labctl.domain.interference import MAX_ISR_DB
from labctl.domain.quantities import RATIO, SHARE, Decibels, RadarHertz, format_hz
from labctl.domain.values import MAX_POINTS

_EVERYWHERE_HZ = (0.0, 1e12)
_FREQUENCY = attrgetter("frequency_hz")
_Count = Annotated[int, BeforeValidator(str)]  # as text, so that "400" is read and true is not
_Share = Annotated[float, SHARE.validator]


class Corner(Document):
    """Of a limit line."""

    frequency_hz: RadarHertz = Field(alias="frequency", ge=0)
    isr_db: Decibels = Field(ge=-MAX_ISR_DB, le=MAX_ISR_DB)


def _as_line(limit: object) -> object:
    if not isinstance(limit, float | int | str):
        return limit
    return [{"frequency": hz, "isr_db": RATIO.parse(limit)} for hz in _EVERYWHERE_HZ]


_Line = Annotated[tuple[Corner, ...], BeforeValidator(_as_line, json_schema_input_type=float | str | list[Corner])]


class ThresholdOptions(Allowances):
    qf: _Share = Field(gt=0, lt=1)
    resolution_db: Decibels = Field(1.0, alias="resolution", ge=0.05, le=20)
    max_step_db: Decibels = Field(10.0, alias="max_step", gt=0, le=2 * MAX_ISR_DB)
    limit: _Line = Field((), max_length=1000)
    margin_db: Decibels = Field(0.0, alias="margin", ge=0, le=MAX_ISR_DB)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.max_step_db < self.resolution_db:
            raise ValueError(f"max_step: {self.max_step_db:g} dB is less than the resolution; raise it")
        if self.margin_db and not self.limit:
            raise ValueError(f"margin: {self.margin_db:g} dB has no limit to stand on; give one, or remove it")
        if len(self.limit) == 1:
            raise ValueError('limit: a line needs two corners; for one ISR everywhere, write limit = "10 dB"')
        for low_hz, high_hz in itertools.pairwise(corner.frequency_hz for corner in self.limit):
            if high_hz < low_hz:
                raise ValueError(f"limit: {format_hz(high_hz)} follows {format_hz(low_hz)}; list the lowest first")
        return self

    def levels_db(self, listed_db: tuple[float, ...]) -> tuple[float, ...]:
        """From the lowest to the highest, a resolution apart."""
        low_db, high_db = min(listed_db), max(listed_db)
        steps = math.ceil(round((high_db - low_db) / self.resolution_db, 6))
        return (*(round(low_db + k * self.resolution_db, 9) + 0.0 for k in range(steps)), high_db)

    def limit_db(self, frequency_hz: float) -> float | None:
        """None beyond the line's ends. At a vertical step, the stricter side."""
        first, after = (find(self.limit, frequency_hz, key=_FREQUENCY) for find in (bisect_left, bisect_right))
        if first < after:
            return max(corner.isr_db for corner in self.limit[first:after])
        if not 0 < first < len(self.limit):
            return None
        a, b = self.limit[first - 1 : first + 1]
        return a.isr_db + (b.isr_db - a.isr_db) * (frequency_hz - a.frequency_hz) / (b.frequency_hz - a.frequency_hz)

    def required_db(self, limit_db: float) -> float:
        """What a threshold must reach. It is rounded as the levels are."""
        return round(limit_db + self.margin_db, 9)


class AdaptiveOptions(Document):
    budget: _Count | None = Field(None, ge=1, le=MAX_POINTS)  # by default, a quarter of the listed points
    accuracy: _Share | None = Field(None, gt=0, lt=1)
