"""Fires the schedules that are due."""

from datetime import datetime, timedelta

from labctl.domain.records import Schedule
from labctl.domain.timetable import firings, zone_named
from labctl.store.store import Store


def fire_due(store: Store, bench: str, now: datetime) -> bool:
    """Says whether any was due."""
    due = store.schedules.due(bench, now)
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
