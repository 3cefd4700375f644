"""bench.toml: the instruments, the losses between them and the radar, and the limits."""

import hashlib
import inspect
import itertools
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from drivers.catalogue import DRIVERS, ROLES
from drivers.transport import canonical_resource
from labctl.domain.documents import Document
from labctl.domain.quantities import Dbm, Decibels, Hertz, Seconds, format_hz


def _flat_loss_as_table(value: object) -> object:
    return value if isinstance(value, list | tuple) else [(0, value), (1e12, value)]


def _rising(rows: list[tuple[float, float]]) -> list[tuple[float, float]]:
    rows = sorted(rows)
    for (frequency_hz, _), (next_hz, _) in itertools.pairwise(rows):
        if frequency_hz == next_hz:
            raise ValueError(f"{format_hz(frequency_hz)} is listed twice")
    if any(loss_db < 0 for _, loss_db in rows):
        raise ValueError("a loss is a positive number of dB; if these are S21 values, change their sign")
    return rows


LossTable = Annotated[
    list[tuple[Hertz, Decibels]], Field(min_length=2), BeforeValidator(_flat_loss_as_table), AfterValidator(_rising)
]


class Instrument(Document):
    driver: str
    resource: Annotated[str, AfterValidator(canonical_resource)]
    timeout_s: Seconds = Field(10.0, alias="timeout", ge=0.05, le=3600)
    options: dict[str, str] = Field(default_factory=dict)


class Instruments(Document):
    source: Instrument
    echo: Instrument
    combiner: Instrument
    radar: Instrument

    @model_validator(mode="after")
    def _check_drivers(self) -> Self:
        for role, instrument in self:
            names = [name for name, driver in DRIVERS.items() if issubclass(driver, ROLES[role])]
            if instrument.driver not in names:
                raise ValueError(f"{role}.driver: {instrument.driver!r} is not one of {', '.join(names)}")
            known = list(inspect.signature(DRIVERS[instrument.driver]).parameters)[1:]
            if unknown := instrument.options.keys() - known:
                raise ValueError(f"{role}.options: {instrument.driver} has no option {min(unknown)!r}")
        if len({instrument.resource for _, instrument in self}) < len(ROLES):
            raise ValueError("two roles have the same resource")
        return self


class Losses(Document):
    """From each generator's connector to the radar's input, with the attenuators at 0 dB."""

    interference: LossTable
    echo: LossTable


class Limits(Document):
    radar_input_dbm: Dbm = Field(alias="radar_input")  # peak, echo and interference together
    source_level_dbm: Dbm = Field(18.0, alias="source_level")  # peak, at the source's connector


class BenchFile(Document):
    instruments: Instruments
    losses: Losses
    limits: Limits
    echo_level_dbm: Dbm = Field(-50.0, alias="echo_level")
    settling_s: Seconds = Field(0.07, alias="settling", ge=0, le=60)
    visa_library: str = "@py"

    @property
    def address(self) -> str:
        """Equal for bench files that name the same instruments."""
        resources = [instrument.resource for _, instrument in self.instruments]
        return hashlib.sha256(repr(resources).encode()).hexdigest()[:16]
