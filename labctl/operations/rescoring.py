"""Further scores for a run, from its stored metrics. No earlier score changes."""

from collections.abc import Sequence

from labctl.domain.errors import ConflictError, InputError
from labctl.domain.records import Profile
from labctl.domain.requests import Rescoring
from labctl.scoring.metrics import Metrics
from labctl.scoring.quality import DEFAULT_PROFILE, ScoringProfile
from labctl.store.points import Score
from labctl.store.store import Store

PAPER = "paper"


def paper_profile(store: Store, run_ids: Sequence[int]) -> ScoringProfile | None:
    """None if the runs have no image between them."""
    scores = (s for run_id in run_ids for _, s in store.points.scored(store.runs.get(run_id).id, DEFAULT_PROFILE.name))
    sample = [Metrics(**score.metrics) for score in scores if score.metrics]
    return ScoringProfile.paper(sample) if sample else None


def rescore(store: Store, run_id: int, request: Rescoring) -> Profile:
    if (run := store.runs.get(run_id)).status.active:
        raise ConflictError(f"run {run_id} is {run.status}; rescore it once it has ended")
    profile = _profile(store, run_id, request)
    store.profiles.add(profile)
    scoring, done = (
        ScoringProfile(profile.name, profile.bounds),
        {p.id for p, _ in store.points.scored(run_id, profile.name)},
    )
    store.points.add_scores(
        {
            point.id: Score(profile.name, score.metrics, scoring.qf(Metrics(**score.metrics)) if score.metrics else 0.0)
            for point, score in store.points.scored(run_id, DEFAULT_PROFILE.name)
            if point.id not in done
        }
    )
    return profile


def _profile(store: Store, run_id: int, request: Rescoring) -> Profile:
    if request.name in (DEFAULT_PROFILE.name, PAPER):
        raise InputError(f"name: {request.name} is labctl's own; choose another")
    if request.bounds:
        if request.over:
            raise InputError("over: it is for the paper's bounds, so leave out either it or bounds")
        if reversed_bounds := [metric for metric, (low, high) in request.bounds.items() if not low < high]:
            raise InputError(f"bounds.{reversed_bounds[0]}: give the value that counts as 0, then a higher one for 1")
        return Profile(name=request.name, bounds=dict(request.bounds.items()))
    known = [profile for profile in store.profiles.all() if profile.name == request.name]
    if known and not request.over:
        return known[0]
    if (paper := paper_profile(store, [run_id, *request.over])) is None:
        raise InputError(f"bounds: run {run_id} has no image to take the paper's bounds from")
    return Profile(name=request.name, bounds=paper.bounds)
