"""What the store holds and the API returns."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict

from labctl.domain.states import Origin, Outcome, Status


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Run(Record):
    id: int
    kind: str
    name: str
    status: Status
    origin: Origin | None  # known once the instruments have been identified
    points_done: int
    points_total: int
    message: str
    training: int | None  # the retraining that followed it
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


class RunDetail(Run):
    campaign: dict[str, Any]  # with every default filled in
    inputs: dict[str, str]  # artefacts
    context: str | None  # equal for runs whose scores can be pooled
    provenance: dict[str, Any] | None


class SarPoint(Record):
    """One row of an export, in the order of its columns."""

    index: int
    signal: str
    frequency_hz: float
    bandwidth_hz: float
    delta_f_hz: float
    overlap_hz: float
    isr_db: float
    pcc: float
    ssim: float
    psnr_db: float
    qf: float
    outcome: Outcome
    origin: Origin
    period_s: float
    ssim_global: float
    scoring_profile: str
    source_level_dbm: float
    attenuation_db: int
    captured_at: datetime


class Training(Record):
    id: int
    status: Status
    candidates_done: int
    candidates_total: int
    model: int | None
    message: str


class ModelCard(Record):
    origins: list[Origin]
    scoring_profile: str
    runs: list[int]
    code_version: str
    carrier_hz: float
    working_band_hz: tuple[float, float]
    training_points: int
    test_points: int
    rmse: float  # this and the next three are on the test points, which tuning never saw
    mae: float
    ed: float
    r2: float | None  # undefined where the test points all have one Qf
    interval_half_width: float
    hyperparameters: dict[str, float]
    convergence: list[float]  # the best cross-validated RMSE after each NRBO iteration
    ranges: dict[str, dict[str, tuple[float, float]]]  # per signal, the extremes of each trained input
    bandwidths_hz: dict[str, list[float]]  # per signal, those that were swept


class Model(ModelCard):
    model: int
    created_at: datetime


class Prediction(Record):
    signal: str
    delta_f_hz: float
    overlap_hz: float
    isr_db: float
    period_s: float
    qf_predicted: float
    qf_low: float
    qf_high: float
    extrapolated: bool
    model: int
    model_origin: str
    scoring_profile: str


class PredictedTable(Record):
    csv: str
    rows: int
    extrapolated_rows: int
    model: int
    model_origin: str


class Upload(Record):
    id: str


class BenchState(Record):
    own_simulator: bool
    resources: dict[str, str]
    problems: list[str]  # why RF could not be confirmed off, when last tried
