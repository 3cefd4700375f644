"""A table as a queue: what runs and trainings have in common."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Engine,
    RowMapping,
    Table,
    and_,
    false,
    func,
    insert,
    or_,
    select,
    update,
)

from labctl.domain.errors import NotFoundError
from labctl.domain.requests import MAX_ID
from labctl.domain.states import MOVES, Status
from labctl.store.events import log_event
from labctl.store.tables import now


class Jobs:
    def __init__(self, engine: Engine, table: Table, noun: str) -> None:
        self._engine, self._table, self._noun = engine, table, noun
        self._order = [table.c.priority.desc(), table.c.id] if "priority" in table.c else [table.c.id]

    def move(self, job_id: int, status: Status, *conditions: ColumnElement[bool], **values: Any) -> bool:
        """Make the move if it is allowed from the job's present state, and say whether it was."""
        with self._engine.begin() as connection:
            return self._move(connection, job_id, status, *conditions, **values)

    def end(self, job_id: int, owner: str, status: Status, message: str, **values: Any) -> bool:
        """End a job, unless it has ended already or has passed to another owner."""
        return self.move(job_id, status, self._table.c.owner == owner, message=message, **values)

    def end_waiting(self, job_id: int, status: Status) -> bool:
        """For a job that is queued, or is waiting to be resumed."""
        return self.move(job_id, status, self._table.c.status != Status.RUNNING, message=status)

    def counts(self) -> dict[Status, int]:
        with self._engine.connect() as connection:
            rows = connection.execute(select(self._table.c.status, func.count()).group_by(self._table.c.status))
            return dict.fromkeys(Status, 0) | {Status(status): count for status, count in rows}

    def owner(self, job_id: int) -> str | None:
        owner: str | None = self._row(job_id, "owner")["owner"]
        return owner

    def claim(self, owner: str, shared: bool, *conditions: ColumnElement[bool]) -> int | None:
        """Start the first job within `conditions` that is queued for `owner`, or, if `shared`, for anyone."""
        job = self._table.c
        unowned = job.owner.is_(None) if shared else false()
        available = and_(job.status == Status.QUEUED, or_(job.owner == owner, unowned), *conditions)
        with self._engine.connect() as connection:
            job_id: int | None = connection.scalar(select(job.id).where(available).order_by(*self._order).limit(1))
        return job_id if job_id and self.move(job_id, Status.RUNNING, available, owner=owner) else None

    def end_abandoned(self, owner: str, **columns: str) -> None:
        """Interrupts the owner's running jobs with these values. For an owner that knows that it is doing none."""
        job = self._table.c
        wanted = select(job.id).where(job.status == Status.RUNNING, job.owner == owner).filter_by(**columns)
        with self._engine.connect() as connection:
            abandoned = list(connection.scalars(wanted))
        for job_id in abandoned:
            self.end(job_id, owner, Status.INTERRUPTED, f"the database was not available during this {self._noun}")

    def interrupt_orphans(self, alive: Callable[[str], bool], message_if_running: str) -> None:
        job = self._table.c
        active = job.status.in_([Status.QUEUED, Status.RUNNING])
        with self._engine.connect() as connection:
            rows = connection.execute(select(job.id, job.owner, job.status).where(active, job.owner.is_not(None))).all()
        for job_id, owner, status in rows:
            if not alive(owner):
                message = message_if_running if status == Status.RUNNING else "labctl ended before this began"
                self.end(job_id, owner, Status.INTERRUPTED, message)

    def _add(self, connection: Connection, **values: Any) -> int:
        added = insert(self._table).values(status=Status.QUEUED, **values).returning(self._table.c.id)
        job_id: int = connection.execute(added).scalar_one()
        log_event(connection, self._noun, job_id, Status.QUEUED, "")
        return job_id

    def _move(
        self, connection: Connection, job_id: int, status: Status, *conditions: ColumnElement[bool], **values: Any
    ) -> bool:
        job = self._table.c
        sources = [source for source, targets in MOVES.items() if status in targets]
        values = {"status": status, "message": "", "ended_at": None if status.active else now()} | values
        if status == Status.RUNNING:
            values["started_at"] = func.coalesce(job.started_at, now().replace(tzinfo=None))
        moved = update(self._table).where(job.id == job_id, job.status.in_(sources), *conditions).values(values)
        if not connection.execute(moved).rowcount:
            return False
        log_event(connection, self._noun, job_id, status, values["message"])
        return True

    def _set(self, job_id: int, **values: Any) -> None:
        with self._engine.begin() as connection:
            connection.execute(update(self._table).where(self._table.c.id == job_id).values(values))

    def _row(self, job_id: int, *names: str) -> RowMapping:
        wanted = select(*(self._table.c[name] for name in names)).where(self._table.c.id == job_id)
        with self._engine.connect() as connection:
            row = connection.execute(wanted).mappings().first() if 0 < job_id <= MAX_ID else None
        if row is None:
            raise NotFoundError(f"there is no {self._noun} {job_id}")
        return row
