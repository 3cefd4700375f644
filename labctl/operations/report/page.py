"""Gathers what a SAR run's report shows, and fills in its template."""

import heapq
from collections import defaultdict
from dataclasses import dataclass

from labctl.campaigns.thresholds import thresholds_of
from labctl.campaigns.titles import waveform_title
from labctl.campaigns.verdict import judge
from labctl.domain.models import Model, Prediction
from labctl.domain.records import SarPoint
from labctl.domain.requests import Query
from labctl.domain.states import Outcome
from labctl.domain.thresholds import Thresholds
from labctl.operations.prediction import predict
from labctl.operations.report import deviations, figures
from labctl.operations.report.templates import data_uri, fill, plot
from labctl.operations.report.threshold_figure import threshold_figure
from labctl.operations.report.uncertainty import isr_budget
from labctl.operations.results import image_png, sar_points
from labctl.operations.training_data import radar_of
from labctl.store.store import Store

_MAX_GROUPS, _MAX_REMARKS, _MAX_THRESHOLDS, _WORST_SHOWN = 12, 60, 200, 3
# Mild, clear and severe damage. Below about 0.1 an image is plain white.
_SHOWN_QF = (0.75, 0.45, 0.15)


@dataclass(frozen=True)
class _Group:
    """The points of one waveform."""

    title: str
    curves: str
    images: list[tuple[SarPoint, str]]


@dataclass(frozen=True)
class _Predictor:
    model: Model
    scatter: str
    convergence: str
    samples: list[Prediction]


def render_report(store: Store, run_id: int) -> str:
    run, points = store.runs.detail(run_id), list(sar_points(store, run_id))
    radar, planner, found = radar_of(run), run.campaign.get("planner", "grid"), thresholds_of(store, run)
    band_hz = radar.working_band_hz
    waveforms: dict[tuple[str, float | None, float], list[SarPoint]] = defaultdict(list)
    for point in (point for point in points if point.qf is not None):
        waveforms[point.signal, point.bandwidth_hz, point.period_s].append(point)
    groups = list(waveforms.values())
    shown = figures.spread(groups, _MAX_GROUPS)
    references = store.references.of_run(run_id)
    remarkable = [point for point in points if point.note or point.outcome != Outcome.SCORED]
    imaged = (point for point in points if point.outcome == Outcome.SCORED)
    worst = heapq.nsmallest(_WORST_SHOWN, imaged, key=lambda point: point.qf or 0)
    model_id = store.models.latest_of_run(run_id)

    def pictures(chosen: list[SarPoint]) -> list[tuple[SarPoint, str]]:
        """A table of results has no images."""
        return [(point, _png(store, run_id, point.index)) for point in chosen] if references else []

    return fill(
        "report/sar.html",
        run=run,
        radar=radar,
        reference=_png(store, run_id, None) if references else None,
        references=references,
        judgement=judge(store, run),
        budget=isr_budget(run, references),
        breaks=deviations.breaks(store, run),
        faults=deviations.retried_faults(store, run_id),
        worst=pictures(worst),
        found=found,
        threshold_plots=_threshold_plots(found, band_hz) if found else [],
        max_thresholds=_MAX_THRESHOLDS,
        by_overlap=_overlap_curves(shown, band_hz) if planner == "grid" else [],
        history=plot(figures.reference_history(references, run.clean_qf, run.clean_qf_spread or 0))
        if run.clean_qf is not None
        else None,
        shifted=sum(bool(point.shift_rows or point.shift_columns) for point in points),
        remarkable=remarkable[:_MAX_REMARKS],
        remarks_left_out=len(remarkable[_MAX_REMARKS:]),
        groups=[_Group(_title(g[0]), _curves(g, planner, band_hz), pictures(_telling(g))) for g in shown],
        groups_left_out=len(groups) - len(shown),
        predictor=_predictor(store, model_id, shown) if model_id else None,
    )


def _title(point: SarPoint) -> str:
    return waveform_title(point.signal, point.bandwidth_hz, point.period_s)


def _curves(points: list[SarPoint], planner: str, working_band_hz: tuple[float, float]) -> str:
    """A search moves along ISR, and the adaptive planner's points lie along neither axis."""
    across = planner != "threshold" and len({point.frequency_hz for point in points}) > 2
    against = "frequency_hz" if across else "isr_db"
    return plot(figures.qf_curves(points, against, working_band_hz, dots=planner == "adaptive"))


def _telling(points: list[SarPoint]) -> list[SarPoint]:
    """Those to picture, from the frequency nearest to the carrier."""
    nearest_hz = min(abs(point.delta_f_hz) for point in points)
    central = [point for point in points if abs(point.delta_f_hz) == nearest_hz and point.outcome == Outcome.SCORED]
    closest = [min(central, key=lambda point: abs((point.qf or 0) - qf)) for qf in _SHOWN_QF if central]
    return list({point.index: point for point in closest}.values())


def _threshold_plots(found: Thresholds, working_band_hz: tuple[float, float]) -> list[tuple[str, str]]:
    shown = figures.spread(list(found.by_waveform().items()), _MAX_GROUPS)
    return [(title, plot(threshold_figure(found, listed, working_band_hz))) for title, listed in shown]


def _overlap_curves(groups: list[list[SarPoint]], working_band_hz: tuple[float, float]) -> list[tuple[str, str]]:
    """As in the paper's figures 7 and 9: one wide signal, slid across the edge of the band."""
    varied = [group for group in groups if len({point.overlap_hz for point in group}) > 3]
    return [(_title(group[0]), plot(figures.qf_curves(group, "overlap_hz", working_band_hz))) for group in varied]


def _predictor(store: Store, model_id: int, groups: list[list[SarPoint]]) -> _Predictor:
    model, _ = store.models.get(model_id)
    queries = [_sample(group) for group in groups if group[0].signal in model.ranges]
    return _Predictor(
        model=model,
        scatter=plot(figures.predicted_against_true(store.models.points(model_id))),
        convergence=plot(figures.convergence(model.convergence)),
        samples=predict(store, model_id, queries, ["sample"] * len(queries)) if queries else [],
    )


def _sample(group: list[SarPoint]) -> Query:
    """With no bandwidth, the overlap at another frequency is unknown, so one of the group's own is taken."""
    middle, isr_db = group[len(group) // 2], _off_centre([point.isr_db for point in group])
    query = Query(signal=middle.signal, period_s=middle.period_s, isr_db=isr_db)
    if middle.bandwidth_hz is None:
        return query.model_copy(update={"delta_f_hz": middle.delta_f_hz, "overlap_hz": middle.overlap_hz})
    frequency_hz = _off_centre([point.frequency_hz for point in group])
    return query.model_copy(update={"frequency_hz": frequency_hz, "bandwidth_hz": middle.bandwidth_hz})


def _off_centre(values: list[float]) -> float:
    """A value within the sweep, and seldom on its grid."""
    return 0.4 * min(values) + 0.6 * max(values)


def _png(store: Store, run_id: int, index: int | None) -> str:
    return data_uri("image/png", image_png(store, run_id, index))
