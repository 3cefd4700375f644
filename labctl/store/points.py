"""Points, their scores and their references. The artefact is on disk before the row that names it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Engine, bindparam, insert, select, update

from labctl.domain.errors import NotFoundError
from labctl.domain.states import Outcome
from labctl.store.tables import points, reference_captures, runs, scores

_PAGE = 2000
_COUNT_POINT = update(runs).where(runs.c.id == bindparam("run")).values(points_done=runs.c.points_done + 1)


@dataclass(frozen=True)
class Reference:
    id: int
    artefact: str


@dataclass(frozen=True)
class Score:
    profile: str
    metrics: dict[str, float]
    value: float


@dataclass(frozen=True)
class NewPoint:
    index: int
    setting: dict[str, Any]
    commanded: dict[str, Any]  # what the instruments were told
    tag: int
    outcome: Outcome
    reference_id: int
    artefact: str


@dataclass(frozen=True)
class ScoredPoint:
    id: int
    index: int
    setting: dict[str, Any]
    commanded: dict[str, Any]
    outcome: Outcome
    captured_at: datetime
    score: Score


class Points:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def commit(self, run_id: int, point: NewPoint, score: Score) -> None:
        """The point, its score and the run's count, in one durable transaction."""
        with self._engine.begin() as connection:
            added = connection.execute(insert(points).returning(points.c.id), vars(point) | {"run_id": run_id})
            connection.execute(insert(scores), vars(score) | {"point_id": added.scalar_one()})
            connection.execute(_COUNT_POINT, {"run": run_id})

    def add_reference(self, run_id: int, tag: int, artefact: str) -> Reference:
        added = insert(reference_captures).values(run_id=run_id, tag=tag, artefact=artefact)
        with self._engine.begin() as connection:
            return Reference(connection.execute(added.returning(reference_captures.c.id)).scalar_one(), artefact)

    def first_reference(self, run_id: int) -> Reference | None:
        table = reference_captures.c
        wanted = select(table.id, table.artefact).where(table.run_id == run_id).order_by(table.id).limit(1)
        with self._engine.connect() as connection:
            row = connection.execute(wanted).first()
        return None if row is None else Reference(*row)

    def done(self, run_id: int) -> set[int]:
        with self._engine.connect() as connection:
            return set(connection.scalars(select(points.c["index"]).where(points.c.run_id == run_id)))

    def artefact(self, run_id: int, index: int) -> str:
        wanted = select(points.c.artefact).where(points.c.run_id == run_id, points.c["index"] == index)
        with self._engine.connect() as connection:
            artefact: str | None = connection.scalar(wanted)
        if artefact is None:
            raise NotFoundError(f"run {run_id} has no image for point {index}")
        return artefact

    def scored(self, run_id: int, profile: str, first: int = 0) -> Iterator[ScoredPoint]:
        """The points from index `first` on, read a page at a time."""
        index = points.c["index"]
        wanted = (
            select(
                points.c.id,
                index,
                points.c.setting,
                points.c.commanded,
                points.c.outcome,
                points.c.captured_at,
                scores.c.metrics,
                scores.c.value,
            )
            .join(scores)
            .where(points.c.run_id == run_id, scores.c.profile == profile)
            .order_by(index)
            .limit(_PAGE)
        )
        while True:
            with self._engine.connect() as connection:
                rows = connection.execute(wanted.where(index >= first)).all()
            for point_id, first, setting, commanded, outcome, at, metrics, value in rows:
                yield ScoredPoint(
                    point_id, first, setting, commanded, Outcome(outcome), at, Score(profile, metrics, value)
                )
            if len(rows) < _PAGE:
                return
            first += 1
