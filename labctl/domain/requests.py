"""What clients ask of the service."""

from datetime import date
from typing import Any, Literal

from pydantic import Field

from labctl.domain.documents import Document
from labctl.domain.quantities import Decibels, Hertz, Seconds

MAX_UPLOAD_BYTES = 2**31
MAX_REQUEST_BYTES = 2**26
MAX_ID = 2**31 - 1
MAX_NOTE_CHARACTERS = 2000


class BenchClaim(Document):
    """Which bench the client means: its own simulator, a bench file's fields, or whichever the daemon holds."""

    bench: Literal["sim"] | dict[str, Any] | None = None


class CampaignRequest(BenchClaim):
    campaign: dict[str, Any]
    source: str = Field("campaign", max_length=255, description="What to call the campaign in messages")
    files: dict[str, str] = Field({}, description="The upload id of each file that the campaign names")


class RunRequest(CampaignRequest):
    scheduled: bool = Field(False, description="Nobody is watching, so an expired calibration refuses it")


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
    note: str = Field("", max_length=MAX_NOTE_CHARACTERS, description="For that capture")
    end: bool = False


class Note(Document):
    note: str = Field(max_length=MAX_NOTE_CHARACTERS)


class Hold(BenchClaim):
    reason: str = Field("an operator holds the bench", min_length=1, max_length=200)


class CalibrationRequest(BenchClaim):
    start_hz: Hertz | None = Field(None, ge=1e3, description="By default, that of the allowed bands, or 7 GHz")
    stop_hz: Hertz | None = Field(None, ge=1e3, description="By default, that of the allowed bands, or 11 GHz")
    step_hz: Hertz = Field(100e6, gt=0)


class LossImport(BenchClaim):
    table: str = Field(description="interference, echo, or an attenuator section")
    upload: str
    source: str = Field(max_length=255, description="The file's name, whose suffix tells Touchstone from CSV")
    measured_on: date
    trace: str | None = Field(None, pattern="^[Ss][1-9][1-9]$", description="By default, S21")


class TrainingRequest(Document):
    runs: list[int] = Field([], description="By default, the latest run and all that are like it")
    mix: bool = Field(False, description="Allow runs that differ in origin, radar, scene, echo level or timing")
    population: int = Field(8, ge=3, le=200)
    iterations: int = Field(9, ge=1, le=1000)
    seed: int = Field(0, ge=0, le=MAX_ID)

    @property
    def candidates(self) -> int:
        return self.population * (self.iterations + 1)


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
    queries: list[Query] = Field(min_length=1)
    model: int | None = Field(None, ge=1, le=MAX_ID, description="By default, the latest")
