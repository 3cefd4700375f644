"""A SAR run's points as one array, for whatever has to look at all of them: filters, verdicts, maps and reports.

The array is cached, so that only the points that have been added since are read from the database.
"""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json
from sqlalchemy import Connection, Engine, Text, and_, cast, select

from labctl.domain.requests import PointFilter
from labctl.domain.states import Status
from labctl.store.cache import ArrayCache, cache_key
from labctl.store.tables import points, runs, scores

_SETTING = ("frequency_hz", "bandwidth_hz", "period_s", "delta_f_hz", "overlap_hz", "isr_db")
# A missing Qf or bandwidth is NaN.
COLUMNS = np.dtype(
    [(name, float) for name in ("qf", *_SETTING)]
    + [("signal", "S16"), ("outcome", "S12"), ("index", np.int32), ("autoscaled", bool), ("shifted", bool)],
)
Columns = NDArray[np.void]

_ROWS_AT_ONCE = 10_000
_WORTH_CACHING = 500  # fewer points are read in a few milliseconds


def read_columns(engine: Engine, cache: ArrayCache, run_id: int, profile: str | None) -> Columns:
    with engine.connect() as connection:
        about = select(runs.c.created_at, runs.c.revision, runs.c.scoring_profile, runs.c.status)
        run = connection.execute(about.where(runs.c.id == run_id)).one()
        profile = profile or run.scoring_profile
        key = f"points-{cache_key(str(run_id), run.created_at.isoformat(), str(run.revision), profile)}"
        cached = cache.find(key, COLUMNS)
        # The last cached point is read again, in case the database has been put back to an earlier copy.
        fresh = joined(_pages(connection, run_id, profile, len(cached) - 1))
        if len(cached) and fresh[:1].tobytes() != cached[-1:].tobytes():
            cached, fresh = cached[:0], joined(_pages(connection, run_id, profile, 0))
    if len(cached) and len(fresh) == 1:
        return cached
    whole = joined([cached[:-1], fresh])
    # A gap may yet be filled, as when a later point was skipped, so only the points before the first are cached.
    settled = np.count_nonzero(whole["index"] == np.arange(len(whole)))
    if settled - len(cached) > (0 if len(cached) and not Status(run.status).active else _WORTH_CACHING):
        with contextlib.suppress(OSError):
            cache.put(key, COLUMNS, [whole[:settled]])
    return whole


def joined(parts: Iterable[Columns]) -> Columns:
    """As plain bytes, which NumPy copies several times faster than fields."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(COLUMNS)


def within(columns: Columns, wanted: PointFilter) -> NDArray[np.bool_]:
    chosen: NDArray[np.bool_] = columns["index"] >= wanted.first
    for name in ("frequency_hz", "isr_db", "qf"):
        if (low := getattr(wanted, f"min_{name}")) is not None:
            chosen &= columns[name] >= low
        if (high := getattr(wanted, f"max_{name}")) is not None:
            chosen &= columns[name] <= high
    for name, text in (("signal", wanted.signal), ("outcome", wanted.outcome)):
        if text:
            chosen &= columns[name] == text.lower().encode()
    return chosen


def _pages(connection: Connection, run_id: int, profile: str, first: int) -> Iterator[Columns]:
    index = points.c["index"]
    with_score = points.outerjoin(scores, and_(scores.c.point_id == points.c.id, scores.c.profile == profile))
    # One parse of a whole page is several times quicker than one for each row.
    texts = cast(points.c.setting, Text), cast(points.c.observed, Text)
    wanted = select(index, points.c.outcome, scores.c.value, *texts).select_from(with_score)
    wanted = wanted.where(points.c.run_id == run_id).order_by(index).limit(_ROWS_AT_ONCE)
    while True:
        rows = connection.execute(wanted.where(index >= first)).all()
        yield _array(*zip(*rows, strict=True)) if rows else np.zeros(0, COLUMNS)
        if len(rows) < _ROWS_AT_ONCE:
            return
        first = rows[-1][0] + 1


def _array(*columns: tuple[Any, ...]) -> Columns:
    page = np.zeros(len(columns[0]), COLUMNS)
    page["index"], page["outcome"], page["qf"] = columns[:3]
    settings, observed = (from_json(f"[{','.join(texts)}]") for texts in columns[3:])
    for name in ("signal", *_SETTING):
        page[name] = [setting.get(name) for setting in settings]
    page["autoscaled"] = [bool(seen.get("autoscaled")) for seen in observed]
    page["shifted"] = [bool(seen.get("shift_rows") or seen.get("shift_columns")) for seen in observed]
    return page
