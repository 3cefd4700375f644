"""bench.toml: the instruments, the losses between them and the radar, the limits, and how faults are met."""

import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from labctl.bench.rack import Rack
from labctl.domain.documents import Document
from labctl.domain.losses import not_to_come, rising_losses
from labctl.domain.quantities import LEVEL, Dbm, Decibels, Hertz, Seconds, seconds_within
from labctl.domain.quiet_hours import QuietHours

_ANY_FREQUENCY_HZ = 0, 1e12


def _flat_loss_as_table(value: object) -> object:
    return value if isinstance(value, list | tuple) else [(edge_hz, value) for edge_hz in _ANY_FREQUENCY_HZ]


def _low_to_high(band_hz: tuple[float, float]) -> tuple[float, float]:
    if not 1e5 <= band_hz[0] < band_hz[1]:
        raise ValueError('a band is [low, high] with units, such as ["8 GHz", "10 GHz"]')
    return band_hz


def _one_band_as_list(value: object) -> object:
    return [value] if isinstance(value, list) and value and not isinstance(value[0], list | tuple) else value


def _inhibited_or_level(value: object) -> object:
    if value is None or str(value).strip().lower() == "inhibited":
        return value and "inhibited"
    try:
        return LEVEL.parse(value)
    except ValueError:
        raise ValueError(f'{value!r} is neither "inhibited" nor a level such as "30 dBm"') from None


StatedLoss = Annotated[
    list[tuple[Hertz, Decibels]],
    Field(min_length=2),
    BeforeValidator(_flat_loss_as_table),
    AfterValidator(rising_losses),
]
Band = Annotated[tuple[Hertz, Hertz], AfterValidator(_low_to_high)]


class StatedLosses(Document):
    """From each generator's connector to the radar's input with the attenuators at 0 dB, and what each section adds."""

    interference: StatedLoss | None = None
    echo: StatedLoss | None = None
    sections: dict[str, StatedLoss] = Field(default_factory=dict)
    date: Annotated[datetime.date, AfterValidator(not_to_come)] | None = None

    @property
    def tables(self) -> dict[str, list[tuple[float, float]]]:
        paths = {"interference": self.interference, "echo": self.echo}
        return {name: rows for name, rows in paths.items() if rows} | self.sections


class Limits(Document):
    radar_input_dbm: Dbm | None = Field(None, alias="radar_input")  # peak, echo and interference together
    source_level_dbm: Dbm = Field(18.0, alias="source_level")  # peak, at the source's connector
    vna_level_dbm: Dbm = Field(0.0, alias="vna_level")  # at the analyser's port
    radar_transmit_dbm: Annotated[Literal["inhibited"] | float | None, BeforeValidator(_inhibited_or_level)] = Field(
        None, alias="radar_transmit"
    )
    bands_hz: Annotated[list[Band] | None, BeforeValidator(_one_band_as_list)] = Field(
        None, alias="bands", min_length=1
    )
    calibration_days: float = Field(180.0, gt=0, le=36500)


class Recovery(Document):
    retries: int = Field(19, ge=0, le=100)
    # Before the first retry. It then doubles.
    pause_s: Annotated[Seconds, seconds_within(0, 60)] = Field(0.25, alias="pause")
    resume_after_crash: bool = False


class Uncertainty(Document):
    """Standard uncertainties, for the report. The defaults are assumptions, typical of such instruments."""

    generator_level_db: Decibels = Field(0.5, alias="generator_level", ge=0)
    generator_linearity_db: Decibels = Field(0.1, alias="generator_linearity", ge=0)
    loss_table_db: Decibels = Field(0.15, alias="loss_table", ge=0)
    mismatch_db: Decibels = Field(0.15, alias="mismatch", ge=0)


class BenchFile(Rack):
    model_config = ConfigDict(extra="forbid")

    losses: StatedLosses = StatedLosses()
    limits: Limits = Limits()
    recovery: Recovery = Recovery()
    uncertainty: Uncertainty = Uncertainty()
    quiet_hours: QuietHours | None = None
    echo_level_dbm: Dbm = Field(-50.0, alias="echo_level")
    settling_s: Annotated[Seconds, seconds_within(0, 60)] = Field(0.07, alias="settling")

    @model_validator(mode="after")
    def _check_sections(self) -> Self:
        if unknown := self.losses.sections.keys() - self.sections_db.keys():
            raise ValueError(f"losses.sections: the combiner has {', '.join(self.sections_db)}, not {min(unknown)!r}")
        return self

    @property
    def sections_db(self) -> dict[str, int]:
        """The nominal loss of each attenuator section."""
        return dict(self.driver("combiner").sections_db) if self.instruments.combiner else {}
