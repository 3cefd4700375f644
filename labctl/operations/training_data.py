"""Which runs a model learns from."""

from collections.abc import Iterable

from labctl.domain.errors import InputError
from labctl.domain.records import RunDetail
from labctl.domain.requests import ComparisonRequest, TrainingRequest
from labctl.domain.states import Origin
from labctl.domain.tables import SETTING_DIGITS, as_saved
from labctl.sar.profile import RadarProfile
from labctl.store.columns import Columns
from labctl.store.store import Store

_MAX_COMPARED = 50_000  # SVR's time grows faster than the square of the points
_SETTING = ["signal", "delta_f_hz", "overlap_hz", "period_s", "bandwidth_hz", "isr_db", "repeat"]


def radar_of(run: RunDetail) -> RadarProfile:
    return RadarProfile.model_validate(run.campaign["radar"])


def origins_of(runs: Iterable[RunDetail]) -> list[Origin]:
    return sorted({run.origin for run in runs if run.origin})


def saved_rows(points: Columns) -> list[tuple[str, str]]:
    """Each point's setting and its Qf, as text that is equal for rows that two tables share."""
    settings = (as_saved(setting, SETTING_DIGITS) for setting in points[_SETTING].tolist())
    return [(setting, as_saved([qf])) for setting, qf in zip(settings, points["qf"].tolist(), strict=True)]


def choose_runs(store: Store, request: TrainingRequest) -> list[RunDetail]:
    chosen = sorted(set(request.runs)) or store.runs.like(None, "sar") or store.runs.like(None, "rcs")
    runs = [store.runs.detail(run_id) for run_id in chosen]
    if not runs:
        raise InputError("there are no points to train on; run a campaign or import a table first")
    for run in runs:
        if isinstance(request, ComparisonRequest) and run.kind != "sar":
            raise InputError(f"runs: this compares predictors of Qf, and run {run.id} is {run.kind.upper()}")
        if not run.points_done:
            raise InputError(f"runs: run {run.id} has no points")
        if problem := _obstacle(runs[0], run, request):
            raise InputError(f"runs: runs {runs[0].id} and {run.id} {problem}")
        if request.profile not in (None, "paper", *store.points.profiles(run.id)):
            raise InputError(f"profile: run {run.id} has no scores under {request.profile}; see labctl rescore")
    if isinstance(request, ComparisonRequest) and (count := sum(run.points_done for run in runs)) > _MAX_COMPARED:
        raise InputError(
            f"runs: they have {count:,} points, and a comparison takes {_MAX_COMPARED:,}; choose with --run"
        )
    return runs


def _obstacle(first: RunDetail, run: RunDetail, request: TrainingRequest) -> str | None:
    if run.kind != first.kind:
        return f"are of different kinds ({first.kind.upper()} and {run.kind.upper()})"
    if run.kind == "sar":
        if len({(radar.carrier_hz, radar.working_band_hz) for radar in map(radar_of, (first, run))}) > 1:
            return "differ in carrier or working band"
        if run.scoring_profile != first.scoring_profile and not request.profile:
            return f"are scored under different profiles ({first.scoring_profile} and {run.scoring_profile})"
    if run.context == first.context or request.mix:
        return None
    how = "radar, scene, echo level or LFM timing" if run.kind == "sar" else "band or processing"
    how = how if run.origin == first.origin else f"{first.origin} and {run.origin}"
    return f"are not alike ({how}); give --mix to pool them anyway"
