"""Whether a run meets the limits that its campaign states."""

import math
from dataclasses import dataclass

from labctl.campaigns.campaign_file import Campaign, Limit
from labctl.campaigns.thresholds import GUARD_SPREADS, thresholds_of
from labctl.domain.interference import Interference
from labctl.domain.quantities import format_hz
from labctl.domain.records import Judgement, LimitResult, RunDetail
from labctl.domain.states import Status, Verdict
from labctl.domain.thresholds import Threshold, Thresholds
from labctl.store.points import StoredPoint
from labctl.store.store import Store

_WORST_FIRST = (Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.PASS)


@dataclass
class _Tally:
    limit: Limit
    points: int = 0
    unscored: int = 0
    autoscaled: int = 0
    worst: tuple[float, int, Interference] | None = None

    def count(self, point: StoredPoint) -> None:
        setting = point.interference
        if not self.limit.covers(setting.signal, setting.frequency_hz, setting.isr_db):
            return
        self.points += 1
        self.autoscaled += bool(point.observed.get("autoscaled"))
        if point.score is None:
            self.unscored += 1
        elif self.worst is None or point.score.value < self.worst[0]:
            self.worst = point.score.value, point.index, setting

    def decide(self, run: RunDetail) -> tuple[Verdict, str]:
        min_qf, guard = self.limit.min_qf, GUARD_SPREADS * (run.clean_qf_spread or 0)
        if reason := _unfit(run, min_qf):
            return Verdict.INCONCLUSIVE, reason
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


def _unfit(run: RunDetail, min_qf: float) -> str | None:
    """Why the run can decide nothing about this Qf."""
    if run.status != Status.FINISHED:
        return f"the run is {run.status}"
    if run.clean_qf is not None and run.clean_qf - GUARD_SPREADS * (run.clean_qf_spread or 0) < min_qf:
        return f"the clean Qf of {run.clean_qf:.3f} is not itself clear of {min_qf:g}"
    return None


def judge(store: Store, run: RunDetail) -> Judgement | None:
    """None if it states no limits."""
    if (found := thresholds_of(store, run)) and found.limit:
        results = _against_line(store, run, found)
    elif run.campaign.get("limit") and not run.manual:
        results = _against_limits(store, run)
    else:
        return None
    return Judgement(verdict=min((result.verdict for result in results), key=_WORST_FIRST.index), limits=results)


def _against_line(store: Store, run: RunDetail, found: Thresholds) -> list[LimitResult]:
    """One for each waveform that has a frequency within the line."""
    results = []
    autoscaled = sum(bool(point.observed.get("autoscaled")) for point in store.points.stored(run.id))
    for name, listed in found.by_waveform().items():
        if not (thresholds := [threshold for threshold in listed if threshold.verdict]):
            continue
        worst = min(thresholds, key=_rank)
        verdict = worst.verdict or Verdict.INCONCLUSIVE
        count = f"{sum(t.verdict == Verdict.PASS for t in thresholds)} of {len(thresholds)} frequencies pass"
        detail = f"{count}; the worst is {format_hz(worst.frequency_hz)}, {worst.summary}, "
        detail += f"against a limit of {worst.limit_db:.1f} dB"
        detail += f" and a margin of {found.required_margin_db:g} dB" * bool(found.required_margin_db)
        doubt = f"{autoscaled} images look autoscaled" if autoscaled and verdict == Verdict.PASS else None
        if reason := _unfit(run, found.qf) or doubt:
            verdict, detail = Verdict.INCONCLUSIVE, reason
        points = sum(threshold.points for threshold in thresholds)
        results.append(
            LimitResult(name=name, verdict=verdict, points=points, worst_qf=None, worst_point=None, detail=detail)
        )
    return results


def _rank(threshold: Threshold) -> tuple[int, float]:
    reached_db = next((db for db in (threshold.threshold_db, threshold.passes_at_db) if db is not None), -math.inf)
    return _WORST_FIRST.index(threshold.verdict), reached_db - (threshold.limit_db or 0)


def _against_limits(store: Store, run: RunDetail) -> list[LimitResult]:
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
    return results
