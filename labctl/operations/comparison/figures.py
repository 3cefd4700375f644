"""Figures 11 and 13 to 22 of the SAR paper."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from scipy import stats

from labctl.operations.report.figures import ACCENT, INK, MAX_MARKERS, MUTED, new_axes
from labctl.predict.features import DELTA_F, ISR, SIGNAL, Table, Values
from labctl.sar.signals import SIGNALS


def signal_counts(table: Table) -> Axes:
    axes, counts = new_axes(), {kind.label: int((table[:, SIGNAL] == kind.code).sum()) for kind in SIGNALS.values()}
    axes.bar_label(axes.bar(list(counts), list(counts.values()), 0.55, color=MUTED), fontsize=9)
    axes.set(ylabel="Points")
    return axes


def settings(table: Table) -> Axes:
    axes, places = new_axes(), np.unique(table[:, [DELTA_F, ISR]], axis=0)
    axes.plot(places[:, 0] / 1e6, places[:, 1], "o", ms=3, mew=0, color=INK, rasterized=len(places) > MAX_MARKERS)
    axes.set(xlabel="Δf (MHz)", ylabel="ISR (dB)")
    return axes


def point_by_point(true: Values, predicted: Values) -> Axes:
    axes, order = new_axes(), np.argsort(true)
    axes.plot(true[order], color=INK, linewidth=1, label="True")
    _dots(axes, np.arange(len(true), dtype=float), predicted[order], "Predicted")
    axes.set(xlabel="Test point, in order of true Qf", ylabel="Qf")
    axes.legend(frameon=False, fontsize=9)
    return axes


def regression(true: Values, predicted: Values) -> Axes:
    """With the least-squares line, and the band that holds 95% of further points about it."""
    axes, x, count = new_axes(), np.linspace(0, 1, 21), len(true)
    axes.plot(x, x, "--", color=INK, linewidth=0.8, label="Perfect")
    if np.ptp(true) and count > 2:
        line = np.polynomial.Polynomial.fit(true, predicted, 1)
        deviation = np.sqrt(np.sum((predicted - line(true)) ** 2) / (count - 2))
        leverage = 1 / count + (x - true.mean()) ** 2 / (count * true.var())
        half = stats.t.ppf(0.975, count - 2) * deviation * np.sqrt(1 + leverage)
        axes.fill_between(x, line(x) - half, line(x) + half, color=MUTED, alpha=0.4, linewidth=0, label="95% band")
        axes.plot(x, line(x), color=INK, linewidth=1, label="Fitted line")
    _dots(axes, true, predicted, "Test points")
    axes.set(xlabel="True Qf", ylabel="Predicted Qf", xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    axes.legend(frameon=False, fontsize=9, loc="upper left")
    return axes


def errors(true: Values, predicted: Values) -> Axes:
    axes = new_axes()
    axes.axhline(0, color=INK, linewidth=0.8)
    _dots(axes, true, predicted - true, "")
    axes.set(xlabel="True Qf", ylabel="Predicted less true Qf")
    return axes


def error_histogram(true: Values, predicted: Values) -> Axes:
    axes = new_axes()
    axes.hist(predicted - true, "sqrt", color=MUTED, edgecolor="white")
    axes.locator_params("x", nbins=6)
    axes.set(xlabel="Predicted less true Qf", ylabel="Test points")
    return axes


def mean_errors(mae: Mapping[str, float]) -> Axes:
    axes, colours = new_axes(), [ACCENT if error == min(mae.values()) else MUTED for error in mae.values()]
    bars = axes.bar([name.replace("-", "-\n") for name in mae], list(mae.values()), 0.6, color=colours)
    axes.bar_label(bars, fmt="%.4f", fontsize=9)
    axes.set(ylabel="Mean absolute error of Qf")
    return axes


def _dots(axes: Axes, x: Values, y: Values, label: str) -> None:
    axes.plot(x, y, "o", ms=3.5, mew=0, color=ACCENT, label=label, rasterized=len(x) > MAX_MARKERS)
