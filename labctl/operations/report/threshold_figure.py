"""Threshold against frequency, with the limit line and its margin."""

import numpy as np
from matplotlib.axes import Axes

from labctl.domain.thresholds import Finding, Threshold, Thresholds
from labctl.operations.report.figures import ACCENT, new_axes, shade_band

_THRESHOLD, _LIMIT = "#1769aa", ACCENT


def threshold_figure(found: Thresholds, listed: list[Threshold], working_band_hz: tuple[float, float]) -> Axes:
    """Of one waveform. A bound is a triangle that points to where the threshold is, and no line joins it."""
    axes, ghz = new_axes(), np.array([threshold.frequency_hz for threshold in listed]) / 1e9
    axes.update_datalim([(ghz[0], 0), (ghz[-1], 0)], updatey=False)
    open_ended = [threshold.finding != Finding.FOUND for threshold in listed]
    for values_db, style, label in (
        ([t.threshold_db for t in listed], "o-", "Threshold"),
        (np.where(open_ended, np.array([t.passes_at_db for t in listed], float), np.nan), "^", "Above this"),
        (np.where(open_ended, np.array([t.fails_at_db for t in listed], float), np.nan), "v", "Below this"),
    ):
        if not np.isnan(isr_db := np.array(values_db, float)).all():
            face, size = (_THRESHOLD, 4) if style == "o-" else ("white", 6)
            axes.plot(ghz, isr_db, style, color=_THRESHOLD, mfc=face, ms=size, label=label, zorder=3)
    axes.autoscale_view()
    shade_band(axes, working_band_hz)
    if found.limit:
        _draw_limit(axes, found)
    axes.set(xlabel="Frequency (GHz)", ylabel=f"ISR at Qf {found.qf:g} (dB)")
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=5, frameon=False, fontsize=8, columnspacing=1)
    return axes


def _draw_limit(axes: Axes, found: Thresholds) -> None:
    frequency_hz, limit_db = np.array(found.limit).T
    axes.plot(frequency_hz / 1e9, limit_db, color=_LIMIT, label="Limit")
    if margin_db := found.required_margin_db:
        axes.fill_between(
            frequency_hz / 1e9, limit_db, limit_db + margin_db, color=_LIMIT, alpha=0.2, lw=0, label="Margin"
        )
