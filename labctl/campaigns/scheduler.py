"""Fires the schedules that are due."""

from datetime import datetime, timedelta

from labctl.domain.records import Schedule
from labctl.domain.timetable import firings, zone_named
from labctl.store.store import Store

# A clock that steps back by less than this is being corrected, and must not repeat a firing.
_SMALL_STEP = timedelta(hours=1)


def fire_due(store: Store, bench: str, now: datetime) -> bool:
    """Says whether any was due."""
    schedules = store.schedules.enabled(bench)
    for schedule in schedules:
        if next_at := _next_after_clock_went_back(schedule, now):
            store.schedules.bring_forward(schedule, next_at)
    due = [schedule for schedule in schedules if schedule.next_at and schedule.next_at <= now]
    for schedule in due:
        assert schedule.next_at
        oldest = now - timedelta(seconds=schedule.grace_s)
        missed = None
        if schedule.next_at < oldest:
            local = schedule.next_at.astimezone(zone_named(schedule.timezone))
            missed = f"no daemon was running within {schedule.grace_s / 60:g} minutes of {local:%F %R %Z}"
        due_at, next_at = _latest_and_next(schedule, schedule.next_at, oldest, now)
        store.schedules.fire(schedule, due_at, missed, next_at)
    return bool(due)


def _next_after_clock_went_back(schedule: Schedule, now: datetime) -> datetime | None:
    """The true next firing of a schedule that a clock which was ahead has moved on too far. Otherwise None."""
    if not schedule.cron:
        wrongly_missed = schedule.last_outcome.startswith("missed") and schedule.last_at and schedule.last_at > now
        return schedule.last_at if wrongly_missed and not schedule.next_at else None
    latest_true = next(firings(schedule.cron, schedule.timezone, now + _SMALL_STEP), None)
    if latest_true and schedule.next_at and schedule.next_at > latest_true:
        return next(firings(schedule.cron, schedule.timezone, now))
    return None


def _latest_and_next(
    schedule: Schedule, first: datetime, oldest: datetime, now: datetime
) -> tuple[datetime | None, datetime | None]:
    """Of all the firings that are due and not too old, only the latest counts."""
    latest = first if first >= oldest else None
    for time in firings(schedule.cron, schedule.timezone, max(first, oldest)) if schedule.cron else ():
        if time > now:
            return latest, time
        latest = time
    return latest, None
