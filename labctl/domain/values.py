"""A swept value: one quantity, a list, or a range with both ends included."""

import re
from decimal import Decimal

from pydantic import BeforeValidator

from labctl.domain.documents import Document
from labctl.domain.quantities import Dimension

MAX_POINTS = 200_000


class Range(Document):
    """Both ends are included."""

    start: float | str
    stop: float | str
    step: float | str


def swept(dimension: Dimension) -> BeforeValidator:
    def expand(value: object) -> list[float]:
        if isinstance(value, str) and re.fullmatch(r"[^,]*\d,\d[^,]*", value):
            raise ValueError(f"the comma in {value!r} is ambiguous; write a list in brackets, or a decimal point")
        parts = value if isinstance(value, list | tuple) else [value]
        values: list[float] = []
        for part in parts:
            values += _range(part, dimension) if isinstance(part, dict) else [dimension.parse(part)]
            if len(values) > MAX_POINTS:
                raise ValueError(f"has more than the limit of {MAX_POINTS:,} values")
        if not values:
            raise ValueError("the list is empty")
        return values

    one = dimension.as_typed
    return BeforeValidator(expand, json_schema_input_type=one | Range | list[one | Range])  # type: ignore[valid-type]


def count(value: object, dimension: Dimension) -> int:
    """How many values it would expand to, found without expanding it. One that is wrong counts as 1."""
    total = 0
    for part in value if isinstance(value, list | tuple) else [value]:
        try:
            total += _steps(part, dimension)[3] + 1 if isinstance(part, dict) else 1
        except ValueError:
            total += 1
    return max(total, 1)


def _range(fields: dict[str, object], dimension: Dimension) -> list[float]:
    start, stop, step, steps = _steps(fields, dimension)
    return [float(start + k * step.copy_sign(stop - start)) for k in range(steps)] + [float(stop)]


def _steps(fields: dict[str, object], dimension: Dimension) -> tuple[Decimal, Decimal, Decimal, int]:
    if fields.keys() != Range.model_fields.keys():
        raise ValueError(f"a range has start, stop and step; this has {', '.join(fields) or 'nothing'}")
    # Decimal arithmetic, so that 0.1 + 0.2 is the same setting as 0.3.
    start, stop, step = (Decimal(repr(dimension.parse(fields[name]))) for name in Range.model_fields)
    if not step or (step < 0 and start < stop):
        raise ValueError(f"a step of {fields['step']} never gets from {fields['start']} to {fields['stop']}")
    steps = abs((stop - start) / step)
    if steps >= MAX_POINTS:
        raise ValueError(
            f"a step of {fields['step']} gives more than the limit of {MAX_POINTS:,} values; check its unit"
        )
    if abs(steps - round(steps)) > Decimal("1e-6"):
        raise ValueError(
            f"a step of {fields['step']} does not land on the stop of {fields['stop']}; both ends are included"
        )
    return start, stop, step, round(steps)
