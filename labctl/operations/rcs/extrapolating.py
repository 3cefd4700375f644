"""A stored sweep, carried to higher frequencies."""

import functools

from labctl.campaigns.rcs.points import sweep_of
from labctl.domain.rcs_records import Extrapolated
from labctl.domain.rcs_requests import ExtrapolationRequest
from labctl.domain.records import RunDetail
from labctl.operations.rcs.listing import rcs_point
from labctl.operations.rcs.results import named
from labctl.operations.rcs.trainer import family_of, load_network, usable_points
from labctl.rcs.extrapolation import extrapolate
from labctl.rcs.network import Network, train
from labctl.store.points import StoredPoint
from labctl.store.store import Store


def extrapolated(store: Store, run: RunDetail, point: StoredPoint, request: ExtrapolationRequest) -> Extrapolated:
    model, network = None, None
    with named(store, run, point) as sweep:
        frequency_hz = sweep.even_frequencies_hz()
        if request.method == "scm-ann":
            model = request.model or store.models.active(family_of([run]))
            network = load_network(store, model) if model else _own_network(store, run.id, run.points_done)
        found = extrapolate(frequency_hz, sweep.value, request.fraction, request.method, network, sweep.backtest_value)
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


@functools.lru_cache(4)
def _own_network(store: Store, run_id: int, points_done: int) -> Network:
    """Where none is registered. The count makes a run that has grown train afresh."""
    return train([sweep_of(store, point) for point in usable_points(store, [run_id])])
