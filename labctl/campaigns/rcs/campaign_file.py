"""campaign.toml of kind rcs: sweeps of a network analyser."""

import itertools
import math
from collections.abc import Iterator
from typing import Literal, Self

from pydantic import Field, model_validator

from labctl.domain.documents import Name
from labctl.domain.quantities import Seconds
from labctl.domain.rcs import MAX_SAMPLES, MAX_SWEEPS, Processing, SimulatedTarget, Sphere, VnaSweep
from labctl.domain.rcs_requests import Angles, Polarizations
from labctl.domain.requests import Id

Aspect = tuple[float, float, str]  # theta, phi and polarisation


class MeasuredSphere(Sphere):
    run: Id = Field(description="That measured it")
    background: Id | None = Field(None, description="By default, the target's")


class RcsCampaign(Processing):
    kind: Literal["rcs"]
    name: Name = Field("unnamed", coerce_numbers_to_str=True)
    seed: int = Field(0, ge=0, lt=2**63)
    retrain: bool = True
    repeats: int = Field(1, ge=1, le=MAX_SWEEPS)
    interval_s: Seconds = Field(0.0, alias="interval", ge=0, le=3600, description="Between sweeps, with RF off")
    vna: VnaSweep
    theta_deg: Angles | None = Field(None, alias="theta")
    phi_deg: Angles | None = Field(None, alias="phi")
    polarizations: Polarizations | None = Field(None, alias="polarization")
    target: SimulatedTarget | None = None
    background: Id | None = Field(None, description="The run that measured the empty range")
    sphere: MeasuredSphere | None = None

    @model_validator(mode="after")
    def _check_aspects(self) -> Self:
        if self.points > self.repeats and not self.target:
            raise ValueError(
                "theta, phi and polarization: labctl drives no turntable or antenna switch, so give one of each; "
                "only a simulated [target] takes several"
            )
        if self.target and self.target != SimulatedTarget(**self.target.model_dump(include={"name", "diameter_m"})):
            raise ValueError("target: give theta, phi and polarization for the campaign, above its tables")
        if self.points > MAX_SWEEPS or self.points * self.vna.points > MAX_SAMPLES:
            raise ValueError(f"it is past the limit of {MAX_SWEEPS:,} sweeps or {MAX_SAMPLES:,} samples; split it")
        return self

    @property
    def _axes(self) -> tuple[tuple[float, ...], tuple[float, ...], tuple[str, ...]]:
        theta_deg, phi_deg, polarization = (90.0, 0.0, "HH") if self.target else (math.nan, math.nan, "")
        return self.theta_deg or (theta_deg,), self.phi_deg or (phi_deg,), self.polarizations or (polarization,)

    @property
    def points(self) -> int:
        return self.repeats * math.prod(map(len, self._axes))

    def aspects(self) -> Iterator[Aspect]:
        return itertools.product(*self._axes)

    def target_at(self, aspect: Aspect) -> SimulatedTarget | None:
        placed = dict(zip(("theta_deg", "phi_deg", "polarization"), aspect, strict=True))
        return self.target and self.target.model_copy(update=placed)
