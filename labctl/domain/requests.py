"""What clients ask of the service."""

from datetime import date, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from labctl.domain.choices import Scale
from labctl.domain.documents import Document, Name
from labctl.domain.losses import not_to_come
from labctl.domain.quantities import Decibels, Hertz, Seconds
from labctl.domain.states import Outcome
from labctl.domain.text import UTF_8, Encoding

MAX_UPLOAD_BYTES = 2**31
MAX_REQUEST_BYTES = 2**26
MAX_ID = 2**31 - 1
MAX_FILES = 100_000

Id = Annotated[int, Field(ge=1, le=MAX_ID)]
Priority = Annotated[int, Field(ge=-100, le=100, description="Higher runs start first")]
NoteText = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*$")]
Files = Annotated[dict[str, str], Field(max_length=MAX_FILES, description="The upload id of each file that is named")]


class BenchClaim(Document):
    """Which bench the client means: its own simulator, a bench file's fields, or whichever the daemon holds."""

    bench: Literal["sim"] | dict[str, Any] | None = None


class CampaignRequest(BenchClaim):
    campaign: dict[str, Any] | str | int = Field(description="Its fields, its TOML text, or a saved one's id")
    source: Name = Field("campaign", description="What to call the campaign in messages")
    files: Files = Field({})


class RunRequest(CampaignRequest):
    scheduled: bool = Field(False, description="Nobody is watching, so an expired calibration refuses it")
    priority: Priority = 0


class RunChange(Document):
    priority: Priority | None = None
    excluded: bool | None = Field(None, description="Leave it out of training")


class ScheduleRequest(CampaignRequest):
    """Give `cron` or `at`."""

    name: Name | None = Field(None, description="By default, the campaign's")
    cron: Name | None = Field(None, examples=["0 22 * * mon-fri"])
    at: datetime | None = None
    timezone: Name = Field(examples=["Europe/Berlin"])
    grace_s: Seconds = Field(3600.0, ge=60, le=7 * 86400, description="How late a missed firing may still start")
    priority: Priority = 0


class ScheduleChange(Document):
    enabled: bool


class PointFilter(Document):
    first: int = Field(0, ge=0, le=MAX_ID, description="The lowest index; one past the last gives the next page")
    profile: Name | None = Field(None, description="paper, or the name of a rescoring; by default, the run's own")
    signal: Name | None = None
    outcome: Outcome | None = None
    min_frequency_hz: float | None = None
    max_frequency_hz: float | None = None
    min_isr_db: float | None = None
    max_isr_db: float | None = None
    min_qf: float | None = None
    max_qf: float | None = None

    @property
    def narrows(self) -> bool:
        """Whether it picks points by their settings or results."""
        return any(getattr(self, name) is not None for name in PointFilter.model_fields.keys() - {"first", "profile"})


class Rescoring(Document):
    """Give `bounds`, or leave them out for the paper's: the extremes over this run and those in `over`."""

    name: Name
    bounds: dict[Literal["pcc", "ssim", "ssim_global", "psnr_db"], tuple[float, float]] = Field({})
    over: list[Id] = Field([], max_length=1000)


class TableUpload(Document):
    table: str = Field(description="The upload id of a CSV or XLSX table")
    source: Name = Field("table", description="The file's name, whose suffix tells XLSX from CSV")
    sheet: Name | None = Field(None, description="Where several hold a table")
    columns: list[Annotated[str, Field(max_length=200)]] = Field(
        [], max_length=500, description="In place of its header"
    )
    encoding: Encoding = UTF_8


class TableImport(TableUpload):
    name: Name | None = Field(None, description="By default, the table's")
    radar: dict[str, Any] = Field({}, description="A radar profile, for the carrier and the working band")
    serial: Name | None = Field(None, description="Of the radar, so that two units' results are not pooled")
    replaces: list[Id] = Field(
        [], max_length=1000, description="Earlier imports that it corrects, to leave out of training"
    )
    retrain: bool = True


class ImageImport(TableImport):
    reference: str = Field(description="The upload id of the clean image")
    files: Files
    scale: Scale = "auto"


class ResumeRequest(BenchClaim):
    skip: list[int] = Field([], description="Points to leave as not tested")


class ManualRequest(CampaignRequest):
    """The campaign has one point, which is held."""

    timeout_s: Seconds = Field(300.0, ge=0.1, le=3600)


class ManualCommand(Document):
    """Its parts take effect in this order. An empty one only restarts the timeout."""

    set: dict[str, Any] = Field({}, description="New values, as in a sweep")
    nudge: dict[Literal["frequency", "bandwidth", "period", "isr_db"], str | float] = Field({}, description="To add")
    capture: bool = False
    note: NoteText = Field("", description="For that capture")
    end: bool = False


class Note(Document):
    note: NoteText


class Hold(Document):
    reason: Name = "an operator holds the bench"


class CalibrationRequest(BenchClaim):
    start_hz: Hertz | None = Field(None, ge=1e3, description="By default, that of the allowed bands, or 7 GHz")
    stop_hz: Hertz | None = Field(None, ge=1e3, description="By default, that of the allowed bands, or 11 GHz")
    step_hz: Hertz = Field(100e6, ge=1)


class LossImport(BenchClaim):
    table: str = Field(description="interference, echo, or an attenuator section")
    upload: str
    source: Name = Field(description="The file's name, whose suffix tells Touchstone from CSV")
    measured_on: Annotated[date, AfterValidator(not_to_come)]
    trace: str | None = Field(None, pattern="^[Ss][1-9][1-9]$", description="By default, S21")
    larger: bool = Field(False, description="Accept a loss well above the one in force, which raises the levels")
    encoding: Encoding = UTF_8


class TrainingRequest(Document):
    runs: list[int] = Field([], max_length=10_000, description="By default, the latest run and all that are like it")
    mix: bool = Field(False, description="Allow runs that differ in origin, radar, scene, echo level or timing")
    profile: Name | None = Field(None, description="paper, or the name of a rescoring; by default, the runs' own")
    paper: bool = Field(False, description="The paper's four features and its protocol")
    population: int | None = Field(None, ge=3, le=200, description="By default 8, or the paper's 30")
    iterations: int | None = Field(None, ge=1, le=1000, description="By default 5, or the paper's 100")
    seed: int = Field(0, ge=0, le=MAX_ID)

    @property
    def budget(self) -> tuple[int, int]:
        """NRBO's population and iterations."""
        return self.population or (30 if self.paper else 8), self.iterations or (100 if self.paper else 5)

    @property
    def candidates(self) -> int:
        return self.budget[0] * (self.budget[1] + 1)


class ComparisonRequest(TrainingRequest):
    compare: Literal[True] = True


class ModelUse(Document):
    pinned: bool = Field(False, description="No retraining replaces it")


class Query(Document):
    """A signal, by its frequency and bandwidth, or by its offset from the carrier and its overlap with the band."""

    signal: str | int
    isr_db: Decibels
    frequency_hz: Hertz | None = Field(None, gt=0)
    bandwidth_hz: Hertz | None = Field(None, ge=0)
    delta_f_hz: Hertz | None = None
    overlap_hz: Hertz | None = Field(None, ge=0)
    period_s: Seconds | None = Field(None, ge=0, le=1)


class PredictionRequest(Document):
    queries: list[Query] = Field(min_length=1, max_length=100_000)
    model: int | None = Field(None, ge=1, le=MAX_ID, description="By default, the active one")
