"""What a campaign would take, found with no instrument."""

import itertools
import math
import shutil
import statistics

from labctl.bench.bench_file import BenchFile
from labctl.bench.limits import input_limit_dbm
from labctl.campaigns.campaign_file import Campaign
from labctl.campaigns.control import NOT_ALLOWED, choose_control
from labctl.campaigns.echoes import echo_of
from labctl.campaigns.plan import Plan
from labctl.campaigns.rcs.campaign_file import RcsCampaign
from labctl.campaigns.set_up import losses_of
from labctl.campaigns.timing import most_timing_captures
from labctl.domain.errors import naming
from labctl.domain.records import Estimate
from labctl.domain.requests import RunRequest
from labctl.operations.submission import prepare
from labctl.sar.geometry import Capture
from labctl.store.store import Store

_RECORD_BYTES = 5000  # a point's row and its part of the SCPI log
_SAMPLE_BYTES = 80  # of a sweep, as it was measured and as it was processed
_NO_ROOM = "the disk does not have room for this run"
_RUNS_CONSULTED, _POINTS_CONSULTED = 20, 200
_CAVEATS = {
    "threshold": "the points, time, disk and relay moves are estimates; the search picks what it needs of {:,} points",
    "adaptive": "the points, disk and relay moves are upper bounds, and the time leaves out the fit before each batch",
}


def estimate(store: Store, bench: BenchFile, address: str, request: RunRequest) -> Estimate:
    """Refuses what a run would, apart from what only the instruments can tell."""
    campaign, inputs = prepare(store, bench, address, request, scheduled=request.scheduled)
    free_bytes = shutil.disk_usage(store.home.path).free
    if isinstance(campaign, RcsCampaign):
        return _rcs_estimate(campaign, bench, free_bytes)
    losses = losses_of(store, bench, address)
    _, echo = echo_of(store, capture := Capture.of(campaign.radar), inputs["scene"])
    input_peak_dbm, source_peak_dbm, moves, sections, switched = -math.inf, -math.inf, 0, None, set[str]()
    with naming(request.source):
        control = choose_control(plan := Plan(campaign, bench, losses, echo.crest_db))
        for levels in (
            stimulus.levels for stimulus in itertools.chain([control.stimulus] if control else [], plan.stimuli())
        ):
            input_peak_dbm = max(input_peak_dbm, levels.input_peak_dbm)
            source_peak_dbm = max(source_peak_dbm, levels.source_peak_dbm)
            moved = frozenset[str]() if sections is None else levels.sections ^ sections
            moves, sections = moves + len(moved), levels.sections
            switched |= moved
    points, radar = campaign.points, campaign.radar
    timing_captures = most_timing_captures(plan)
    later_references = (points - 1) // campaign.references.every + 1 + bool(timing_captures)
    references, controls = campaign.references.before + later_references, later_references + 1 if control else 0
    captures = points + references + controls + timing_captures
    disk_bytes = (points + references) * 4 * radar.image_rows * radar.image_columns + captures * _RECORD_BYTES
    disk_bytes += campaign.keep_raw * points * 8 * math.prod(capture.shape)
    capture_s, basis = _past_pace(store, address, campaign) or (
        capture.shape[0] / radar.prf_hz + 2 * bench.settling_s,
        "the radar's aperture and the bench's settling, since this radar has no earlier run here",
    )
    warnings = [losses.warning(), _NO_ROOM if disk_bytes > free_bytes else None, None if control else NOT_ALLOWED]
    if campaign.planner != "grid":
        moves = (points - 1) * len(switched)  # the order is not known, so each that moves at all may move each time
        warnings.append(_CAVEATS[campaign.planner].format(campaign.most_points))
    return Estimate(
        points=points,
        references=references,
        controls=controls,
        timing_captures=timing_captures,
        duration_s=captures * capture_s + points * campaign.dwell_s,
        duration_basis=basis,
        disk_bytes=disk_bytes,
        free_bytes=free_bytes,
        input_peak_dbm=round(input_peak_dbm, 2),
        input_limit_dbm=input_limit_dbm(bench),
        source_peak_dbm=round(source_peak_dbm, 2),
        relay_moves=moves,
        warnings=list(filter(None, warnings)),
    )


def _rcs_estimate(campaign: RcsCampaign, bench: BenchFile, free_bytes: int) -> Estimate:
    vna, points = campaign.vna, campaign.points
    sweep_s = vna.points * vna.averages / vna.if_bandwidth_hz + 2 * bench.settling_s
    disk_bytes = points * (_SAMPLE_BYTES * vna.points + _RECORD_BYTES)
    return Estimate(
        points=points,
        duration_s=points * sweep_s + (points - 1) * campaign.interval_s,
        duration_basis="the IF bandwidth and the bench's settling, and leaves out the fit of each sweep",
        disk_bytes=disk_bytes,
        free_bytes=free_bytes,
        source_peak_dbm=vna.power_dbm,
        warnings=[_NO_ROOM] * (disk_bytes > free_bytes),
    )


def _past_pace(store: Store, address: str, campaign: Campaign) -> tuple[float, str] | None:
    """The time of a capture, less its dwell, in the latest run of this radar on this bench."""
    for run in store.runs.recent(address, _RUNS_CONSULTED):
        if (past := Campaign.model_validate(run.campaign)).radar == campaign.radar:
            points = itertools.islice(store.points.stored(run.id, page_size=_POINTS_CONSULTED), _POINTS_CONSULTED)
            times = sorted(point.captured_at for point in points)
            gap_s = statistics.median((later - earlier).total_seconds() for earlier, later in itertools.pairwise(times))
            return max(0.0, gap_s - past.dwell_s), f"the pace of run {run.id}"
    return None
