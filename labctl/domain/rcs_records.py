"""What the API returns of RCS runs. Levels are in dBsm only where `calibrated`."""

from datetime import datetime

from labctl.domain.records import Record
from labctl.domain.states import Origin, Outcome


class RcsPoint(Record):
    """One sweep over frequency, or one cut over an angle."""

    index: int
    source: str  # the file, shape or instrument that it came from
    along: str  # frequency, theta or phi
    samples: int
    start_hz: float
    stop_hz: float
    theta_deg: float | None  # None where it is unknown, or is what the cut runs along
    phi_deg: float | None
    polarization: str
    trace: str
    calibrated: bool
    has_phase: bool
    mean_db: float
    unambiguous_range_m: float | None = None
    centres: int | None = None
    fit_error_db: float | None = None
    backtest_error_db: float | None = None
    problem: str = ""  # why it cannot be fitted
    outcome: Outcome
    origin: Origin | None
    captured_at: datetime
    note: str


class RcsSample(Record):
    """One row of an export, in the order of its columns."""

    frequency_hz: float
    theta_deg: float | None
    phi_deg: float | None
    polarization: str
    real: float | None  # None where only the magnitude is known
    imag: float | None
    rcs_dbsm: float
    calibrated: bool
    index: int  # of the point
    trace: str
    origin: Origin | None


class Centre(Record):
    range_m: float
    alpha: float  # its type: the power of frequency that its amplitude follows
    amplitude: float  # at the reference frequency
    phase_deg: float
    level_db: float  # its mean power over the band


class Centres(RcsPoint):
    """With the strongest first. None are given for a sweep that has a `problem`."""

    centres: list[Centre]  # type: ignore[assignment]
    reference_hz: float | None = None


class RangeProfile(Record):
    range_m: list[float]
    level_db: list[float]
    calibrated: bool


class Extrapolated(Record):
    """The new frequencies alone, with a band that should hold nine in ten of them."""

    point: RcsPoint
    method: str
    model: int | None  # the registered network, where one was used
    skilful: bool  # in its back-test it did clearly better than a guess
    backtest_error_db: float
    no_skill_error_db: float  # of guessing the median level
    frequency_hz: list[float]
    rcs_dbsm: list[float]
    rcs_low_dbsm: list[float]
    rcs_high_dbsm: list[float]
