"""Runs, from queued to ended."""

from typing import Any

from sqlalchemy import Engine, func, select, update

from labctl.domain.records import Run, RunDetail
from labctl.domain.requests import TrainingRequest
from labctl.domain.states import Origin, Outcome, Status
from labctl.store.jobs import Jobs
from labctl.store.tables import points, runs
from labctl.store.trainings import Trainings

_MAX_CRASHES = 3
_ALL_BUT_OUTCOMES = [name for name in RunDetail.model_fields if name != "outcomes"]


class Runs(Jobs):
    def __init__(self, engine: Engine, trainings: Trainings) -> None:
        super().__init__(engine, runs, "run")
        self._trainings = trainings

    def add(
        self,
        campaign: dict[str, Any],
        inputs: dict[str, str],
        points_total: int,
        bench: str,
        owner: str | None,
        *,
        manual: bool = False,
        scheduled: bool = False,
    ) -> int:
        with self._engine.begin() as connection:
            return self._add(
                connection,
                kind=campaign["kind"],
                name=campaign["name"],
                campaign=campaign,
                inputs=inputs,
                points_total=points_total,
                bench=bench,
                owner=owner,
                manual=manual,
                scheduled=scheduled,
            )

    def claim_for_bench(self, owner: str, bench: str, shared: bool) -> int | None:
        return self.claim(owner, shared, runs.c.bench == bench)

    def requeue(self, run_id: int, bench: str, owner: str | None) -> bool:
        """By an operator, so it is no longer unattended."""
        return self.move(run_id, Status.QUEUED, bench=bench, owner=owner, scheduled=False, crashes=0)

    def requeue_after_crash(self, bench: str) -> None:
        """Resume the run that was last on the bench, if it was interrupted, unless it only ever crashes."""
        last = select(runs.c.id).where(runs.c.bench == bench, runs.c.started_at.is_not(None))
        with self._engine.connect() as connection:
            run_id = connection.scalar(last.order_by(runs.c.ended_at.desc()).limit(1))
        if run_id:
            resumable = runs.c.status == Status.INTERRUPTED, ~runs.c.manual, runs.c.crashes < _MAX_CRASHES
            self.move(run_id, Status.QUEUED, *resumable, owner=None, crashes=runs.c.crashes + 1)

    def first_with(self, bench: str, *statuses: Status) -> int | None:
        with self._engine.connect() as connection:
            wanted = select(func.min(runs.c.id)).where(runs.c.bench == bench, runs.c.status.in_(statuses))
            run_id: int | None = connection.scalar(wanted)
        return run_id

    def recent(self, bench: str, count: int) -> list[RunDetail]:
        """The latest sweeps on this bench that have more than one point, latest first."""
        wanted = select(runs.c.id).where(runs.c.bench == bench, runs.c.points_done > 1, ~runs.c.manual)
        with self._engine.connect() as connection:
            found = list(connection.scalars(wanted.order_by(runs.c.id.desc()).limit(count)))
        return list(map(self.detail, found))

    def warn(self, run_id: int, warning: str) -> None:
        if warning not in (warnings := self._row(run_id, "warnings")["warnings"]):
            self._set(run_id, warnings=[*warnings, warning])

    def set_total(self, run_id: int, points_total: int) -> None:
        self._set(run_id, points_total=points_total)

    def get(self, run_id: int) -> Run:
        return Run(**self._row(run_id, *Run.model_fields))

    def detail(self, run_id: int) -> RunDetail:
        row = self._row(run_id, *_ALL_BUT_OUTCOMES)
        counted = select(points.c.outcome, func.count()).where(points.c.run_id == run_id).group_by(points.c.outcome)
        with self._engine.connect() as connection:
            outcomes = dict.fromkeys(Outcome, 0) | {Outcome(name): n for name, n in connection.execute(counted)}
        outcomes[Outcome.NOT_TESTED] += max(0, row["points_total"] - sum(outcomes.values()))
        return RunDetail(**row, outcomes=outcomes)

    def all(self) -> list[Run]:
        with self._engine.connect() as connection:
            rows = connection.execute(select(*(runs.c[name] for name in Run.model_fields)).order_by(runs.c.id))
            return [Run(**row) for row in rows.mappings()]

    def like(self, run_id: int | None) -> list[int]:
        """The runs with points whose scores can be pooled with this run's, or with the latest's."""
        with_points = select(runs.c.id).where(runs.c.points_done > 0).order_by(runs.c.id)
        with self._engine.connect() as connection:
            run_id = run_id or max(connection.scalars(with_points), default=None)
            context = connection.scalar(select(runs.c.context).where(runs.c.id == run_id))
            return list(connection.scalars(with_points.where(runs.c.context == context)))

    def describe(self, run_id: int, origin: Origin, context: str, provenance: dict[str, Any]) -> None:
        self._set(run_id, origin=origin, context=context, provenance=provenance)

    def finish(self, run_id: int, owner: str, retrain: bool, training_owner: str | None, message: str = "") -> None:
        """The retraining is queued in the same transaction, so a finished run never lacks it."""
        request = TrainingRequest(runs=self.like(run_id)) if retrain else None
        with self._engine.begin() as connection:
            if self._move(connection, run_id, Status.FINISHED, runs.c.owner == owner, message=message) and request:
                training = self._trainings.add_within(connection, request, training_owner)
                connection.execute(update(runs).where(runs.c.id == run_id).values(training=training))
