"""Making and changing schedules."""

from datetime import datetime
from typing import Any

from labctl.campaigns.bench_host import BenchHost
from labctl.domain.errors import naming
from labctl.domain.records import Schedule
from labctl.domain.requests import ScheduleRequest
from labctl.domain.timetable import firings, instant, zone_named
from labctl.operations.submission import prepare
from labctl.store.store import Store
from labctl.store.tables import now


def add_schedule(store: Store, host: BenchHost, request: ScheduleRequest, operator: str) -> Schedule:
    """It keeps its own copy of the campaign and its files."""
    next_at = _first_firing(request)
    campaign, inputs = prepare(store, host.file, host.address, request)
    return store.schedules.add(
        **request.model_dump(include={"cron", "timezone", "grace_s", "priority"}),
        name=request.name or campaign.name,
        bench=host.address,
        campaign=campaign.model_dump(mode="json"),
        inputs=inputs,
        points=campaign.points,
        operator=operator,
        next_at=next_at,
    )


def set_enabled(store: Store, schedule_id: int, enabled: bool, operator: str, bench: str | None) -> Schedule:
    """Whoever enables it takes it over, for this bench. Firings that it could not make meanwhile are not made up."""
    schedule = store.schedules.get(schedule_id)
    if not enabled:
        return store.schedules.change(schedule_id, enabled=False)
    values: dict[str, Any] = {"operator": operator, "bench": bench or schedule.bench}
    dormant = not schedule.enabled or values["bench"] != schedule.bench
    if dormant and schedule.next_at and schedule.next_at <= now():
        values["next_at"] = next(firings(schedule.cron, schedule.timezone, now()), None) if schedule.cron else None
    return store.schedules.change(schedule_id, enabled=True, **values)


def _first_firing(request: ScheduleRequest) -> datetime:
    with naming("timezone", ValueError):
        zone_named(request.timezone)
    if request.at and not request.cron:
        with naming("at", ValueError):
            if (time := instant(request.at, request.timezone)) <= now():
                raise ValueError(f"{request.at:%F %R} has passed")
            return time
    with naming("cron", ValueError):
        if request.at or not request.cron:
            raise ValueError("give either it or at")
        if (first := next(firings(request.cron, request.timezone, now()), None)) is None:
            raise ValueError(f"{request.cron!r} never fires")
        return first
