"""The report's plots."""

import io
import threading
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from labctl.domain.records import ReferenceCapture
from labctl.domain.states import Outcome
from labctl.operations.waveforms import sharing_frequencies
from labctl.store.columns import Columns
from labctl.store.models import ModelPoint

_Values = np.typing.NDArray[np.float64]

_AXES = {"frequency_hz": ("Frequency (GHz)", 1e9), "overlap_hz": ("Overlap (MHz)", 1e6), "isr_db": ("ISR (dB)", 1)}
_MAX_CURVES, _MAX_DOTS = 11, 10_000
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
    points: Columns,
    against: str,
    working_band_hz: tuple[float, float],
    clean: tuple[float, float] | None,
    *,
    dots: bool = False,
) -> Axes:
    """Mean Qf against "frequency_hz" or "overlap_hz", a curve per ISR; or against "isr_db", one per frequency.

    Every point has a Qf. `clean` is the run's clean Qf and its spread.
    """
    by = "frequency_hz" if against == "isr_db" else "isr_db"
    x, curve, qf = points[against] / _AXES[against][1], points[by] / _AXES[by][1], points["qf"]
    axes, curves, title = new_axes(), np.unique(curve).tolist(), _AXES[by][0]
    lines = {key: _means(x[curve == key], qf[curve == key]) for key in spread(curves, _MAX_CURVES)}
    off_grid = len(curves) > _MAX_CURVES and sum(len(across) for across, _ in lines.values()) < 3 * len(lines)
    # The mean of several signals at one frequency would describe none of them.
    if dots or off_grid or sharing_frequencies(points):
        _scatter(axes, x, qf, curve, title)
        lines = {}
    elif len(lines) < len(curves):
        title += f"\n{len(lines)} of {len(curves)}"
    for k, (key, (across, means)) in enumerate(lines.items()):
        colour = matplotlib.colormaps["viridis"](0.88 * (len(lines) - 1 - k) / max(2, len(lines) - 1))
        axes.plot(across, means, marker="o" if len(across) <= 50 else "", ms=3.5, color=colour, label=f"{key:g}")
    if clean:
        _draw_clean(axes, *clean)
    if blank := spread(np.unique(x[points["outcome"] == Outcome.NO_IMAGE.encode()]).tolist(), MAX_MARKERS):
        axes.plot(blank, [0] * len(blank), "x", color=ACCENT, label="No image")
    if against == "frequency_hz":
        shade_band(axes, working_band_hz)
    axes.set(xlabel=_AXES[against][0], ylabel="Qf", ylim=(-0.03, 1.03))
    if lines:
        axes.legend(title=title, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9, title_fontsize=9)
    return axes


def _means(x: _Values, y: _Values) -> tuple[_Values, _Values]:
    across, place = np.unique(x, return_inverse=True)
    return across, np.bincount(place, y) / np.bincount(place)


def shade_band(axes: Axes, working_band_hz: tuple[float, float]) -> None:
    """On an axis in GHz, whose ends it fixes where they are."""
    limits = axes.get_xlim()
    axes.axvspan(working_band_hz[0] / 1e9, working_band_hz[1] / 1e9, color=MUTED, alpha=0.13, linewidth=0)
    axes.set_xlim(limits)


def _scatter(axes: Axes, x: _Values, qf: _Values, keys: _Values, title: str) -> None:
    shown = np.random.default_rng(0).permutation(len(x))[:_MAX_DOTS]
    style: dict[str, Any] = {"s": 9 if len(x) > 200 else 22, "linewidths": 0, "rasterized": len(x) > MAX_MARKERS}
    dots = axes.scatter(x[shown], qf[shown], c=keys[shown], cmap="viridis_r", **style)
    axes.figure.colorbar(dots, ax=axes, label=title + f"; {len(shown):,} of {len(x):,} points" * (len(shown) < len(x)))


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
        shown = [p for p in points if p.held_out == held_out and p.predicted is not None]
        true, guessed = [p.score for p in shown], [p.predicted or 0 for p in shown]
        axes.plot(true, guessed, "o", ms=4, mew=0, color=colour, label=label)
    axes.set(xlabel="True Qf", ylabel="Predicted Qf")
    axes.legend(frameon=False, fontsize=9)
    return axes


def convergence(rmse: Sequence[float]) -> Axes:
    axes = new_axes()
    axes.step(range(len(rmse)), rmse, where="post", color=ACCENT)
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.set(xlabel="NRBO iteration", ylabel="Cross-validated RMSE")
    return axes


def spread[T](items: Sequence[T], most: int) -> list[T]:
    """At most `most` of `items`, evenly spaced, with both ends."""
    if len(items) <= most:
        return list(items)
    return [items[round(k * (len(items) - 1) / (most - 1))] for k in range(most)]
