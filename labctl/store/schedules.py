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

_FIELDS = [schedules.c[name] for name in Schedule.model_fields]
_UNFINISHED = (Status.QUEUED, Status.RUNNING, Status.PAUSED)


class Schedules:
    def __init__(self, engine: Engine, run_queue: Runs) -> None:
        self._engine, self._runs = engine, run_queue

    def add(self, **values: Any) -> Schedule:
        with self._engine.begin() as connection:
            return Schedule(**connection.execute(insert(schedules).values(values).returning(*_FIELDS)).mappings().one())

    def all(self) -> list[Schedule]:
        return self._where()

    def get(self, schedule_id: int) -> Schedule:
        if 0 < schedule_id <= MAX_ID and (found := self._where(schedules.c.id == schedule_id)):
            return found[0]
        raise NotFoundError(f"there is no schedule {schedule_id}")

    def due(self, bench: str, time: datetime) -> list[Schedule]:
        return self._where(schedules.c.bench == bench, schedules.c.enabled, schedules.c.next_at <= time)

    def change(self, schedule_id: int, **values: Any) -> Schedule:
        with self._engine.begin() as connection:
            connection.execute(update(schedules).where(schedules.c.id == schedule_id).values(values))
        return self.get(schedule_id)

    def delete(self, schedule_id: int) -> None:
        deleted = delete(schedules).where(schedules.c.id == self.get(schedule_id).id)
        with self._engine.begin() as connection:
            connection.execute(deleted)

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
