"""What the store holds and the API returns."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, computed_field

from labctl.domain.rcs_conditions import conditions_of
from labctl.domain.rf_state import EmitterState, Rf
from labctl.domain.states import Origin, Outcome, Stage, Status, Verdict

NO_BENCH = "none"  # stands for the bench of a run that needs none


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Run(Record):
    id: int
    kind: str
    name: str
    status: Status
    bench: str | None  # its name, or NO_BENCH
    scoring_profile: str
    origin: Origin | None  # known once the instruments have been identified
    points_done: int  # those with a score
    points_unconfirmed: int  # those of them that no later reference and control have borne out
    points_total: int
    message: str
    warnings: list[str]
    manual: bool
    scheduled: bool
    schedule: int | None
    priority: int
    excluded: bool  # from training, unless it is asked for by its id
    operator: str
    verdict: Verdict | None  # for a campaign that states limits, once it has ended
    clean_qf: float | None  # the mean over the references, which is the best that any point can score
    clean_qf_spread: float | None  # their standard deviation
    training: int | None  # the retraining that followed it
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


class Timing(Record):
    """The worst timing that was found for a triggered waveform, which its points at this frequency then had."""

    setting: dict[str, Any]  # at which it was sought
    delay_periods: float  # after the start that the signal's own rule gives
    tries: int
    lowest_qf: float
    highest_qf: float


class RunDetail(Run):
    campaign: dict[str, Any]  # with every default filled in
    inputs: dict[str, str]  # artefacts
    context: str | None  # equal for runs whose scores can be pooled
    provenance: dict[str, Any] | None
    outcomes: dict[Outcome, int]
    timings: list[Timing]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def conditions(self) -> dict[str, str]:
        return conditions_of(self.campaign)


class ReferenceCapture(Record):
    id: int
    tag: int
    stage: Stage
    points_before: int
    passed: bool
    qf: float | None  # this and the gain are against the run's first reference; None for that one, or with no image
    gain_db: float | None
    peak_loss_db: float | None  # likewise
    shift_px: int | None  # the larger of its shifts in rows and in columns
    artefact: str  # empty with no image
    captured_at: datetime


class ControlCapture(Record):
    """A capture with known interference in the radar's band, which shows that interference arrives."""

    interference: str
    points_before: int
    qf: float
    harmed: bool
    captured_at: datetime


class SarPoint(Record):
    """One row of an export, in the order of its columns."""

    index: int
    signal: str
    frequency_hz: float
    bandwidth_hz: float | None  # an imported table may give only the overlap
    delta_f_hz: float
    overlap_hz: float
    isr_db: float
    pcc: float | None = None
    ssim: float | None = None
    psnr_db: float | None = None
    qf: float | None = None
    outcome: Outcome
    origin: Origin | None
    period_s: float
    repeat: int = 0
    ssim_global: float | None = None
    scoring_profile: str
    clean_qf: float | None
    clean_qf_spread: float | None
    shift_rows: int | None = None
    shift_columns: int | None = None
    autoscaled: bool | None = None
    input_dbm: float | None = None  # requested, at the radar's input
    source_level_dbm: float | None = None  # commanded
    read_back_dbm: float | None = None
    attenuation_db: int | None = None
    captured_at: datetime | None = None
    note: str = ""
    confirmed: bool | None = None  # whether a later reference and control bear its score out
    peak_loss_db: float | None = None
    start_s: float | None = None  # of a triggered waveform, after the radar's first pulse


class Training(Record):
    id: int
    status: Status
    candidates_done: int
    candidates_total: int
    model: int | None
    message: str


class Upload(Record):
    id: str


class BenchState(Record):
    name: str  # as its runs and schedules have it
    rf: Rf
    emitters: dict[str, EmitterState]  # by role
    own_simulator: bool
    resources: dict[str, str]
    problems: list[str]  # why an emitter is not known to be off
    stopped_at: datetime | None  # of the emergency stop that is latched
    held: str | None  # why no queued run starts
    hold: str | None  # the reason for a maintenance hold
    alarm: str | None  # why labctl itself starts no queued run
    holding: str | None  # the setting that manual mode has on
    quiet: bool  # no scheduled run starts now
    activity: str | None
    progress: tuple[int, int] | None  # of a calibration


class StopResult(Record):
    confirmed_off: dict[str, str]  # the emitters' addresses; empty if no bench is known or there are problems
    problems: list[str]


class Check(Record):
    name: str
    passed: bool | None  # None if it does not apply, or an earlier failure kept it from being tried
    detail: str


class BenchReport(Record):
    passed: bool
    checks: list[Check]


class Estimate(Record):
    """What a campaign would take."""

    points: int
    references: int = 0
    controls: int = 0  # at most
    timing_captures: int = 0  # at most
    duration_s: float
    duration_basis: str
    disk_bytes: int
    free_bytes: int
    input_peak_dbm: float | None = None  # at the radar, so not for RCS
    input_limit_dbm: float | None = None
    source_peak_dbm: float
    relay_moves: int = 0  # between its first point and its last
    warnings: list[str]


class ManualState(Record):
    """Only a run that is ended before its RF has come on has no setting and no levels."""

    setting: dict[str, Any]
    input_dbm: float | None
    read_back_dbm: float | None
    timeout_s: float  # with no command for this long, RF goes off and the run ends
    point: int | None  # the index of the capture that this command made


class SavedCampaign(Record):
    id: int
    name: str
    campaign: dict[str, Any]  # as it was given
    files: dict[str, str]
    operator: str
    created_at: datetime


class Schedule(Record):
    id: int
    name: str
    bench: str
    for_another_bench: bool = False  # so it does not fire here
    cron: str | None
    timezone: str
    grace_s: float
    priority: int
    enabled: bool
    points: int
    operator: str
    next_at: datetime | None
    last_at: datetime | None
    last_outcome: str


class Event(Record):
    id: int
    at: datetime
    subject: str  # "run", "training", "model", "schedule", or "bench" with the id 0
    subject_id: int
    kind: str
    message: str


class Live(Record):
    """The state that a live view shows."""

    bench: BenchState | None
    runs: list[Run]  # running, then paused, then queued in their order


class LimitResult(Record):
    name: str
    scope: str = ""  # what a [[limit]] asks, in words
    verdict: Verdict
    points: int
    worst_qf: float | None
    worst_point: int | None
    detail: str


class Judgement(Record):
    verdict: Verdict
    limits: list[LimitResult]


class Profile(Record):
    name: str
    bounds: dict[str, tuple[float, float]]


class Health(Record):
    status: Literal["ok", "degraded"]
    version: str


class Problem(Record):
    detail: str
