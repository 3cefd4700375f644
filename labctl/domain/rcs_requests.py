"""What clients ask of the service for RCS."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from labctl.domain.choices import Method
from labctl.domain.documents import Document, Name
from labctl.domain.quantities import FREQUENCY, Metres
from labctl.domain.rcs import ANGLE, Polarization, Processing, ReadOptions
from labctl.domain.requests import MAX_ID, Files
from labctl.domain.values import swept

Plot = Literal["level", "profile", "extrapolation", "backtest", "errors"]
Angles = Annotated[tuple[Annotated[float, Field(ge=-720, le=720)], ...], swept(ANGLE)]
Polarizations = Annotated[
    tuple[Polarization, ...],
    BeforeValidator(lambda given: given.split(",") if isinstance(given, str) else given),
    Field(min_length=1, max_length=4),
]
_FileName = Annotated[str, Field(min_length=1, max_length=1000, pattern=r"^[^\x00-\x1f\x7f]*$")]


class RcsImport(Document):
    """Each file is named by its key in `files`."""

    files: Files
    file: _FileName = Field(description="Of the sweeps, or the manifest")
    manifest: bool = Field(False, description="The file lists others, with their aspects")
    background: _FileName | None = None
    sphere: _FileName | None = None
    sphere_background: _FileName | None = Field(None, description="By default, the target's")
    options: ReadOptions = ReadOptions()
    processing: Processing = Processing()
    name: Name | None = Field(None, description="By default, the file's")
    retrain: bool = True

    @model_validator(mode="after")
    def _check_sphere(self) -> Self:
        if bool(self.sphere) != bool(self.processing.sphere) or (self.sphere_background and not self.sphere):
            raise ValueError("sphere: a calibration needs both the sphere's file and its diameter")
        return self


class RcsSolve(Document):
    """Every combination of its angles and polarisations."""

    mesh: Name = Field(description="A built-in shape, or the name of an STL, OBJ or PLY file")
    upload: str | None = Field(None, description="That file's upload id")
    unit: Literal["m", "cm", "mm", "in", "ft"] | None = Field(
        None, description="Of that file. By default m, unless the mesh would then be over 50 m long"
    )
    size_m: Metres | None = Field(None, alias="size", gt=0, le=1e4, description="Of a shape's main dimension")
    frequency_hz: Annotated[tuple[Annotated[float, Field(gt=0, le=1e13)], ...], swept(FREQUENCY)] = Field(
        alias="frequency"
    )
    theta_deg: Angles = Field((90.0,), alias="theta")
    phi_deg: Angles = Field((0.0,), alias="phi")
    polarizations: Polarizations = Field(("HH",), alias="polarization")
    name: Name | None = Field(None, description="By default, the mesh's")
    retrain: bool = True

    @model_validator(mode="after")
    def _check_scale(self) -> Self:
        if self.upload and self.size_m:
            raise ValueError("size: is for a built-in shape; a file is scaled by its unit")
        if not self.upload and self.unit not in (None, "m"):
            raise ValueError("unit: is for a file; a built-in shape is scaled by its size")
        return self


class ExtrapolationRequest(Document):
    fraction: float = Field(0.5, gt=0, le=2, description="Of the measured band")
    method: Method = "auto"
    model: int | None = Field(None, ge=1, le=MAX_ID, description="For scm-ann; by default, the run's active network")

    @model_validator(mode="after")
    def _check_model(self) -> Self:
        if self.model and self.method != "scm-ann":
            raise ValueError("model: only the method scm-ann takes one")
        return self


class RunExtrapolation(ExtrapolationRequest):
    sweep: list[Annotated[int, Field(ge=0, le=MAX_ID)]] = Field(
        [], description="Their indices; by default, every sweep that can be fitted"
    )
