"""Further scores for a run, from its stored metrics. No earlier score changes."""

from collections.abc import Sequence

from labctl.domain.errors import ConflictError, InputError
from labctl.domain.records import Profile
from labctl.domain.requests import Rescoring
from labctl.domain.states import Outcome
from labctl.scoring.quality import AS_GIVEN, DEFAULT_PROFILE, ScoringProfile
from labctl.store.points import Score, StoredPoint
from labctl.store.store import Store

PAPER = "paper"


def paper_profile(store: Store, run_ids: Sequence[int]) -> ScoringProfile | None:
    """None if the runs have no image between them."""
    points = (point for run_id in run_ids for point in store.points.stored(store.runs.get(run_id, "sar").id))
    sample = [_metrics(point) for point in points if point.outcome == Outcome.SCORED]
    return ScoringProfile.paper(sample) if sample else None


def qf_under(profile: ScoringProfile, point: StoredPoint) -> float:
    return profile.qf(_metrics(point)) if point.outcome == Outcome.SCORED else 0.0


def _metrics(point: StoredPoint) -> dict[str, float]:
    """An imported table's one SSIM serves for both kinds."""
    metrics = point.score.metrics if point.score else {}
    if not DEFAULT_PROFILE.bounds.keys() <= metrics.keys():
        raise InputError(f"profile: point {point.index} was imported without its PCC, SSIM and PSNR, so it has one Qf")
    return {"ssim_global": metrics["ssim"]} | metrics


def rescore(store: Store, run_id: int, request: Rescoring) -> Profile:
    if (run := store.runs.get(run_id, "sar")).status.active:
        raise ConflictError(f"run {run_id} is {run.status}; rescore it once it has ended")
    profile = _profile(store, run_id, request)
    scoring = ScoringProfile(profile.name, profile.bounds)
    done = {point.id for point, _ in store.points.scored(run_id, profile.name)}
    scores = {
        point.id: Score(profile.name, score.metrics, qf_under(scoring, point))
        for point, score in store.points.scored(run_id)
        if point.id not in done
    }
    store.profiles.add(profile)
    store.points.add_scores(run_id, scores)
    return profile


def _profile(store: Store, run_id: int, request: Rescoring) -> Profile:
    if request.name in (DEFAULT_PROFILE.name, PAPER) or request.name.startswith(AS_GIVEN):
        raise InputError(f"name: {request.name} is labctl's own; choose another")
    if request.bounds:
        if request.over:
            raise InputError("over: it is for the paper's bounds, so leave out either it or bounds")
        if reversed_bounds := [metric for metric, (low, high) in request.bounds.items() if not low < high]:
            raise InputError(f"bounds.{reversed_bounds[0]}: give the value that counts as 0, then a higher one for 1")
        if beyond := [metric for metric, (_, high) in request.bounds.items() if metric != "psnr_db" and high > 1]:
            raise InputError(f"bounds.{beyond[0]}: it is never above 1, so give its bounds as shares, not percentages")
        return Profile(name=request.name, bounds=dict(request.bounds.items()))
    known = [profile for profile in store.profiles.all() if profile.name == request.name]
    if known and not request.over:
        return known[0]
    if (paper := paper_profile(store, [run_id, *request.over])) is None:
        raise InputError(f"bounds: run {run_id} has no image to take the paper's bounds from")
    return Profile(name=request.name, bounds=paper.bounds)
