"""Which plots a sweep or a run has, and what goes into each."""

import functools
import threading
from dataclasses import replace
from typing import get_args

import numpy as np
from matplotlib.axes import Axes

from labctl.campaigns.rcs.points import model_of, sweep_of
from labctl.domain.choices import Method
from labctl.domain.errors import NotFoundError
from labctl.domain.rcs_requests import ExtrapolationRequest, Plot
from labctl.domain.records import RunDetail
from labctl.operations.rcs import figures
from labctl.operations.rcs.extrapolating import extrapolated
from labctl.operations.rcs.results import named
from labctl.operations.rcs.trainer import usable_points
from labctl.operations.report.figures import spread
from labctl.rcs.backtest import split
from labctl.rcs.centres import fit_centres
from labctl.rcs.extrapolation import extrapolate
from labctl.rcs.levels import level_db
from labctl.rcs.network import Network, train
from labctl.rcs.sweep import Reals, Sweep
from labctl.store.columns import Columns, distinct
from labctl.store.points import StoredPoint
from labctl.store.store import Store

_MOST_CURVES, _NETWORK_SWEEPS = 6, 40
_backtesting = threading.Lock()  # a page asks for both plots at once, and the second is to find the work done


def sweep_plot(store: Store, run: RunDetail, point: StoredPoint, plot: Plot, request: ExtrapolationRequest) -> Axes:
    if plot == "extrapolation":
        return figures.extrapolation(sweep_of(store, point), extrapolated(store, run, point, request))
    with named(store, run, point) as sweep:
        if plot == "level" and sweep.along != "frequency":
            cut = getattr(sweep, f"{sweep.along}_deg"), level_db(sweep.value)
            return figures.polar({sweep.polarization: cut}, sweep.along, sweep.calibrated)
        if plot == "level" and "problem" in point.observed:
            return figures.level(sweep, None)
        sweep, centre_m = replace(sweep, frequency_hz=sweep.even_frequencies_hz()), point.observed.get("centre_m", 0.0)
        if plot in ("backtest", "errors"):
            draw = figures.backtest if plot == "backtest" else figures.backtest_errors
            with _backtesting:
                predicted_db = _backtests(store, run.id, run.points_done, point.index)
            return draw(sweep, predicted_db)
        # One that was too short to be scored may still have a profile.
        unscored = "problem" in point.observed
        model = fit_centres(sweep.frequency_hz, sweep.value, centre_m) if unscored else model_of(point)
        return figures.level(sweep, model) if plot == "level" else figures.profile(sweep, model, centre_m)


def aspect_plot(points: Columns) -> Axes:
    """The mean level of each sweep, against whichever angle takes more values."""
    swept = points["along"] == b"frequency"
    angles_deg = {name: points[f"{name}_deg"] for name in ("phi", "theta")}
    counts = {name: len(np.unique(degrees[swept & ~np.isnan(degrees)])) for name, degrees in angles_deg.items()}
    if counts[along := max(counts, key=lambda name: counts[name])] < 2:
        raise NotFoundError("the run has no sweeps at several aspects")
    [other], shown = counts.keys() - {along}, swept & ~np.isnan(angles_deg[along])
    x_deg, mean_db, polarization = angles_deg[along][shown], points["mean_db"][shown], points["polarization"][shown]
    fixed_deg = np.nan_to_num(angles_deg[other][shown]) * (counts[other] > 1)
    (firsts, curve), cuts = distinct([polarization, fixed_deg]), {}
    for number, first in spread(list(enumerate(firsts)), _MOST_CURVES):
        label = polarization[first].decode() + f" {other} {fixed_deg[first]:g}°" * (counts[other] > 1)
        rows = np.flatnonzero(curve == number)
        rows = rows[x_deg[rows].argsort(kind="stable")]
        cuts[label.strip()] = x_deg[rows], mean_db[rows]
    return figures.polar(cuts, along, bool(points["calibrated"].all()))


@functools.lru_cache(8)
def _backtests(store: Store, run_id: int, points_done: int, index: int) -> dict[str, Reals]:
    """The last third by each method, none of which has seen any sweep's last third."""
    known = _known(sweep := sweep_of(store, store.points.get(run_id, index)))
    new = len(sweep.value) - len(known.value)
    fraction, network = new / (len(known.value) - 1), _blind_network(store, run_id, points_done)
    return {
        m: extrapolate(known.frequency_hz, known.value, fraction, m, network).rcs_db for m in get_args(Method)[::-1]
    }


@functools.lru_cache(4)
def _blind_network(store: Store, run_id: int, points_done: int) -> Network:
    return train([_known(sweep_of(store, point)) for point in usable_points(store, [run_id], _NETWORK_SWEEPS)])


def _known(sweep: Sweep) -> Sweep:
    test, _ = split(sweep.even_frequencies_hz(), sweep.value, sweep.backtest_value)
    return Sweep.at_aspect(test.frequency_hz, test.value)
