"""Runs, from queued to ended."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from sqlalchemy import Connection, Engine, func, select, true, update
from sqlalchemy.exc import IntegrityError

from labctl.domain.errors import ConflictError
from labctl.domain.records import NO_BENCH, Run, RunDetail, Timing
from labctl.domain.requests import MAX_ID, RunChange, TrainingRequest
from labctl.domain.states import Origin, Outcome, Status
from labctl.store.jobs import Jobs
from labctl.store.tables import UNSCORED, events, points, runs
from labctl.store.trainings import Trainings

_MAX_CRASHES = 3
_RUN = [runs.c[name] for name in Run.model_fields]
_ALL_BUT_OUTCOMES = [name for name in RunDetail.model_fields if name != "outcomes"]


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def context_of(pooled_by: object) -> str:
    """Equal for runs whose scores can be pooled."""
    return digest_of(pooled_by)[:16]


@dataclass(frozen=True)
class NewRun:
    campaign: dict[str, Any]
    inputs: dict[str, str]
    points_total: int
    bench: str
    owner: str | None = None
    operator: str = ""
    priority: int = 0
    manual: bool = False
    scheduled: bool = False
    schedule: int | None = None
    origin: Origin | None = None
    submission: str | None = None
    request_digest: str | None = None
    scoring_profile: str = "default"

    @classmethod
    def imported(
        cls, fields: dict[str, Any], inputs: dict[str, str], points: int, identity: object, profile: str = "default"
    ) -> Self:
        """Imports of one `identity` are one run, so nothing is doubled."""
        submission = digest_of(identity)
        return cls(
            fields, inputs, points, NO_BENCH, origin=Origin.IMPORTED, submission=submission, scoring_profile=profile
        )


class Runs(Jobs):
    def __init__(self, engine: Engine, trainings: Trainings) -> None:
        super().__init__(engine, runs, "run")
        self._trainings = trainings

    def add(self, run: NewRun) -> int:
        """A retry of a submission gives the run that the first try made."""
        try:
            with self._engine.begin() as connection:
                return self.add_within(connection, run)
        except IntegrityError:
            if run.submission and (run_id := self.submitted(run.submission, run.request_digest)):
                return run_id
            raise

    def add_within(self, connection: Connection, run: NewRun) -> int:
        return self._add(connection, kind=run.campaign["kind"], name=run.campaign["name"], **vars(run))

    def submitted(self, submission: str, request_digest: str | None) -> int | None:
        with self._engine.connect() as connection:
            row = connection.execute(select(runs.c.id, runs.c.request_digest).where(runs.c.submission == submission))
            run_id, digest = row.first() or (None, request_digest)
        if digest != request_digest:
            raise ConflictError(f"Idempotency-Key: it has been used for run {run_id}, which is another request")
        return run_id

    def claim_for_bench(self, owner: str, bench: str, shared: bool, *, scheduled_too: bool = True) -> int | None:
        return self.claim(owner, shared, runs.c.bench == bench, true() if scheduled_too else ~runs.c.scheduled)

    def change(self, run_id: int, change: RunChange) -> Run:
        if values := change.model_dump(exclude_none=True):
            self._set(self.get(run_id).id, **values)
        return self.get(run_id)

    def requeue(self, run_id: int, bench: str, owner: str | None) -> bool:
        """By an operator, so it is no longer unattended."""
        return self.move(run_id, Status.QUEUED, bench=bench, owner=owner, scheduled=False, crashes=0, verdict=None)

    def requeue_after_crash(self, bench: str, stopped_at: datetime | None = None) -> None:
        """Resume the bench's last run if it was interrupted, unless it only ever crashes or a stop has come since."""
        if self.first_with(bench, Status.INTERRUPTED) is None:
            return
        last = select(runs.c.id).where(runs.c.bench == bench, runs.c.started_at.is_not(None))
        with self._engine.connect() as connection:
            run_id = connection.scalar(last.order_by(runs.c.ended_at.desc().nulls_first()).limit(1))
            its_starts = events.c.subject == "run", events.c.subject_id == run_id, events.c.kind == Status.RUNNING
            started_at = connection.scalar(select(events.c.at).where(*its_starts).order_by(events.c.id.desc()).limit(1))
        if run_id and not (stopped_at and started_at and stopped_at > started_at):
            resumable = runs.c.status == Status.INTERRUPTED, ~runs.c.manual, runs.c.crashes < _MAX_CRASHES
            self.move(run_id, Status.QUEUED, *resumable, owner=None, verdict=None, crashes=runs.c.crashes + 1)

    def first_with(self, bench: str, *statuses: Status, scheduled_too: bool = True) -> int | None:
        with self._engine.connect() as connection:
            wanted = select(func.min(runs.c.id)).where(runs.c.bench == bench, runs.c.status.in_(statuses))
            run_id: int | None = connection.scalar(wanted.where(true() if scheduled_too else ~runs.c.scheduled))
        return run_id

    def recent(self, bench: str, count: int) -> list[RunDetail]:
        """The latest SAR sweeps on this bench that have more than one point, latest first."""
        wanted = select(runs.c.id).where(runs.c.bench == bench, runs.c.points_done > 1, ~runs.c.manual)
        wanted = wanted.where(runs.c.kind == "sar")
        with self._engine.connect() as connection:
            found = list(connection.scalars(wanted.order_by(runs.c.id.desc()).limit(count)))
        return list(map(self.detail, found))

    def warn(self, run_id: int, warning: str) -> None:
        if warning not in (warnings := self._row(run_id, "warnings")["warnings"]):
            self._set(run_id, warnings=[*warnings, warning])

    def set_timings(self, run_id: int, timings: Sequence[Timing]) -> None:
        self._set(run_id, timings=[timing.model_dump() for timing in timings])

    def set_total(self, run_id: int, points_total: int) -> None:
        self._set(run_id, points_total=points_total)

    def get(self, run_id: int, kind: str | None = None) -> Run:
        """With a `kind`, a run of another is refused."""
        run = Run(**self._row(run_id, *Run.model_fields))
        if kind and run.kind != kind:
            raise ConflictError(f"this is for {kind.upper()} runs, and run {run_id} is {run.kind.upper()}")
        return run

    def detail(self, run_id: int) -> RunDetail:
        row = self._row(run_id, *_ALL_BUT_OUTCOMES)
        counted = select(points.c.outcome, func.count()).where(points.c.run_id == run_id, UNSCORED)
        counted = counted.group_by(points.c.outcome)
        with self._engine.connect() as connection:
            outcomes = dict.fromkeys(Outcome, 0) | {Outcome(name): n for name, n in connection.execute(counted)}
        outcomes[Outcome.SCORED] = max(0, row["points_done"] - outcomes[Outcome.NO_IMAGE])
        outcomes[Outcome.NOT_TESTED] += max(0, row["points_total"] - sum(outcomes.values()))
        return RunDetail(**row, outcomes=outcomes)

    def page(self, before: int = MAX_ID, limit: int = 1000, statuses: Sequence[Status] = ()) -> list[Run]:
        """Latest first."""
        wanted = select(*_RUN).where(runs.c.id < before, runs.c.status.in_(statuses) if statuses else true())
        with self._engine.connect() as connection:
            rows = connection.execute(wanted.order_by(runs.c.id.desc()).limit(limit))
            return [Run(**row) for row in rows.mappings()]

    def queue(self) -> list[Run]:
        """Running, then paused, then queued in the order in which they will start."""
        statuses = [Status.RUNNING, Status.PAUSED, Status.QUEUED]
        found = self.page(statuses=statuses)
        return sorted(found, key=lambda run: (statuses.index(run.status), -run.priority, run.id))

    def points_done(self) -> int:
        with self._engine.connect() as connection:
            return connection.scalar(select(func.sum(runs.c.points_done))) or 0

    def like(self, run_id: int | None, kind: str = "sar") -> list[int]:
        """The runs with points whose scores can be pooled with this run's, or with the latest's of this kind."""
        with_points = select(runs.c.id).where(runs.c.points_done > 0, ~runs.c.excluded).order_by(runs.c.id)
        with self._engine.connect() as connection:
            run_id = run_id or max(connection.scalars(with_points.where(runs.c.kind == kind)), default=None)
            context = connection.scalar(select(runs.c.context).where(runs.c.id == run_id))
            return list(connection.scalars(with_points.where(runs.c.context == context)))

    def describe(self, run_id: int, origin: Origin, context: str, provenance: dict[str, Any]) -> None:
        self._set(run_id, origin=origin, context=context, provenance=provenance)

    def finish(self, run_id: int, owner: str, retrain: bool, training_owner: str | None, **values: str | None) -> None:
        """The retraining is queued in the same transaction, so a finished run never lacks it."""
        request = TrainingRequest(runs=self.like(run_id)) if retrain else None
        with self._engine.begin() as connection:
            if self._move(connection, run_id, Status.FINISHED, runs.c.owner == owner, **values) and request:
                training = self._trainings.add_within(connection, request, training_owner)
                connection.execute(update(runs).where(runs.c.id == run_id).values(training=training))
