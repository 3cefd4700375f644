"""Points and their scores. The artefact is on disk before the row that names it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, Engine, and_, bindparam, delete, exists, func, insert, select, update

from labctl.domain.errors import NotFoundError
from labctl.domain.interference import Interference
from labctl.domain.requests import PointFilter
from labctl.domain.states import Outcome
from labctl.store.cache import ArrayCache
from labctl.store.columns import Columns, read_columns, within
from labctl.store.tables import NOTED, UNCONFIRMED, now, points, runs, scores

_PAGE = 2000
_ALL = PointFilter()
_INDEX = points.c["index"]
_ADD_POINT, _ADD_SCORE = insert(points), insert(scores)
_COUNT = update(runs).where(runs.c.id == bindparam("run"))
_COUNT = _COUNT.values(points_done=runs.c.points_done + bindparam("more"), crashes=0)
_COUNT = _COUNT.values(points_unconfirmed=runs.c.points_unconfirmed + bindparam("doubted"))
_REVISE = update(runs).where(runs.c.id == bindparam("run")).values(revision=runs.c.revision + 1)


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
    confirmed: bool
    score: Score | None

    @property
    def interference(self) -> Interference:
        return Interference(*(self.setting[name] for name in Interference.__dataclass_fields__))

    @property
    def qf(self) -> float | None:
        return self.score.value if self.score else None


_STORED_FIELDS = [stored.name for stored in fields(StoredPoint) if stored.name != "score"]


class Points:
    def __init__(self, engine: Engine, cache: ArrayCache) -> None:
        self._engine, self._cache = engine, cache

    def commit(self, run_id: int, point: NewPoint, score: Score | None, *, again: bool = False) -> None:
        """The point, its score and the run's count, in one durable transaction. `again` replaces a bench fault."""
        with self._engine.begin() as connection:
            _write(connection, run_id, point, score, again=again)

    def commit_all(self, run_id: int, scored: Sequence[tuple[NewPoint, Score | None]]) -> None:
        """All of a run's points, or none."""
        shared = {"run_id": run_id, "captured_at": now()}
        with self._engine.begin() as connection:
            connection.execute(_ADD_POINT, [vars(point) | shared for point, _ in scored])
            ids = dict(connection.execute(select(_INDEX, points.c.id).where(points.c.run_id == run_id)).all())
            if rows := [vars(score) | {"point_id": ids[point.index]} for point, score in scored if score]:
                connection.execute(_ADD_SCORE, rows)
            connection.execute(_COUNT, {"run": run_id, "more": len(rows), "doubted": 0})

    def add_scores(self, run_id: int, by_point_id: dict[int, Score]) -> None:
        if by_point_id:
            with self._engine.begin() as connection:
                connection.execute(_ADD_SCORE, [vars(score) | {"point_id": k} for k, score in by_point_id.items()])
                connection.execute(_REVISE, {"run": run_id})

    def profiles(self, run_id: int) -> list[str]:
        """Those under which the run has scores. A rescoring covers every point, so the first one tells."""
        scored = select(points.c.id).where(points.c.run_id == run_id, exists().where(scores.c.point_id == points.c.id))
        first = scored.correlate(None).order_by(_INDEX).limit(1).scalar_subquery()
        wanted = select(scores.c.profile).where(scores.c.point_id == first)
        with self._engine.connect() as connection:
            return sorted(connection.scalars(wanted))

    def confirm(self, run_id: int) -> None:
        """From now on all of the run's points so far count."""
        with self._engine.begin() as connection:
            connection.execute(update(points).where(points.c.run_id == run_id, UNCONFIRMED).values(confirmed=True))
            connection.execute(update(runs).where(runs.c.id == run_id).values(points_unconfirmed=0))

    def unconfirmed(self, run_id: int) -> list[int]:
        """The indices of those that have a score and no evidence for it yet."""
        with self._engine.connect() as connection:
            return list(connection.scalars(select(_INDEX).where(points.c.run_id == run_id, UNCONFIRMED)))

    def confirmed_columns(self, run_id: int, profile: str | None = None) -> Columns:
        columns = self.columns(run_id, profile)  # first, so that a point which is added meanwhile is not among them
        doubted = self.unconfirmed(run_id)
        return columns[~np.isin(columns["index"], doubted)] if doubted else columns

    def void_after(self, run_id: int, reference_id: int, note: str) -> list[int]:
        """Turns the unconfirmed points since this reference into bench faults, and lists them. Images are kept."""
        doubted = points.c.run_id == run_id, points.c.reference_id >= reference_id, UNCONFIRMED
        with self._engine.begin() as connection:
            connection.execute(delete(scores).where(scores.c.point_id.in_(select(points.c.id).where(*doubted))))
            voided = (
                update(points).where(*doubted).values(outcome=Outcome.BENCH_FAULT, note=_noted(note), confirmed=True)
            )
            indices = list(connection.scalars(voided.returning(_INDEX)))
            connection.execute(_COUNT, {"run": run_id, "more": -len(indices), "doubted": -len(indices)})
            connection.execute(_REVISE, {"run": run_id})
        return indices

    def annotate(self, run_id: int, index: int, note: str) -> None:
        """Adds to the point's note."""
        with self._engine.begin() as connection:
            if not connection.execute(update(points).where(_at(run_id, index)).values(note=_noted(note))).rowcount:
                raise NotFoundError(f"run {run_id} has no point {index}")

    def outcomes(self, run_id: int) -> dict[int, Outcome]:
        with self._engine.connect() as connection:
            rows = connection.execute(select(_INDEX, points.c.outcome).where(points.c.run_id == run_id))
            return {index: Outcome(outcome) for index, outcome in rows}

    def get(self, run_id: int, index: int, profile: str | None = None) -> StoredPoint:
        with self._engine.connect() as connection:
            found = _read(connection, run_id, profile, points.c["index"] == index, 1)
        if not found:
            raise NotFoundError(f"run {run_id} has no point {index}")
        return found[0]

    def stored(self, run_id: int, wanted: PointFilter = _ALL, page_size: int = _PAGE) -> Iterator[StoredPoint]:
        """In order, read a page at a time."""
        if wanted.narrows:
            columns = self.columns(run_id, wanted.profile)
            return self.chosen(run_id, columns["index"][within(columns, wanted)], wanted.profile, page_size)
        return self._from(run_id, wanted.first, wanted.profile, page_size)

    def chosen(
        self, run_id: int, indices: NDArray[np.integer[Any]], profile: str | None = None, page_size: int = _PAGE
    ) -> Iterator[StoredPoint]:
        """Those at these rising indices."""
        for start in range(0, len(indices), page_size):
            some = indices[start : start + page_size].tolist()
            with self._engine.connect() as connection:
                page = _read(connection, run_id, profile, _INDEX.in_(some), page_size)
            yield from page

    def columns(self, run_id: int, profile: str | None = None) -> Columns:
        """In order. With no profile, the run's own."""
        return read_columns(self._engine, self._cache, run_id, profile)

    def noted(self, run_id: int) -> list[int]:
        """The indices of those with a note."""
        with self._engine.connect() as connection:
            return list(connection.scalars(select(_INDEX).where(points.c.run_id == run_id, NOTED)))

    def _from(self, run_id: int, first: int, profile: str | None, page_size: int) -> Iterator[StoredPoint]:
        while True:
            with self._engine.connect() as connection:
                page = _read(connection, run_id, profile, first <= _INDEX, page_size)
            yield from page
            if len(page) < page_size:
                return
            first = page[-1].index + 1

    def scored(self, run_id: int, profile: str | None = None) -> Iterator[tuple[StoredPoint, Score]]:
        """Those with a Qf, which include those that gave no image."""
        return ((point, point.score) for point in self.stored(run_id, PointFilter(profile=profile)) if point.score)


def _write(connection: Connection, run_id: int, point: NewPoint, score: Score | None, *, again: bool = False) -> None:
    doubted = bool(score and point.reference_id)  # one that followed a reference waits for the next
    row = vars(point) | {"run_id": run_id, "captured_at": now(), "confirmed": not doubted}
    if again:  # in place, since a model may name it
        faulted = update(points).where(_at(run_id, point.index), points.c.outcome == Outcome.BENCH_FAULT)
        point_id = connection.execute(faulted.values(row).returning(points.c.id)).scalar_one()
        connection.execute(_REVISE, {"run": run_id})
    else:
        point_id = connection.execute(_ADD_POINT, row).inserted_primary_key[0]  # type: ignore[index]
    if score:
        connection.execute(_ADD_SCORE, vars(score) | {"point_id": point_id})
        connection.execute(_COUNT, {"run": run_id, "more": 1, "doubted": int(doubted)})


def _at(run_id: int, index: int) -> ColumnElement[bool]:
    return and_(points.c.run_id == run_id, points.c["index"] == index)


def _noted(note: str) -> ColumnElement[str]:
    return func.ltrim(points.c.note + f"; {note}", "; ")


def _read(
    connection: Connection, run_id: int, profile: str | None, condition: ColumnElement[bool], limit: int
) -> list[StoredPoint]:
    """With no profile, the run's own."""
    profile = profile or connection.scalar(select(runs.c.scoring_profile).where(runs.c.id == run_id)) or ""
    columns = [points.c[name] for name in _STORED_FIELDS]
    with_score = points.outerjoin(scores, and_(scores.c.point_id == points.c.id, scores.c.profile == profile))
    wanted = select(*columns, scores.c.metrics, scores.c.value).select_from(with_score)
    wanted = wanted.where(points.c.run_id == run_id, condition)
    found = []
    for *values, metrics, value in connection.execute(wanted.order_by(_INDEX).limit(limit)):
        row: dict[str, Any] = dict(zip(_STORED_FIELDS, values, strict=True))
        row["outcome"] = Outcome(row["outcome"])
        found.append(StoredPoint(**row, score=None if value is None else Score(profile, metrics, value)))
    return found
