"""Runs, from queued to ended."""

from typing import Any

from sqlalchemy import Engine, select, update

from labctl.domain.records import Run, RunDetail
from labctl.domain.requests import TrainingRequest
from labctl.domain.states import Origin, Status
from labctl.store.jobs import Jobs
from labctl.store.tables import runs
from labctl.store.trainings import Trainings


class Runs(Jobs):
    def __init__(self, engine: Engine, trainings: Trainings) -> None:
        super().__init__(engine, runs, "run")
        self._trainings = trainings

    def add(
        self, campaign: dict[str, Any], inputs: dict[str, str], points_total: int, bench: str, owner: str | None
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
            )

    def claim_for_bench(self, owner: str, bench: str, shared: bool) -> int | None:
        return self.claim(owner, shared, runs.c.bench == bench)

    def requeue(self, run_id: int, bench: str, owner: str | None) -> bool:
        return self.move(run_id, Status.QUEUED, bench=bench, owner=owner)

    def get(self, run_id: int) -> Run:
        return Run(**self._row(run_id, *Run.model_fields))

    def detail(self, run_id: int) -> RunDetail:
        return RunDetail(**self._row(run_id, *RunDetail.model_fields))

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

    def finish(self, run_id: int, owner: str, retrain: bool, training_owner: str | None) -> None:
        """The retraining is queued in the same transaction, so a finished run never lacks it."""
        request = TrainingRequest(runs=self.like(run_id)) if retrain else None
        with self._engine.begin() as connection:
            if self._move(connection, run_id, Status.FINISHED, runs.c.owner == owner) and request:
                training = self._trainings.add_within(connection, request, training_owner)
                connection.execute(update(runs).where(runs.c.id == run_id).values(training=training))
