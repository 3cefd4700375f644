"""A run's points as one array, for whatever has to look at all of them: filters, verdicts, maps and reports.

The array is cached, so that only the points that have been added since are read from the database.
"""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json
from sqlalchemy import Connection, Engine, Text, and_, cast, select

from labctl.domain.requests import PointFilter
from labctl.domain.states import Status
from labctl.store.cache import ArrayCache, cache_key
from labctl.store.tables import points, runs, scores


def _layout(numbers: str, texts: str, flags: str) -> np.dtype[np.void]:
    """The first number is the score. One that is missing is NaN, and a text keeps its first 16 characters."""
    kinds = {numbers: "f8", texts: "S16", flags: "?", "id index": "i4"}
    return np.dtype([(name, kind) for names, kind in kinds.items() for name in names.split()], align=True)


_LAYOUTS = {
    "sar": _layout(
        "qf frequency_hz bandwidth_hz period_s delta_f_hz overlap_hz isr_db repeat peak_loss_db shift_px",
        "signal outcome",
        "autoscaled",
    ),
    "rcs": _layout("mean_db start_hz stop_hz theta_deg phi_deg", "along polarization artefact", "calibrated fitted"),
}
_OBSERVED: dict[str, Callable[[dict[str, Any]], object]] = {
    "autoscaled": lambda seen: bool(seen.get("autoscaled")),
    "peak_loss_db": lambda seen: seen.get("peak_loss_db"),
    "shift_px": lambda seen: max(abs(seen.get("shift_rows") or 0), abs(seen.get("shift_columns") or 0)),
    "fitted": lambda seen: "problem" not in seen,
}
Columns = NDArray[np.void]
Numbers = NDArray[np.intp]

_ROWS_AT_ONCE = 10_000
_WORTH_CACHING = 500  # fewer points are read in a few milliseconds


def read_columns(engine: Engine, cache: ArrayCache, run_id: int, profile: str | None) -> Columns:
    with engine.connect() as connection:
        about = select(runs.c.created_at, runs.c.revision, runs.c.scoring_profile, runs.c.status, runs.c.kind)
        run = connection.execute(about.where(runs.c.id == run_id)).one()
        profile, layout = profile or run.scoring_profile, _LAYOUTS[run.kind]
        key = f"points-{cache_key(str(run_id), run.created_at.isoformat(), str(run.revision), profile, str(layout))}"
        cached = cache.find(key, layout)
        # The last cached point is read again, in case the database has been put back to an earlier copy.
        fresh = _read(connection, run_id, profile, layout, len(cached) - 1)
        if len(cached) and fresh[:1].tobytes() != cached[-1:].tobytes():
            cached, fresh = cached[:0], _read(connection, run_id, profile, layout, 0)
    if len(cached) and len(fresh) == 1:
        return cached
    whole = joined([cached[:-1], fresh])
    # A gap may yet be filled, as when a later point was skipped, so only the points before the first are cached.
    settled = np.count_nonzero(whole["index"] == np.arange(len(whole)))
    if settled - len(cached) > (0 if len(cached) and not Status(run.status).active else _WORTH_CACHING):
        with contextlib.suppress(OSError):
            cache.put(key, layout, [whole[:settled]])
    return whole


def joined(parts: Sequence[Columns]) -> Columns:
    """As plain bytes, which NumPy copies several times faster than fields."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)


def stretches(keys: Sequence[NDArray[Any]]) -> tuple[Numbers, Numbers]:
    """The start and the length of each stretch of rows in which no key changes. A sweep has few, and long ones."""
    changes = np.arange(len(keys[0])) == 0
    # As bits, since text is slow to compare and NaN differs from itself.
    for bits in (part for key in keys for part in key[:, None].view(np.uint64).T):
        changes[1:] |= bits[1:] != bits[:-1]
    starts = np.flatnonzero(changes)
    return starts, np.diff(starts, append=len(changes))


def distinct(keys: Sequence[NDArray[Any]]) -> tuple[Numbers, Numbers]:
    """Where each combination of the keys first comes, in order, and which of those each row has."""
    starts, lengths = stretches(keys)
    combined = np.zeros(len(starts), np.intp)
    for key in keys:
        values, ranks = np.unique(key[starts], return_inverse=True)
        _, firsts, combined = np.unique(combined * len(values) + ranks, return_index=True, return_inverse=True)
    numbers = np.argsort(np.argsort(firsts))[combined]
    return starts[np.sort(firsts)], np.repeat(numbers, lengths)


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


def _read(connection: Connection, run_id: int, profile: str, layout: np.dtype[np.void], first: int) -> Columns:
    index, pages = points.c["index"], [np.zeros(0, layout)]
    with_score = points.outerjoin(scores, and_(scores.c.point_id == points.c.id, scores.c.profile == profile))
    # One parse of a whole page is several times quicker than one for each row.
    texts = cast(points.c.setting, Text), cast(points.c.observed, Text)
    wanted = select(index, points.c.id, points.c.outcome, points.c.artefact, scores.c.value, *texts).select_from(
        with_score
    )
    wanted = wanted.where(points.c.run_id == run_id).order_by(index).limit(_ROWS_AT_ONCE)
    while rows := connection.execute(wanted.where(index >= first)).all():
        pages.append(_array(layout, rows))
        if len(rows) < _ROWS_AT_ONCE:
            break
        first = rows[-1][0] + 1
    return joined(pages)


def _array(layout: np.dtype[np.void], rows: Sequence[Sequence[Any]]) -> Columns:
    page, names, (*plain, settings, observed) = np.zeros(len(rows), layout), layout.names or (), zip(*rows, strict=True)
    own = dict(zip(("index", "id", "outcome", "artefact", names[0]), plain, strict=True))
    settings, observed = (from_json(f"[{','.join(texts)}]") for texts in (settings, observed))
    for name in names:
        if name in _OBSERVED:
            page[name] = [_OBSERVED[name](seen) for seen in observed]
        else:
            page[name] = own.get(name) or [setting.get(name) for setting in settings]
    return page
