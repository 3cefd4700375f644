"""An RCS run's samples, centres and range profiles."""

import contextlib
import math
from collections.abc import Iterable, Iterator
from typing import Any

from labctl.campaigns.rcs.points import described, sweep_of
from labctl.domain.errors import InputError
from labctl.domain.rcs_records import Centres, RangeProfile
from labctl.domain.records import Run
from labctl.operations.rcs.listing import fields_of, refusal
from labctl.rcs.centres import fit_centres
from labctl.rcs.levels import level_db
from labctl.rcs.profile import range_profile
from labctl.rcs.sweep import Sweep
from labctl.store.points import StoredPoint
from labctl.store.store import Store


def files_of(point: StoredPoint) -> list[str]:
    """The artefacts that its sweep is read from."""
    return [name for name in (point.artefact, point.observed.get("backtest_value")) if name]


def check_whole(store: Store, points: Iterable[StoredPoint]) -> None:
    """Raises StoredFileError. For a reply that is streamed, and could only break off once it has begun."""
    for point in points:
        for name in files_of(point):
            store.artefacts.path(name)


def samples(store: Store, run: Run, point: StoredPoint) -> Iterator[dict[str, Any]]:
    """With the fields of `RcsSample`."""
    sweep = sweep_of(store, point)
    arrays = sweep.frequency_hz, sweep.theta_deg, sweep.phi_deg, sweep.value, level_db(sweep.value)
    for frequency_hz, theta_deg, phi_deg, value, db in zip(*(array.tolist() for array in arrays), strict=True):
        yield {
            "frequency_hz": frequency_hz,
            "theta_deg": None if math.isnan(theta_deg) else theta_deg,
            "phi_deg": None if math.isnan(phi_deg) else phi_deg,
            "polarization": sweep.polarization,
            "real": value.real if sweep.has_phase else None,
            "imag": value.imag if sweep.has_phase else None,
            "rcs_dbsm": db,
            "calibrated": sweep.calibrated,
            "index": point.index,
            "trace": sweep.trace,
            "origin": sweep.origin or run.origin,
        }


def centres(store: Store, run: Run, point: StoredPoint, centre_m: float | None) -> Centres:
    """Those that were found when it was scored, unless they are wanted about another range."""
    fields: dict[str, Any] = {"centres": []} | fields_of(point, run)
    if centre_m is not None and "problem" not in fields:
        sweep = sweep_of(store, point)
        fields |= described(fit_centres(sweep.frequency_hz, sweep.value, centre_m))
    return Centres(**fields)


def profile(store: Store, run: Run, point: StoredPoint, centre_m: float | None) -> RangeProfile:
    centre_m = point.observed.get("centre_m", 0.0) if centre_m is None else centre_m
    with named(store, run, point) as sweep:
        found = range_profile(sweep.even_frequencies_hz(), sweep.value, centre_m)
    return RangeProfile(range_m=found.range_m.tolist(), level_db=found.level_db.tolist(), calibrated=sweep.calibrated)


@contextlib.contextmanager
def named(store: Store, run: Run, point: StoredPoint) -> Iterator[Sweep]:
    """The point's sweep. A refusal says which that is."""
    try:
        yield sweep_of(store, point)
    except InputError as error:
        raise refusal(run, point, error) from None
