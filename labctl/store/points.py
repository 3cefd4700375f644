"""Points and their scores. The artefact is on disk before the row that names it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, and_, bindparam, delete, func, insert, select, update

from labctl.domain.errors import NotFoundError
from labctl.domain.states import Outcome
from labctl.store.tables import now, points, runs, scores

_PAGE = 2000
_INDEX = points.c["index"]
_ADD_POINT, _ADD_SCORE = insert(points), insert(scores)
_COUNT = update(runs).where(runs.c.id == bindparam("run"))
_COUNT = _COUNT.values(points_done=runs.c.points_done + bindparam("more"), crashes=0)


@dataclass(frozen=True)
class Score:
    profile: str
    metrics: dict[str, float]
    value: float


@dataclass(frozen=True)
class NewPoint:
    index: int
    setting: dict[str, Any]
    outcome: Outcome
    commanded: dict[str, Any] = field(default_factory=dict)  # what the instruments were told
    observed: dict[str, Any] = field(default_factory=dict)  # what they read back, and what the image showed
    tag: int | None = None
    reference_id: int | None = None
    artefact: str | None = None
    note: str = ""


@dataclass(frozen=True)
class StoredPoint:
    id: int
    index: int
    setting: dict[str, Any]
    commanded: dict[str, Any]
    observed: dict[str, Any]
    outcome: Outcome
    artefact: str | None
    captured_at: datetime
    note: str
    score: Score | None


_STORED_FIELDS = [stored.name for stored in fields(StoredPoint) if stored.name != "score"]


class Points:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def commit(self, run_id: int, point: NewPoint, score: Score | None, *, again: bool = False) -> None:
        """The point, its score and the run's count, in one durable transaction. `again` replaces a bench fault."""
        row = vars(point) | {"run_id": run_id, "captured_at": now()}
        with self._engine.begin() as connection:
            if again:  # in place, since a model may name it
                faulted = update(points).where(_at(run_id, point.index), points.c.outcome == Outcome.BENCH_FAULT)
                point_id = connection.execute(faulted.values(row).returning(points.c.id)).scalar_one()
            else:
                point_id = connection.execute(_ADD_POINT, row).inserted_primary_key[0]  # type: ignore[index]
            if score:
                connection.execute(_ADD_SCORE, vars(score) | {"point_id": point_id})
                connection.execute(_COUNT, {"run": run_id, "more": 1})

    def void_after(self, run_id: int, reference_id: int, note: str) -> int:
        """Turn the points that followed this reference into bench faults, and count them. Their images are kept."""
        with_qf = points.c.outcome.in_([Outcome.SCORED, Outcome.NO_IMAGE])
        doubted = points.c.run_id == run_id, points.c.reference_id == reference_id, with_qf
        with self._engine.begin() as connection:
            connection.execute(delete(scores).where(scores.c.point_id.in_(select(points.c.id).where(*doubted))))
            voided = update(points).where(*doubted).values(outcome=Outcome.BENCH_FAULT, note=_noted(note))
            count = connection.execute(voided).rowcount
            connection.execute(_COUNT, {"run": run_id, "more": -count})
        return count

    def annotate(self, run_id: int, index: int, note: str) -> None:
        """Adds to the point's note."""
        with self._engine.begin() as connection:
            if not connection.execute(update(points).where(_at(run_id, index)).values(note=_noted(note))).rowcount:
                raise NotFoundError(f"run {run_id} has no point {index}")

    def outcomes(self, run_id: int) -> dict[int, Outcome]:
        with self._engine.connect() as connection:
            rows = connection.execute(select(_INDEX, points.c.outcome).where(points.c.run_id == run_id))
            return {index: Outcome(outcome) for index, outcome in rows}

    def get(self, run_id: int, index: int, profile: str) -> StoredPoint:
        with self._engine.connect() as connection:
            found = _read(connection, profile, _at(run_id, index))
        if not found:
            raise NotFoundError(f"run {run_id} has no point {index}")
        return found[0]

    def stored(self, run_id: int, profile: str, first: int = 0) -> Iterator[StoredPoint]:
        """The points from index `first` on, read a page at a time."""
        while True:
            with self._engine.connect() as connection:
                page = _read(connection, profile, and_(points.c.run_id == run_id, points.c["index"] >= first))
            yield from page
            if len(page) < _PAGE:
                return
            first = page[-1].index + 1

    def scored(self, run_id: int, profile: str) -> Iterator[tuple[StoredPoint, Score]]:
        """Those with a Qf, which include those that gave no image."""
        return ((point, point.score) for point in self.stored(run_id, profile) if point.score)


def _at(run_id: int, index: int) -> ColumnElement[bool]:
    return and_(points.c.run_id == run_id, points.c["index"] == index)


def _noted(note: str) -> ColumnElement[str]:
    return func.ltrim(points.c.note + f"; {note}", "; ")


def _read(connection: Connection, profile: str, condition: ColumnElement[bool]) -> list[StoredPoint]:
    columns = [points.c[name] for name in _STORED_FIELDS]
    with_score = points.outerjoin(scores, and_(scores.c.point_id == points.c.id, scores.c.profile == profile))
    wanted = select(*columns, scores.c.metrics, scores.c.value).select_from(with_score).where(condition)
    found = []
    for *values, metrics, value in connection.execute(wanted.order_by(_INDEX).limit(_PAGE)):
        row: dict[str, Any] = dict(zip(_STORED_FIELDS, values, strict=True))
        row["outcome"] = Outcome(row["outcome"])
        found.append(StoredPoint(**row, score=None if value is None else Score(profile, metrics, value)))
    return found
