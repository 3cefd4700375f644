"""The report's plots."""

import io
import threading
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import TypeVar

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from labctl.domain.records import ReferenceCapture, SarPoint
from labctl.domain.states import Outcome
from labctl.store.models import ModelPoint

T = TypeVar("T")

_MAX_CURVES = 11
MAX_MARKERS = 3000
INK, ACCENT, MUTED = "#33414e", "#d1495b", "#8fb0c9"
_drawing = threading.Lock()  # Matplotlib's fonts and settings are shared between threads


def new_axes() -> Axes:
    axes = Figure(figsize=(5.2, 3.5), layout="constrained").add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e4e9ee", linewidth=0.8)
    axes.set_axisbelow(True)
    axes.tick_params(labelsize=9, color=MUTED)
    return axes


def svg(axes: Axes) -> bytes:
    buffer = io.BytesIO()
    with _drawing, matplotlib.rc_context({"svg.hashsalt": "labctl"}):
        assert isinstance(axes.figure, Figure)
        axes.figure.savefig(buffer, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Type", "Format"]))
    return buffer.getvalue()


def qf_curves(
    points: Sequence[SarPoint], against: str, working_band_hz: tuple[float, float], *, dots: bool = False
) -> Axes:
    """Mean Qf against "frequency_hz" or "overlap_hz", a curve per ISR; or against "isr_db", one per frequency."""
    units = {"frequency_hz": ("Frequency (GHz)", 1e9), "overlap_hz": ("Overlap (MHz)", 1e6), "isr_db": ("ISR (dB)", 1)}
    by = "frequency_hz" if against == "isr_db" else "isr_db"
    curves: dict[float, dict[float, list[float]]] = defaultdict(lambda: defaultdict(list))
    for point in points:
        if point.qf is not None:
            curves[getattr(point, by) / units[by][1]][getattr(point, against) / units[against][1]].append(point.qf)
    axes, keys, title = new_axes(), spread(sorted(curves), _MAX_CURVES), units[by][0]
    off_grid = len(curves) > _MAX_CURVES and sum(len(curves[key]) for key in keys) < 3 * len(keys)
    # A table with no bandwidths can have several signals at one frequency, whose mean would describe none of them.
    mixed = len({(p.frequency_hz, p.overlap_hz) for p in points}) > len({p.frequency_hz for p in points})
    if dots or off_grid or mixed:
        _scatter(axes, curves, title)
        keys, title = [], ""
    elif len(keys) < len(curves):
        title += f"\n{len(keys)} of {len(curves)}"
    for k, key in enumerate(keys):
        x = sorted(curves[key])
        colour = matplotlib.colormaps["viridis"](0.88 * (len(keys) - 1 - k) / max(2, len(keys) - 1))
        marker = "o" if len(x) <= 50 else ""
        axes.plot(x, [fmean(curves[key][value]) for value in x], marker=marker, ms=3.5, color=colour, label=f"{key:g}")
    if (clean := points[0].clean_qf) is not None:
        _draw_clean(axes, clean, points[0].clean_qf_spread or 0)
    if blank := {getattr(p, against) / units[against][1] for p in points if p.outcome == Outcome.NO_IMAGE}:
        axes.plot(sorted(blank), [0] * len(blank), "x", color=ACCENT, label="No image")
    if against == "frequency_hz":
        shade_band(axes, working_band_hz)
    axes.set(xlabel=units[against][0], ylabel="Qf", ylim=(-0.03, 1.03))
    if keys:
        axes.legend(title=title, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9, title_fontsize=9)
    return axes


def shade_band(axes: Axes, working_band_hz: tuple[float, float]) -> None:
    """On an axis in GHz, whose ends it fixes where they are."""
    limits = axes.get_xlim()
    axes.axvspan(working_band_hz[0] / 1e9, working_band_hz[1] / 1e9, color=MUTED, alpha=0.13, linewidth=0)
    axes.set_xlim(limits)


def _scatter(axes: Axes, curves: dict[float, dict[float, list[float]]], title: str) -> None:
    x, qf, keys = zip(*((x, qf, key) for key, curve in curves.items() for x in curve for qf in curve[x]), strict=True)
    dots = axes.scatter(
        x, qf, c=keys, s=9 if len(x) > 200 else 22, linewidths=0, cmap="viridis_r", rasterized=len(x) > MAX_MARKERS
    )
    axes.figure.colorbar(dots, ax=axes, label=title)


def reference_history(references: Sequence[ReferenceCapture], clean_qf: float, spread_qf: float) -> Axes:
    axes = new_axes()
    _draw_clean(axes, clean_qf, spread_qf)
    for passed, marker, colour, label in ((True, "o", INK, "Passed"), (False, "x", ACCENT, "Failed")):
        found = [r for r in references[1:] if r.passed == passed]
        if shown := spread(found, MAX_MARKERS):
            x, y = [r.points_before for r in shown], [r.qf or 0 for r in shown]
            axes.plot(x, y, marker, ms=5, color=colour, label=label)
    low, high = axes.get_ylim()
    axes.set(xlabel="Points taken", ylabel="Qf with no interference")
    axes.set_ylim(min(low, clean_qf - 0.05), max(high, min(1.005, clean_qf + 0.05)))
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.legend(frameon=False, fontsize=9)
    return axes


def _draw_clean(axes: Axes, clean_qf: float, spread_qf: float) -> None:
    axes.axhspan(clean_qf - 2 * spread_qf, clean_qf + 2 * spread_qf, color=INK, alpha=0.15, linewidth=0)
    axes.axhline(clean_qf, color=INK, linewidth=0.8, linestyle="--", label="Clean", zorder=1)


def predicted_against_true(points: Sequence[ModelPoint]) -> Axes:
    axes = new_axes()
    axes.plot([0, 1], [0, 1], color=INK, linewidth=0.8)
    for held_out, colour, label in ((False, MUTED, "Cross-validation"), (True, ACCENT, "Test set")):
        pairs = [(p.score, p.predicted) for p in points if p.held_out == held_out and p.predicted is not None]
        shown = spread(pairs, MAX_MARKERS)
        axes.plot(
            [true for true, _ in shown], [guess for _, guess in shown], "o", ms=4, mew=0, color=colour, label=label
        )
    axes.set(xlabel="True Qf", ylabel="Predicted Qf")
    axes.legend(frameon=False, fontsize=9)
    return axes


def convergence(rmse: Sequence[float]) -> Axes:
    axes = new_axes()
    axes.step(range(len(rmse)), rmse, where="post", color=ACCENT)
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.set(xlabel="NRBO iteration", ylabel="Cross-validated RMSE")
    return axes


def spread(items: Sequence[T], most: int) -> list[T]:
    """At most `most` of `items`, evenly spaced, with both ends."""
    if len(items) <= most:
        return list(items)
    return [items[round(k * (len(items) - 1) / (most - 1))] for k in range(most)]
