"""Schedules, and the one transaction in which one fires."""

from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, delete, insert, select, update

from labctl.domain.errors import NotFoundError
from labctl.domain.records import Schedule
from labctl.domain.requests import MAX_ID
from labctl.domain.states import Status
from labctl.store.events import log_event
from labctl.store.runs import NewRun, Runs
from labctl.store.tables import runs, schedules

_FIELDS = [schedules.c[name] for name in Schedule.model_fields if name in schedules.c]
_UNFINISHED = (Status.QUEUED, Status.RUNNING, Status.PAUSED)


class Schedules:
    def __init__(self, engine: Engine, run_queue: Runs) -> None:
        self._engine, self._runs = engine, run_queue

    def add(self, **values: Any) -> Schedule:
        """One that is the same in every way is not added twice, so a request can be retried."""
        with self._engine.begin() as connection:
            alike = connection.execute(select(schedules).where(schedules.c.name == values["name"], schedules.c.enabled))
            schedule_id = next(
                (row["id"] for row in alike.mappings().all() if values == {k: row[k] for k in values}), None
            )
            if schedule_id is None:
                schedule_id = connection.execute(
                    insert(schedules).values(values).returning(schedules.c.id)
                ).scalar_one()
                log_event(connection, "schedule", schedule_id, "added", "")
        return self.get(schedule_id)

    def all(self) -> list[Schedule]:
        return self._where()

    def get(self, schedule_id: int) -> Schedule:
        if 0 < schedule_id <= MAX_ID and (found := self._where(schedules.c.id == schedule_id)):
            return found[0]
        raise NotFoundError(f"there is no schedule {schedule_id}")

    def enabled(self, bench: str) -> list[Schedule]:
        return self._where(schedules.c.bench == bench, schedules.c.enabled)

    def bring_forward(self, schedule: Schedule, next_at: datetime) -> None:
        """After the clock has been set back. A schedule that has changed meanwhile is left alone."""
        unchanged = schedules.c.id == schedule.id, schedules.c.next_at == schedule.next_at
        why = f"the clock has gone back, so it next fires at {next_at:%F %R} UTC"
        with self._engine.begin() as connection:
            if connection.execute(update(schedules).where(*unchanged).values(next_at=next_at)).rowcount:
                log_event(connection, "schedule", schedule.id, "rescheduled", why)

    def change(self, schedule_id: int, *, enabled: bool, why: str = "", **values: Any) -> Schedule:
        with self._engine.begin() as connection:
            connection.execute(update(schedules).where(schedules.c.id == schedule_id).values(enabled=enabled, **values))
            log_event(connection, "schedule", schedule_id, "enabled" if enabled else "disabled", why)
        return self.get(schedule_id)

    def delete(self, schedule_id: int) -> None:
        deleted = delete(schedules).where(schedules.c.id == self.get(schedule_id).id)
        with self._engine.begin() as connection:
            connection.execute(deleted)
            log_event(connection, "schedule", schedule_id, "removed", "")

    def fire(self, schedule: Schedule, due_at: datetime | None, missed: str | None, next_at: datetime | None) -> None:
        """Move the schedule on and queue its run together, so that no kill or rival can lose or double one."""
        unchanged = schedules.c.id == schedule.id, schedules.c.enabled, schedules.c.next_at == schedule.next_at
        with self._engine.begin() as connection:
            moved = update(schedules).where(*unchanged).values(next_at=next_at).returning(schedules)
            if (row := connection.execute(moved).first()) is None:
                return
            outcomes = [("missed", missed)] if missed else []
            outcomes += [self._queue_run(connection, row)] if due_at else []
            for kind, message in outcomes:
                log_event(connection, "schedule", schedule.id, kind, message)
            last = {"last_at": due_at or schedule.next_at, "last_outcome": ": ".join(outcomes[-1])}
            connection.execute(update(schedules).where(schedules.c.id == schedule.id).values(last))

    def _queue_run(self, connection: Connection, row: Any) -> tuple[str, str]:
        earlier = select(runs.c.id, runs.c.status).where(runs.c.schedule == row.id, runs.c.status.in_(_UNFINISHED))
        if overlapping := connection.execute(earlier).first():
            return "skipped", f"its run {overlapping.id} is still {overlapping.status}"
        run = NewRun(
            row.campaign,
            row.inputs,
            row.points,
            row.bench,
            operator=row.operator,
            priority=row.priority,
            scheduled=True,
            schedule=row.id,
        )
        return "fired", f"run {self._runs.add_within(connection, run)}"

    def _where(self, *conditions: ColumnElement[bool]) -> list[Schedule]:
        with self._engine.connect() as connection:
            rows = connection.execute(select(*_FIELDS).where(*conditions).order_by(schedules.c.id))
            return [Schedule(**row) for row in rows.mappings()]
