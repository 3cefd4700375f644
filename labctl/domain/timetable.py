"""When a schedule fires, in its own time zone."""

from collections.abc import Iterator
from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

_FIELDS = 5


def zone_named(name: str) -> ZoneInfo:
    """Raises ValueError."""
    try:
        return ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise ValueError(f"{name!r} is not a time zone such as Europe/Berlin") from None


def firings(cron: str, timezone: str, after: datetime) -> Iterator[datetime]:
    """In UTC. Raises ValueError.

    A fixed time that the clocks skip fires as they jump, and one that they repeat fires only the first time.
    """
    if len(cron.split()) != _FIELDS:
        raise ValueError(f"{cron!r} is not minute, hour, day, month and weekday, as in '0 22 * * mon-fri'")
    try:
        times = CronSim(cron, after.astimezone(zone_named(timezone)))
    except CronSimError as error:
        raise ValueError(f"{cron!r} cannot be read: {str(error).lower()}") from None
    return (time for time in (local.astimezone(UTC) for local in times) if time > after)


def instant(time: datetime, timezone: str) -> datetime:
    """In UTC. A time with no offset is read in the zone. Raises ValueError."""
    if not 2000 < time.year < 3000:
        raise ValueError(f"{time.year} is not a likely year")
    if time.tzinfo:
        return time.astimezone(UTC)
    earlier, later = (time.replace(tzinfo=zone_named(timezone), fold=fold).astimezone(UTC) for fold in (0, 1))
    if earlier != later:
        how = "comes twice" if earlier < later else "does not exist"
        raise ValueError(f"{time:%F %R} {how} in {timezone}, as the clocks change; choose another, or add its offset")
    return earlier
