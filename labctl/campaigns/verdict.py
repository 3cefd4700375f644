"""Whether a run meets the limits that its campaign states."""

from dataclasses import dataclass

from labctl.campaigns.campaign_file import Campaign, Limit
from labctl.domain.interference import Interference
from labctl.domain.records import Judgement, LimitResult, RunDetail
from labctl.domain.states import Status, Verdict
from labctl.store.points import StoredPoint
from labctl.store.store import Store

_GUARD_SPREADS = 2  # a Qf nearer the limit than this many of the clean spread decides nothing


@dataclass
class _Tally:
    limit: Limit
    points: int = 0
    unscored: int = 0
    autoscaled: int = 0
    worst: tuple[float, int, Interference] | None = None

    def count(self, point: StoredPoint) -> None:
        setting = Interference(**{name: point.setting[name] for name in Interference.__dataclass_fields__})
        if not self.limit.covers(setting.signal, setting.frequency_hz, setting.isr_db):
            return
        self.points += 1
        self.autoscaled += bool(point.observed.get("autoscaled"))
        if point.score is None:
            self.unscored += 1
        elif self.worst is None or point.score.value < self.worst[0]:
            self.worst = point.score.value, point.index, setting

    def decide(self, run: RunDetail) -> tuple[Verdict, str]:
        min_qf, guard = self.limit.min_qf, _GUARD_SPREADS * (run.clean_qf_spread or 0)
        if run.status != Status.FINISHED:
            return Verdict.INCONCLUSIVE, f"the run is {run.status}"
        if run.clean_qf is not None and run.clean_qf - guard < min_qf:
            return Verdict.INCONCLUSIVE, f"the clean Qf of {run.clean_qf:.3f} is not itself clear of {min_qf:g}"
        if self.worst is None:
            return Verdict.INCONCLUSIVE, "none of its points was tested"
        qf, worst = self.worst[0], f"the lowest Qf is {self.worst[0]:.3f}, for {self.worst[2]}"
        if qf < min_qf - guard:
            return Verdict.FAIL, f"{worst}, against a limit of {min_qf:g}"
        doubts = {
            f"{self.unscored} of its points have no score": self.unscored,
            f"{self.autoscaled} of its images look autoscaled": self.autoscaled,
            f"{worst}, which is within {guard:.3f} of the limit of {min_qf:g}": qf < min_qf + guard,
        }
        doubt = next((text for text, present in doubts.items() if present), None)
        return (Verdict.INCONCLUSIVE, doubt) if doubt else (Verdict.PASS, f"{worst}, against a limit of {min_qf:g}")


def judge(store: Store, run: RunDetail) -> Judgement | None:
    """None if it states no limits."""
    if run.manual or not run.campaign.get("limit"):
        return None
    tallies, results = [_Tally(limit) for limit in Campaign.model_validate(run.campaign).limits], []
    for point in store.points.stored(run.id):
        for tally in tallies:
            tally.count(point)
    for number, tally in enumerate(tallies, 1):
        (verdict, detail), (qf, index, _) = tally.decide(run), tally.worst or (None, None, None)
        name = tally.limit.name or f"limit {number}"
        results.append(
            LimitResult(name=name, verdict=verdict, points=tally.points, worst_qf=qf, worst_point=index, detail=detail)
        )
    found = {result.verdict for result in results}
    overall = next(verdict for verdict in (Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.PASS) if verdict in found)
    return Judgement(verdict=overall, limits=results)
