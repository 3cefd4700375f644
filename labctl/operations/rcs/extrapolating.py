"""Stored sweeps, carried to higher frequencies."""

import contextlib
import functools
import threading
from collections.abc import Generator, Iterator

from labctl.campaigns.rcs.points import sweep_of
from labctl.cluster import Map, batches, dask_map
from labctl.cluster.cores import on_cores
from labctl.domain.errors import InputError, NotFoundError
from labctl.domain.rcs_records import Extrapolated
from labctl.domain.rcs_requests import ExtrapolationRequest, RunExtrapolation
from labctl.domain.records import RunDetail
from labctl.operations.rcs.listing import rcs_point, refusal
from labctl.operations.rcs.trainer import family_of, load_network, usable_points
from labctl.rcs.extrapolation import Extrapolation, Extrapolator
from labctl.rcs.network import Network, train
from labctl.store.points import StoredPoint
from labctl.store.store import Store

_SWEEPS_AT_ONCE = 2
_cores = threading.Lock()  # held by the one request that may start processes


def extrapolated(store: Store, run: RunDetail, point: StoredPoint, request: ExtrapolationRequest) -> Extrapolated:
    _require_fit(run, point)
    model, extrapolator = _extrapolator(store, run, request)
    return _record(run, point, request, model, _remembered(store, run.id, point.index, extrapolator))


def extrapolated_run(store: Store, run: RunDetail, request: RunExtrapolation) -> Generator[Extrapolated]:
    """In the order of their indices. The work goes to Dask, or to the other cores once it has proved long."""
    points = _chosen(store, run, set(request.sweep))
    model, extrapolator = _extrapolator(store, run, request)
    sweeps = batches((sweep_of(store, point) for point in points), _SWEEPS_AT_ONCE)
    with _spreading() as spread:
        found = (one for batch in spread(extrapolator.each, sweeps) for one in batch)
        for point, one in zip(points, found, strict=True):
            yield _record(run, point, request, model, one)


def _chosen(store: Store, run: RunDetail, indices: set[int]) -> list[StoredPoint]:
    points = [point for point in store.points.stored(run.id) if not indices or point.index in indices]
    if missing := indices - {point.index for point in points}:
        raise NotFoundError(f"run {run.id} has no sweep {min(missing)}")
    if not points:
        raise InputError(f"run {run.id} is {run.status}, and has no sweeps")
    usable = [point for point in points if "problem" not in point.observed]
    if indices or not usable:
        for point in points:
            _require_fit(run, point)
    return usable


@contextlib.contextmanager
def _spreading() -> Iterator[Map]:
    with dask_map() as spread, contextlib.ExitStack() as held:
        if not spread and _cores.acquire(blocking=False):
            held.callback(_cores.release)
            spread = on_cores
        yield spread or map


def _require_fit(run: RunDetail, point: StoredPoint) -> None:
    if problem := point.observed.get("problem"):
        raise refusal(run, point, problem)


def _extrapolator(store: Store, run: RunDetail, request: ExtrapolationRequest) -> tuple[int | None, Extrapolator]:
    """With the id of its network, if that is a registered one."""
    model, network = None, None
    if request.method == "scm-ann":
        model = request.model or store.models.answering(family_of([run]))
        network = load_network(store, model) if model else _own_network(store, run.id, run.points_done)
    return model, Extrapolator(request.fraction, request.method, network)


@functools.lru_cache(4)
def _own_network(store: Store, run_id: int, points_done: int) -> Network:
    """Where none is registered. The count makes a run that has grown train afresh."""
    return train([sweep_of(store, point) for point in usable_points(store, [run_id])])


@functools.lru_cache(8)
def _remembered(store: Store, run_id: int, index: int, extrapolator: Extrapolator) -> Extrapolation:
    """A page asks for the figures and then for their plot."""
    return extrapolator(sweep_of(store, store.points.get(run_id, index)))


def _record(
    run: RunDetail, point: StoredPoint, request: ExtrapolationRequest, model: int | None, found: Extrapolation
) -> Extrapolated:
    return Extrapolated(
        point=rcs_point(point, run),
        method=request.method,
        model=model,
        skilful=found.skilful,
        backtest_error_db=found.backtest_error_db,
        no_skill_error_db=found.no_skill_error_db,
        frequency_hz=found.frequency_hz.round(3).tolist(),
        rcs_dbsm=found.rcs_db.tolist(),
        rcs_low_dbsm=found.low_db.tolist(),
        rcs_high_dbsm=found.high_db.tolist(),
    )
