"""How RCS sweeps are read, measured and processed."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from labctl.domain.documents import Document, Name
from labctl.domain.quantities import FREQUENCY, Dbm, Decibels, Dimension, Hertz, Metres, RadarHertz
from labctl.domain.text import UTF_8, Encoding

ANGLE = Dimension("30 deg", {"deg": 0, "degrees": 0, "\N{DEGREE SIGN}": 0}, understood=True)
MAX_SWEEPS, MAX_SAMPLES = 100_000, 20_000_000  # of a file, and of a run
POLARIZATIONS = ("HH", "HV", "VH", "VV")  # transmitted, then received


def _spelt_as(*choices: str) -> BeforeValidator:
    return BeforeValidator(lambda text: {c.lower(): c for c in choices}.get(str(text).strip().lower(), text))


def _split(text: object) -> object:
    return [part.strip() for part in re.split("[,:]", text)] if isinstance(text, str) else text


def _pairs(text: object) -> object:
    if not isinstance(text, str):
        return text
    if not re.fullmatch(r"[^=,]+=[^=,]+(,[^=,]+=[^=,]+)*", text):
        raise ValueError("write it as in value=Es,frequency=F,phi=PHI")
    return {role.strip(): name.strip() for role, name in re.findall("([^=,]+)=([^=,]+)", text)}


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] >= ends[1]:
        raise ValueError("give the lower end first")
    return ends


Degrees = Annotated[float, ANGLE.validator, Field(ge=-720, le=720)]
Polarization = Annotated[Literal["HH", "HV", "VH", "VV"], _spelt_as(*POLARIZATIONS)]
_Length = Annotated[Metres, Field(gt=0, le=1e6)]


class ReadOptions(Document):
    """What a file does not say for itself. Messages name each field as its flag, such as --frequency-unit."""

    trace: Name | None = Field(None, description='Such as "S21" or "HH", or "all"')
    sheet: Name | None = Field(None, description="Of a workbook; by default, every one that holds a table")
    columns: Annotated[tuple[str, ...], BeforeValidator(_split)] = Field(
        (), max_length=1000, description='A heading for each column, as in "frequency_ghz,phi,-,real,imag"'
    )
    variables: Annotated[dict[str, Name], BeforeValidator(_pairs)] = Field(
        default_factory=dict, max_length=100, description='Of a MAT file, as in "value=Es,frequency=F,phi=PHI"'
    )
    frequency_unit: Annotated[Literal["Hz", "kHz", "MHz", "GHz"], _spelt_as(*FREQUENCY.units)] | None = None
    angle_unit: Annotated[Literal["deg", "rad"], _spelt_as("deg", "rad")] | None = Field(
        None, description="Of aspects and phases that state none"
    )
    frequency_hz: Annotated[Hertz, Field(gt=0)] | None = Field(
        None, alias="frequency", description="Of a cut that states none"
    )
    theta_deg: Degrees | None = Field(None, alias="theta")
    phi_deg: Degrees | None = Field(None, alias="phi")
    polarization: Polarization | None = Field(None, description="Labels the sweeps, or picks among several")
    conjugate: bool = Field(False, description="The file's phase is exp(+j 4 pi f r / c)")
    gain_db: Decibels = Field(0.0, alias="gain", ge=-300, le=300, description="Added to every level")
    calibrated: bool | None = Field(None, description="Whether abs(value)^2, after the gain, is in square metres")
    encoding: Encoding = UTF_8


class ManifestRow(Document):
    """One file of a folder. Paths are relative to the manifest, with forward slashes."""

    file: str
    theta_deg: Degrees | None = Field(None, alias="theta")
    phi_deg: Degrees | None = Field(None, alias="phi")
    polarization: Polarization | None = None
    trace: Name | None = None
    background: str | None = None

    def over(self, options: ReadOptions) -> ReadOptions:
        """The options for this row's file and its background."""
        stated = {name: value for name, value in self if name in ReadOptions.model_fields and value is not None}
        return options.model_copy(update=stated)


class Sphere(Document):
    """The conducting sphere of a calibration. Ranges run from the antenna; with neither, the two are equal."""

    diameter_m: Annotated[Metres, Field(gt=0)] = Field(alias="diameter")
    range_m: _Length | None = Field(None, alias="range", description="To the sphere's centre")
    target_range_m: _Length | None = Field(None, alias="target_range", description="To what becomes range 0")

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        if self.diameter_m > 20:
            raise ValueError(
                f'diameter: is {self.diameter_m:g} m, and the limit is 20 m; give its unit, as in "150 mm"'
            )
        if (self.range_m is None) != (self.target_range_m is None):
            raise ValueError("give both the sphere's range and the target's, or neither if they are equal")
        return self


class Processing(Document):
    band_hz: Annotated[tuple[RadarHertz, RadarHertz], BeforeValidator(_split), AfterValidator(_rising)] | None = Field(
        None, alias="band", description='The frequencies to keep, as in ["2 GHz", "6 GHz"] or "2GHz:6GHz"'
    )
    gate_m: Annotated[tuple[Metres, Metres], BeforeValidator(_split), AfterValidator(_rising)] | None = Field(
        None, alias="gate", description="The ranges to keep, as the result's range profile shows them"
    )
    sphere: Sphere | None = None


class VnaSweep(Document):
    """One linear sweep of a network analyser."""

    start_hz: Hertz = Field(alias="start", ge=1e3)
    stop_hz: Hertz = Field(alias="stop", le=2e12)
    points: int = Field(1001, ge=2, le=100_001)
    if_bandwidth_hz: Hertz = Field(1e3, alias="if_bandwidth", ge=1, le=15e6)
    power_dbm: Dbm = Field(-10.0, alias="power")
    averages: int = Field(1, ge=1, le=65536)
    trace: Annotated[str, Field(pattern="^[Ss][1-4][1-4]$"), AfterValidator(str.upper)] = "S21"

    @model_validator(mode="after")
    def _check_band(self) -> Self:
        if self.stop_hz <= self.start_hz:
            raise ValueError("stop: must be above start")
        return self


class SimulatedTarget(Document):
    """What a simulated analyser is to measure. A real one refuses it."""

    name: str = Field(pattern=r"^[a-z0-9_-]{1,40}$", description='"empty", "sphere", "table-2" or a built-in shape')
    diameter_m: Metres = Field(0.0, alias="diameter", ge=0, le=20, description="Of a sphere")
    theta_deg: Degrees = Field(90.0, alias="theta")
    phi_deg: Degrees = Field(0.0, alias="phi")
    polarization: Polarization = "HH"

    @model_validator(mode="after")
    def _check_diameter(self) -> Self:
        if (self.name == "sphere") != bool(self.diameter_m):
            raise ValueError("diameter: a sphere needs one, and no other target takes one")
        return self
