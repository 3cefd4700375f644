"""Loss against frequency, of a path or of one attenuator section."""

import itertools
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta

from labctl.domain.quantities import format_hz
from labctl.domain.records import Record

PATHS = ("interference", "echo")


def rising_losses(rows: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Rows of frequency and loss, in order. Raises ValueError."""
    rows = sorted(rows)
    for (frequency_hz, _), (next_hz, _) in itertools.pairwise(rows):
        if frequency_hz == next_hz:
            raise ValueError(f"{format_hz(frequency_hz)} is listed twice")
    if bare := [frequency_hz for frequency_hz, _ in rows if 0 < frequency_hz < 1e3]:
        raise ValueError(f'{format_hz(bare[0])} is no radio frequency; give its unit, as in "8.5 GHz"')
    if any(loss_db < 0 for _, loss_db in rows):
        raise ValueError("a loss is a positive number of dB; if these are S21 values, change their sign")
    return rows


def not_to_come(day: date) -> date:
    """It would never expire. A day's grace allows for time zones. Raises ValueError."""
    if (day - datetime.now(UTC).date()).days > 1:
        raise ValueError(f"{day} is in the future")
    return day


class LossTable(Record):
    name: str  # a path, or a section
    rows: list[tuple[float, float]]  # Hz and dB
    method: str
    measured_at: datetime | None
    serials: dict[str, str] = {}  # noqa: RUF012  # by role, of the instruments whose errors it includes
    first_used_at: datetime | None = None  # an undated table ages from its first run on real instruments
    expires_at: datetime | None = None  # None until it has begun to age
    expired: bool = False

    @property
    def ages_from(self) -> datetime | None:
        return self.measured_at or self.first_used_at


def describe_expired(tables: Sequence[LossTable], calibration_days: float) -> str:
    """Of tables that have all expired, by the dates of the oldest."""
    since, is_dated = min((table.ages_from, bool(table.measured_at)) for table in tables if table.ages_from)
    age = "dates from" if is_dated else "has no date, was first used on"
    return (
        f"the calibration of {', '.join(table.name for table in tables)} {age} {since:%F}, "
        f"and expired on {since + timedelta(days=calibration_days):%F} "
        f"by the bench's limits.calibration_days of {calibration_days:g}"
    )
