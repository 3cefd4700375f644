"""Whether a run meets the limits that its campaign states."""

import math

import numpy as np
from numpy.typing import NDArray

from labctl.campaigns.allowances import excesses
from labctl.campaigns.calibration_expiry import expired_calibration
from labctl.campaigns.limits import Limit
from labctl.campaigns.planners.options import ThresholdOptions
from labctl.campaigns.thresholds import GUARD_SPREADS, thresholds_of
from labctl.domain.interference import MAX_ISR_DB
from labctl.domain.quantities import format_hz
from labctl.domain.records import Judgement, LimitResult, RunDetail
from labctl.domain.states import Status, Verdict
from labctl.domain.thresholds import Threshold, Thresholds
from labctl.store.columns import Columns, distinct, within
from labctl.store.points import StoredPoint
from labctl.store.store import Store

_WORST_FIRST = (Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.PASS)


def _unfit(run: RunDetail, min_qf: float) -> str | None:
    """Why the run can decide nothing about this Qf."""
    if run.status != Status.FINISHED:
        return f"the run is {run.status}"
    if run.clean_qf is not None and run.clean_qf - _guard(run) < min_qf:
        return f"the clean Qf of {run.clean_qf:.3f} is not itself clear of {min_qf:g}"
    return None


def judge(store: Store, run: RunDetail) -> Judgement | None:
    """None if it states no limits."""
    if (found := thresholds_of(store, run)) and found.limit:
        results = _against_line(store, run, found)
    elif run.campaign.get("limit") and not run.manual:
        columns, limits = store.points.columns(run.id), map(Limit.model_validate, run.campaign["limit"])
        results = [_against_limit(store, run, columns, *numbered) for numbered in enumerate(limits, 1)]
    else:
        return None
    return Judgement(verdict=min((result.verdict for result in results), key=_WORST_FIRST.index), limits=results)


def _against_line(store: Store, run: RunDetail, found: Thresholds) -> list[LimitResult]:
    """One for each waveform."""
    results, columns = [], store.points.columns(run.id)
    allowed, references = ThresholdOptions.model_validate(run.campaign["threshold"]), store.references.of_run(run.id)
    for name, listed in found.by_waveform().items():
        verdict, detail = Verdict.INCONCLUSIVE, "none of its frequencies lies within the limit line"
        if thresholds := [threshold for threshold in listed if threshold.verdict]:
            verdict, detail = _line_verdict(thresholds, len(listed) - len(thresholds), found.required_margin_db)
        if verdict == Verdict.PASS:
            beyond = excesses(allowed, columns[_relied_on(columns, thresholds, found)], references)
            doubts = [excess.words for excess in beyond] + _doubts_of_run(run, columns, run.points_unconfirmed)
            if broken := [excess.words for excess in beyond if excess.stated]:
                verdict, detail = Verdict.FAIL, broken[0]
            elif doubts:
                verdict, detail = Verdict.INCONCLUSIVE, doubts[0]
        if reason := _unfit(run, found.qf):
            verdict, detail = Verdict.INCONCLUSIVE, reason
        points = sum(threshold.points for threshold in thresholds)
        results.append(
            LimitResult(name=name, verdict=verdict, points=points, worst_qf=None, worst_point=None, detail=detail)
        )
    return results


def _line_verdict(thresholds: list[Threshold], outside: int, margin_db: float) -> tuple[Verdict, str]:
    worst = min(thresholds, key=_rank)
    count = f"{sum(t.verdict == Verdict.PASS for t in thresholds)} of {len(thresholds)} frequencies pass"
    detail = f"{count}; the worst is {format_hz(worst.frequency_hz)}, {worst.summary}, "
    detail += f"against a limit of {worst.limit_db:.1f} dB"
    if margin_db:
        detail += f" and a margin of {margin_db:g} dB"
    if outside:
        detail += f"; {outside} more lie outside the limit line, and are not judged"
    return worst.verdict or Verdict.INCONCLUSIVE, detail


def _relied_on(columns: Columns, thresholds: list[Threshold], found: Thresholds) -> NDArray[np.bool_]:
    """At each frequency, the points that keep their Qf, up to the first that is at or above the line."""
    relied_on = np.zeros(len(columns), bool)
    for one in thresholds:
        its = (columns["signal"] == one.signal.encode()) & (columns["qf"] >= found.qf)
        for name in ("frequency_hz", "bandwidth_hz", "period_s"):
            its &= columns[name] == getattr(one, name)
        above = its & (columns["isr_db"] >= (one.limit_db or 0) + found.required_margin_db)
        relied_on |= its & (columns["isr_db"] <= columns["isr_db"][above].min(initial=np.inf))
    return relied_on


def _rank(threshold: Threshold) -> tuple[int, float]:
    reached_db = next((db for db in (threshold.threshold_db, threshold.passes_at_db) if db is not None), -math.inf)
    return _WORST_FIRST.index(threshold.verdict), reached_db - (threshold.limit_db or 0)


def _against_limit(store: Store, run: RunDetail, columns: Columns, number: int, limit: Limit) -> LimitResult:
    covered = within(columns, limit.points)
    scored, points = covered & ~np.isnan(columns["qf"]), int(np.count_nonzero(covered))
    lowest = np.where(scored, columns["qf"], np.inf).argmin() if scored.any() else None
    worst = None if lowest is None else store.points.get(run.id, int(columns["index"][lowest]))
    unscored = points - np.count_nonzero(scored)
    doubts = [f"{unscored} of its points have no score"] if unscored else []
    unconfirmed = np.isin(columns["index"][covered], store.points.unconfirmed(run.id))
    doubts += _doubts_of_run(run, columns, int(np.count_nonzero(unconfirmed)))
    beyond = excesses(limit, columns[covered], store.references.of_run(run.id))
    doubts += [excess.words for excess in beyond]
    if (short := _unreached(columns, covered, limit, _guard(run))) is not None:
        highest = store.points.get(run.id, short).interference
        doubts.append(f"it holds up to {highest}, but no point shows that it does at {limit.max_isr_db:g} dB")
    if edge_hz := limit.unswept_edge_hz(np.unique(columns["frequency_hz"][within(columns, limit.of_signal)]).tolist()):
        doubts.append(f"it holds at its points, but the sweep stops short of {format_hz(edge_hz)}")
    verdict, detail = _decide(run, limit.min_qf, worst, doubts)
    if verdict != Verdict.FAIL and not _unfit(run, limit.min_qf) and (broken := [e.words for e in beyond if e.stated]):
        verdict, detail = Verdict.FAIL, broken[0]
    return LimitResult(
        name=limit.name or f"limit {number}",
        scope=limit.scope,
        verdict=verdict,
        points=points,
        worst_qf=worst.qf if worst else None,
        worst_point=worst.index if worst else None,
        detail=detail,
    )


def _unreached(columns: Columns, covered: NDArray[np.bool_], limit: Limit, guard: float) -> int | None:
    """The highest covered point of a signal that was not taken at the limit's ISR, and did not pass above it."""
    if limit.max_isr_db == MAX_ISR_DB:
        return None
    tones, tone = distinct([columns[name] for name in ("signal", "frequency_hz", "bandwidth_hz", "period_s")])
    isr_db, reached = columns["isr_db"], np.zeros(len(tones), bool)
    passed_above = (isr_db > limit.max_isr_db) & (columns["qf"] >= limit.min_qf + guard)
    reached[tone[passed_above | (isr_db == limit.max_isr_db)]] = True
    short = covered & ~reached[tone]
    return int(columns["index"][np.where(short, isr_db, -np.inf).argmax()]) if short.any() else None


def _guard(run: RunDetail) -> float:
    return GUARD_SPREADS * (run.clean_qf_spread or 0)


def _doubts_of_run(run: RunDetail, columns: Columns, unconfirmed: int) -> list[str]:
    """What keeps any limit from passing, whatever its scores."""
    doubts = []
    if unconfirmed:
        doubts.append(f"{unconfirmed} of its points are unconfirmed: nothing shows that the interference arrived")
    if expired := expired_calibration(run):
        doubts.append(expired)
    # A radar that rescales one image rescales all, whether or not that shows in each.
    if autoscaled := np.count_nonzero(columns["autoscaled"]):
        doubts.append(f"{autoscaled} of the run's images look autoscaled")
    return doubts


def _decide(run: RunDetail, min_qf: float, worst: StoredPoint | None, doubts: list[str]) -> tuple[Verdict, str]:
    if reason := _unfit(run, min_qf):
        return Verdict.INCONCLUSIVE, reason
    if worst is None or (qf := worst.qf) is None:
        return Verdict.INCONCLUSIVE, "none of its points was tested"
    guard, lowest = _guard(run), f"the lowest Qf is {qf:.3f}, for {worst.interference}"
    if qf < min_qf - guard:
        return Verdict.FAIL, f"{lowest}, against a limit of {min_qf:g}"
    if doubts:
        return Verdict.INCONCLUSIVE, doubts[0]
    if qf < min_qf + guard:
        return Verdict.INCONCLUSIVE, f"{lowest}, which is within {guard:.3f} of the limit of {min_qf:g}"
    return Verdict.PASS, f"{lowest}, against a limit of {min_qf:g}"
