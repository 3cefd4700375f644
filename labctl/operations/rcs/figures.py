"""Plots of RCS sweeps, after figures 7 and 12 of the RCS paper."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.projections.polar import PolarAxes

from labctl.domain.rcs_records import Extrapolated
from labctl.operations.report.figures import ACCENT, INK, MUTED, new_axes
from labctl.rcs.centres import CentreModel
from labctl.rcs.levels import level_db
from labctl.rcs.profile import range_profile
from labctl.rcs.sweep import Reals, Sweep

_METHOD_COLOURS = {"gtd": "#e0a030", "scm-ann": "#2a9d8f", "auto": ACCENT}
_CURVE_COLOURS = (INK, ACCENT, "#2a9d8f", "#e0a030", MUTED, "#7b5ea7")
_SHOWN_DB = 60
Cut = tuple[Reals, Reals]  # angles, and their levels


def level_label(calibrated: bool) -> str:
    return "RCS (dBsm)" if calibrated else "Level (dB, uncalibrated)"


def level(sweep: Sweep, model: CentreModel | None) -> Axes:
    axes = _measured(sweep)
    if model:
        axes.plot(sweep.frequency_hz / 1e9, level_db(model(sweep.frequency_hz)), "--", c=ACCENT, lw=1, label="Centres")
        _legend(axes)
    return axes


def profile(sweep: Sweep, model: CentreModel, centre_m: float) -> Axes:
    """It is cut to the ranges about the centres."""
    axes, frequency_hz, period_m = new_axes(), sweep.frequency_hz, sweep.unambiguous_range_m
    own, modelled = (range_profile(frequency_hz, value, centre_m) for value in (sweep.value, model(frequency_hz)))
    axes.plot(own.range_m, own.level_db, c=INK, lw=1, label="Sweep")
    if ranges_m := [centre.range_m for centre in model.centres]:
        axes.plot(modelled.range_m, modelled.level_db, "--", c=ACCENT, lw=1, label="Centres")
        axes.plot(ranges_m, [centre.level_db for centre in model.centres], "o", ms=3.5, mew=0, c=ACCENT)
        margin_m = max(0.2 * np.ptp(ranges_m), 15 * period_m / len(frequency_hz))
        axes.set_xlim(max(own.range_m[0], min(ranges_m) - margin_m), min(own.range_m[-1], max(ranges_m) + margin_m))
    axes.set(
        xlabel="Range (m)", ylabel=level_label(sweep.calibrated), ylim=own.level_db.max() + np.array([-_SHOWN_DB, 5])
    )
    _legend(axes)
    return axes


def extrapolation(sweep: Sweep, found: Extrapolated) -> Axes:
    axes, ghz = _measured(sweep, *found.rcs_high_dbsm, *found.rcs_dbsm), np.divide(found.frequency_hz, 1e9)
    axes.plot(ghz, found.rcs_dbsm, c=ACCENT, lw=1, label=found.method)
    axes.fill_between(ghz, found.rcs_low_dbsm, found.rcs_high_dbsm, color=ACCENT, alpha=0.2, lw=0, label="90% band")
    _legend(axes)
    return axes


def backtest(sweep: Sweep, predicted_db: Mapping[str, Reals]) -> Axes:
    """Each method's prediction of the end of the sweep."""
    axes = _measured(sweep)
    for method, levels_db in predicted_db.items():
        axes.plot(sweep.frequency_hz[-len(levels_db) :] / 1e9, levels_db, c=_METHOD_COLOURS[method], lw=1, label=method)
    _legend(axes)
    return axes


def backtest_errors(sweep: Sweep, predicted_db: Mapping[str, Reals]) -> Axes:
    axes = new_axes()
    for method, levels_db in predicted_db.items():
        ghz, errors_db = (
            sweep.frequency_hz[-len(levels_db) :] / 1e9,
            levels_db - level_db(sweep.value[-len(levels_db) :]),
        )
        label = f"{method}: {np.abs(errors_db).mean():.2f} dB"
        axes.plot(ghz, np.abs(errors_db), c=_METHOD_COLOURS[method], lw=1, label=label)
    axes.set(xlabel="Frequency (GHz)", ylabel="Error (dB)")
    axes.set_ylim(0, min(_SHOWN_DB, axes.get_ylim()[1]))
    _legend(axes)
    return axes


def polar(cuts: Mapping[str, Cut], along: str, calibrated: bool) -> Axes:
    """Only the sector that has data is drawn. Theta runs down from the top."""
    axes = Figure(figsize=(5.2, 4.2), layout="constrained").add_subplot(projection="polar")
    assert isinstance(axes, PolarAxes)
    angles_deg, levels_db = (np.concatenate(arrays) for arrays in zip(*cuts.values(), strict=True))
    top_db = 5 * np.ceil(levels_db.max() / 5 + 0.1)
    floor_db = max(top_db - _SHOWN_DB, min(top_db - 10, 5 * np.floor(levels_db.min() / 5 - 1)))
    for (label, (degrees, db)), colour in zip(cuts.items(), _CURVE_COLOURS, strict=False):
        marker = "o" if len(db) < 40 else ""
        axes.plot(np.radians(degrees), np.maximum(db, floor_db), c=colour, lw=1, marker=marker, ms=3, label=label)
    if along == "theta":
        axes.set_theta_zero_location("N")
        axes.set_theta_direction(-1)
    if np.ptp(angles_deg) <= 180:
        spare_deg = max(0.0, 60 - np.ptp(angles_deg)) / 2
        step_deg = 10 if np.ptp(angles_deg) < 90 else 30
        first, last = (angles_deg.min() - spare_deg) // step_deg, -((-angles_deg.max() - spare_deg) // step_deg)
        axes.set_xticks(np.radians(step_deg * np.arange(first, last + 1)))
        axes.set_thetalim(thetamin=step_deg * first, thetamax=step_deg * last)
    axes.set_ylim(floor_db, top_db)
    axes.set_yticks(np.arange(top_db, floor_db, -(10 if top_db - floor_db > 30 else 5)))
    axes.tick_params(labelsize=9)
    axes.grid(color="#e4e9ee", linewidth=0.8)
    axes.set_title(f"{level_label(calibrated)} against {along}", fontsize=10)
    if any(cuts):
        axes.figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return axes


def _measured(sweep: Sweep, *other_db: float) -> Axes:
    axes, levels_db = new_axes(), level_db(sweep.value)
    axes.plot(sweep.frequency_hz / 1e9, levels_db, c=INK, lw=1, marker="o" * (len(levels_db) == 1), label="Sweep")
    axes.set(xlabel="Frequency (GHz)", ylabel=level_label(sweep.calibrated), ylim=_span([*levels_db, *other_db]))
    return axes


def _span(levels_db: Sequence[float]) -> tuple[float, float]:
    return max(min(levels_db), max(levels_db) - _SHOWN_DB) - 2, max(levels_db) + 2


def _legend(axes: Axes) -> None:
    axes.legend(
        loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False, fontsize=9, columnspacing=1, borderaxespad=0
    )
