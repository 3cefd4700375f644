"""A run's thresholds, read from its stored points and set against its limit line."""

from collections import Counter

from labctl.campaigns.campaign_file import Campaign
from labctl.campaigns.planners.options import ThresholdOptions
from labctl.campaigns.planners.probe import known_of
from labctl.campaigns.planners.threshold import Bracket
from labctl.campaigns.sweeps import tone_of
from labctl.campaigns.titles import waveform_title
from labctl.domain.errors import InputError
from labctl.domain.interference import Interference
from labctl.domain.records import RunDetail
from labctl.domain.states import Verdict
from labctl.domain.thresholds import Finding, Threshold, Thresholds
from labctl.store.store import Store

GUARD_SPREADS = 2  # a Qf nearer a limit than this many of the clean spread decides nothing


def check_clear_of_clean(qf: float, clean_qf: float, spread: float) -> None:
    if qf >= (highest := clean_qf - GUARD_SPREADS * spread):
        raise InputError(
            f"threshold.qf: {qf:g} cannot be told from no interference, which gives a Qf of {clean_qf:.3f} with a "
            f"spread of {spread:.4f}; start a new run with a value below {highest:.3f}, or with a higher echo_level"
        )


def thresholds_of(store: Store, run: RunDetail) -> Thresholds | None:
    """None for a run of another planner."""
    campaign = Campaign.model_validate(run.campaign) if run.campaign.get("threshold") else None
    if not (campaign and (options := campaign.threshold)):
        return None
    points = [(point.interference, point.qf) for point in store.points.stored(run.id)]
    known, counts = known_of(points, ladders := campaign.ladders()), Counter(tone_of(s) for s, _ in points)
    guard_qf, found = GUARD_SPREADS * (run.clean_qf_spread or 0), []
    for tone in sorted(ladders, key=lambda tone: (tone.signal, tone.bandwidth_hz, tone.period_s, tone.frequency_hz)):
        bracket = Bracket.of(tone, ladders[tone].levels_db, known, options.qf)
        found.append(_threshold(tone, bracket, options, guard_qf, counts[tone]))
    limit = [(corner.frequency_hz, corner.isr_db) for corner in options.limit]
    return Thresholds(qf=options.qf, limit=limit, required_margin_db=options.margin_db, thresholds=found)


def _threshold(
    tone: Interference, bracket: Bracket, options: ThresholdOptions, guard_qf: float, points: int
) -> Threshold:
    found_db, limit_db = bracket.threshold_db, options.limit_db(tone.frequency_hz)
    return Threshold(
        waveform=waveform_title(tone.signal, tone.bandwidth_hz, tone.period_s),
        signal=tone.signal,
        frequency_hz=tone.frequency_hz,
        bandwidth_hz=tone.bandwidth_hz,
        period_s=tone.period_s,
        qf=options.qf,
        finding=bracket.finding,
        threshold_db=found_db,
        passes_at_db=bracket.passes_db,
        fails_at_db=bracket.fails_db,
        limit_db=limit_db,
        margin_db=None if found_db is None or limit_db is None else found_db - limit_db,
        verdict=None if limit_db is None else _verdict(bracket, options.required_db(limit_db), guard_qf),
        points=points,
        summary=_summary(bracket),
    )


def _verdict(bracket: Bracket, required_db: float, guard_qf: float) -> Verdict:
    """It must hold with Qf moved either way by the guard."""
    target_qf, (low_db, high_db) = bracket.target_qf, bracket.span_db
    passed_db = [db for db, qf in bracket.qf.items() if db <= low_db and qf >= target_qf + guard_qf]
    failed_db = [db for db, qf in bracket.qf.items() if qf < target_qf - guard_qf]
    # An image is lost all at once, anywhere between the two levels, so no verdict rests on a line drawn to its Qf of 0.
    if bracket.finding == Finding.FOUND and bracket.qf[high_db] > 0:
        passed_db.append(min(high_db, bracket.crossing_db(target_qf + guard_qf)))
        failed_db.append(max(low_db, bracket.crossing_db(target_qf - guard_qf)))
    if any(db >= required_db for db in passed_db):
        return Verdict.PASS
    return Verdict.FAIL if any(db <= required_db for db in failed_db) else Verdict.INCONCLUSIVE


def _summary(bracket: Bracket) -> str:
    low_db, high_db = bracket.span_db
    match bracket.finding:
        case Finding.FOUND:
            return f"{bracket.threshold_db:.1f} dB"
        case Finding.ABOVE:
            return f"not susceptible up to {low_db:g} dB"
        case Finding.BELOW:
            return f"already below at {high_db:g} dB"
    ends = [f"{verb} at {db:g} dB" for verb, db in (("passes", low_db), ("fails", high_db)) if db in bracket.qf]
    return f"unresolved: {' and '.join(ends)}" if ends else "not tested"
