"""A sweep as a point of a run: its artefact, its score and its scattering centres."""

import cmath
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from labctl.domain.errors import InputError
from labctl.domain.rcs import Processing
from labctl.domain.states import Origin, Outcome
from labctl.rcs.backtest import FEWEST_POINTS, score_sweep
from labctl.rcs.centres import Centre, CentreModel, checked_frequencies_hz
from labctl.rcs.levels import level_db
from labctl.rcs.sweep import ARRAYS, Sweep
from labctl.store.points import NewPoint, Score, StoredPoint
from labctl.store.store import Store

PROFILE = "default"
_COLUMNS = np.dtype([(name, "<c16" if name == "value" else "<f8") for name in ARRAYS])
_LABELS = ("polarization", "trace", "has_phase", "calibrated")


@dataclass(frozen=True)
class Assessment:
    score: Score
    observed: dict[str, Any]


def assess_sweep(sweep: Sweep, processing: Processing) -> Assessment:
    """The score's value is its mean level, which every sweep has."""
    metrics, centre_m = {}, sum(processing.gate_m or ()) / 2
    try:
        frequency_hz = checked_frequencies_hz(sweep, FEWEST_POINTS)
        score = score_sweep(frequency_hz, sweep.value, sweep.backtest_value, centre_m)
        metrics = {"fit_error_db": score.model.fit_error_db, "backtest_error_db": score.backtest_error_db}
        observed = described(score.model)
        observed |= {"unambiguous_range_m": sweep.unambiguous_range_m, "centre_m": centre_m}
    except InputError as error:
        observed = {"problem": str(error)}
    mean_db = float(level_db(np.sqrt(np.mean(np.abs(sweep.value) ** 2))))
    return Assessment(Score(PROFILE, metrics, mean_db), observed)


def commit_sweep(
    store: Store, run_id: int, index: int, source: str, sweep: Sweep, raw: Sweep, assessment: Assessment
) -> None:
    """`raw` is the sweep before its processing."""
    artefact = _put(store, sweep)
    observed: dict[str, Any] = {"origin": sweep.origin} if sweep.origin else {}
    if raw is not sweep:
        observed["raw"] = _put(store, raw)
        observed["raw_labels"] = {name: getattr(raw, name) for name in _LABELS}
    if sweep.backtest_value is not None:
        observed["backtest_value"] = store.artefacts.put_array(sweep.backtest_value)
    observed |= assessment.observed
    point = NewPoint(index, _setting(source, sweep), Outcome.SCORED, observed=observed, artefact=artefact)
    store.points.commit(run_id, point, assessment.score)


def described(model: CentreModel) -> dict[str, Any]:
    centres = [
        vars(centre) | {"amplitude": abs(centre.amplitude), "phase_deg": float(np.angle(centre.amplitude, deg=True))}
        for centre in model.centres
    ]
    return {"centres": centres, "reference_hz": model.reference_hz, "unexplained_power": model.unexplained_power}


def model_of(point: StoredPoint) -> CentreModel:
    """The centres that were found when it was scored."""
    assert point.score
    observed = point.observed
    centres = tuple(
        Centre(c["range_m"], c["alpha"], cmath.rect(c["amplitude"], math.radians(c["phase_deg"])), c["level_db"])
        for c in observed["centres"]
    )
    fit_error_db = point.score.metrics["fit_error_db"]
    return CentreModel(centres, observed["reference_hz"], fit_error_db, observed["unexplained_power"])


def sweep_of(store: Store, point: StoredPoint, *, raw: bool = False) -> Sweep:
    artefact, labels = point.artefact or "", {name: point.setting[name] for name in _LABELS}
    if raw and "raw" in point.observed:
        artefact, labels = point.observed["raw"], point.observed["raw_labels"]
    elif "backtest_value" in point.observed:
        labels["backtest_value"] = store.artefacts.array(point.observed["backtest_value"])
    table, origin = store.artefacts.array(artefact), point.observed.get("origin")
    labels.update({name: table[name].copy() for name in ARRAYS})
    return Sweep(**labels, origin=origin and Origin(origin))


def pooled_by(origin: str, sweeps: list[Sweep], processing: Processing) -> list[Any]:
    """A network that learnt from a wider band could carry what lies beyond this one into a prediction."""
    bands = {(round(s.frequency_hz[0], -3), round(s.frequency_hz[-1], -3), s.calibrated) for s in sweeps}
    return ["rcs", origin, sorted(bands), processing.gate_m, *stated_origins(sweeps)]


def stated_origins(sweeps: list[Sweep]) -> list[Origin]:
    """What the files of imported sweeps say that they were."""
    return sorted({sweep.origin for sweep in sweeps if sweep.origin})


def _put(store: Store, sweep: Sweep) -> str:
    return store.artefacts.put_array(np.rec.fromarrays([getattr(sweep, name) for name in ARRAYS], _COLUMNS))


def _setting(source: str, sweep: Sweep) -> dict[str, Any]:
    angles = {name: getattr(sweep, name) for name in ("theta_deg", "phi_deg")}
    return {
        "source": source,
        "along": sweep.along,
        "samples": len(sweep.value),
        "start_hz": float(sweep.frequency_hz[0]),
        "stop_hz": float(sweep.frequency_hz[-1]),
        **{name: None if math.isnan(deg[0]) or np.ptp(deg) else float(deg[0]) for name, deg in angles.items()},
        **{name: getattr(sweep, name) for name in _LABELS},
    }
