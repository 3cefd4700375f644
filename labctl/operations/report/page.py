"""Gathers what a SAR run's report shows, and fills in its template."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from labctl.campaigns.thresholds import thresholds_of
from labctl.campaigns.verdict import judge
from labctl.domain.errors import StoredFileError
from labctl.domain.models import Model, Prediction
from labctl.domain.records import SarPoint
from labctl.domain.requests import Query
from labctl.domain.states import Outcome
from labctl.domain.thresholds import Thresholds
from labctl.operations.report import deviations, figures
from labctl.operations.report.templates import data_uri, fill, plot
from labctl.operations.report.threshold_figure import threshold_figure
from labctl.operations.report.uncertainty import isr_budget
from labctl.operations.results import image_png, sar_point
from labctl.operations.training_data import radar_of
from labctl.operations.waveforms import Shape, waveforms_of
from labctl.store.columns import Columns
from labctl.store.store import Store
lazy from labctl.operations.prediction import predict

_MAX_GROUPS, _MAX_REMARKS, _MAX_THRESHOLDS, _WORST_SHOWN = 12, 60, 200, 3
# Mild, clear and severe damage. Below about 0.1 an image is plain white.
_SHOWN_QF = (0.75, 0.45, 0.15)


@dataclass(frozen=True)
class _Group:
    """The points of one waveform."""

    title: str
    curves: str
    images: list[tuple[SarPoint, str | StoredFileError]]


@dataclass(frozen=True)
class _Predictor:
    model: Model
    scatter: str
    convergence: str
    samples: list[Prediction]
    problem: str | None  # with its file


def render_report(store: Store, run_id: int) -> str:
    run, points = store.runs.detail(run_id), store.points.columns(run_id)
    radar, planner, found = radar_of(run), run.campaign.get("planner", "grid"), thresholds_of(store, run)
    band_hz, references = radar.working_band_hz, store.references.of_run(run_id)
    clean = None if run.clean_qf is None else (run.clean_qf, run.clean_qf_spread or 0)
    scored, imaged = ~np.isnan(points["qf"]), points["outcome"] == Outcome.SCORED.encode()
    shapes, numbers = waveforms_of(points)
    listed = np.unique(numbers[scored]).tolist()
    groups = {shapes[k]: points[scored & (numbers == k)] for k in figures.spread(listed, _MAX_GROUPS)}
    remarkable = np.union1d(points["index"][~imaged], np.array(store.points.noted(run_id), int))
    worst = points["index"][imaged][points["qf"][imaged].argsort(kind="stable")[:_WORST_SHOWN]]
    model_id = store.models.latest_of_run(run_id)

    def pictures(indices: Iterable[int]) -> list[tuple[SarPoint, str | StoredFileError]]:
        """A table of results has no images."""
        return [(sar_point(store.points.get(run_id, k), run), _png(store, run_id, k)) for k in indices if references]

    def curves(group: Columns, against: str) -> str:
        return plot(figures.qf_curves(group, against, band_hz, clean, dots=planner == "adaptive"))

    # As in the paper's figures 7 and 9: one wide signal, slid across the edge of the band.
    slid = [shape for shape, group in groups.items() if planner == "grid" and len(np.unique(group["overlap_hz"])) > 3]
    return fill(
        "report/sar.html",
        run=run,
        radar=radar,
        reference=_png(store, run_id, None) if references else None,
        references=references,
        controls=store.references.controls(run_id),
        judgement=judge(store, run),
        budget=isr_budget(run, references),
        breaks=deviations.breaks(store, run),
        faults=deviations.retried_faults(store, run_id),
        worst=pictures(worst.tolist()),
        found=found,
        threshold_plots=_threshold_plots(found, band_hz) if found else [],
        max_thresholds=_MAX_THRESHOLDS,
        by_overlap=[(shape.title, curves(groups[shape], "overlap_hz")) for shape in slid],
        history=clean and plot(figures.reference_history(references, *clean)),
        shifted=np.count_nonzero(points["shift_px"]),
        remarkable=[sar_point(point, run) for point in store.points.chosen(run_id, remarkable[:_MAX_REMARKS])],
        remarks_left_out=len(remarkable[_MAX_REMARKS:]),
        groups=[_Group(s.title, curves(g, _axis(g, planner)), pictures(_telling(g))) for s, g in groups.items()],
        groups_left_out=len(listed) - len(groups),
        predictor=_predictor(store, model_id, groups) if model_id else None,
    )


def _axis(points: Columns, planner: str) -> str:
    """A search moves along ISR."""
    return "frequency_hz" if planner != "threshold" and len(np.unique(points["frequency_hz"])) > 2 else "isr_db"


def _telling(points: Columns) -> list[int]:
    """The indices of those to picture, from the frequency nearest to the carrier."""
    offsets_hz = np.abs(points["delta_f_hz"])
    central = points[(offsets_hz == offsets_hz.min()) & (points["outcome"] == Outcome.SCORED.encode())]
    closest = [int(central["index"][np.abs(central["qf"] - qf).argmin()]) for qf in _SHOWN_QF if len(central)]
    return list(dict.fromkeys(closest))


def _threshold_plots(found: Thresholds, working_band_hz: tuple[float, float]) -> list[tuple[str, str]]:
    shown = figures.spread(list(found.by_waveform().items()), _MAX_GROUPS)
    return [(title, plot(threshold_figure(found, listed, working_band_hz))) for title, listed in shown]


def _predictor(store: Store, model_id: int, groups: dict[Shape, Columns]) -> _Predictor:
    model, artefact = store.models.get(model_id)
    problem = store.artefacts.problem(artefact)
    queries = [_sample(shape, group) for shape, group in groups.items() if shape.signal in model.ranges]
    one_in = 1 + model.training_points // figures.MAX_MARKERS
    return _Predictor(
        model=model,
        scatter=plot(figures.predicted_against_true(store.models.points(model_id, one_in))),
        convergence=plot(figures.convergence(model.convergence)),
        samples=predict(store, model_id, queries, ["sample"] * len(queries)) if queries and not problem else [],
        problem=problem,
    )


def _sample(shape: Shape, group: Columns) -> Query:
    """With no bandwidth, the overlap at another frequency is unknown, so one of the group's own is taken."""
    if shape.bandwidth_hz is None:
        place = {name: float(group[name][len(group) // 2]) for name in ("delta_f_hz", "overlap_hz")}
    else:
        place = {"frequency_hz": _off_centre(group["frequency_hz"]), "bandwidth_hz": shape.bandwidth_hz}
    return Query(signal=shape.signal, period_s=shape.period_s, isr_db=_off_centre(group["isr_db"]), **place)


def _off_centre(values: np.typing.NDArray[np.float64]) -> float:
    """A value within the sweep, and seldom on its grid."""
    return float(0.4 * values.min() + 0.6 * values.max())


def _png(store: Store, run_id: int, index: int | None) -> str | StoredFileError:
    """The report shows the error in place of an image that is lost or damaged."""
    try:
        return data_uri("image/png", image_png(store, run_id, index))
    except StoredFileError as error:
        return error
