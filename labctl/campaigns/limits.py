"""A campaign's [[limit]] tables."""

from pydantic import Field

from labctl.campaigns.sweeps import SignalName, Sweep
from labctl.domain.documents import Document, Name
from labctl.domain.interference import MAX_ISR_DB
from labctl.domain.quantities import Decibels, RadarHertz, format_hz
from labctl.domain.requests import PointFilter
from labctl.sar.signals import SIGNALS

_HIGHEST_HZ = 1e12


class Limit(Document):
    """The least Qf that the radar must keep, at every point within these bounds."""

    name: Name | None = Field(None, coerce_numbers_to_str=True)
    min_qf: float = Field(gt=0, le=1)
    signal: SignalName | None = None
    min_frequency_hz: RadarHertz = Field(0.0, alias="min_frequency")
    max_frequency_hz: RadarHertz = Field(_HIGHEST_HZ, alias="max_frequency")
    max_isr_db: Decibels = MAX_ISR_DB

    @property
    def points(self) -> PointFilter:
        return PointFilter(**{name: value for name, value in vars(self).items() if name not in ("name", "min_qf")})

    @property
    def scope(self) -> str:
        """In words."""
        parts = [f"Qf of {self.min_qf:g} or more for {SIGNALS[self.signal].label if self.signal else 'any signal'}"]
        parts += [f"from {format_hz(self.min_frequency_hz)}"] * bool(self.min_frequency_hz)
        parts += [f"up to {format_hz(self.max_frequency_hz)}"] * (self.max_frequency_hz < _HIGHEST_HZ)
        return ", ".join(parts + [f"up to an ISR of {self.max_isr_db:g} dB"] * (self.max_isr_db < MAX_ISR_DB))

    def reaches(self, sweep: Sweep) -> bool:
        in_band = (self.min_frequency_hz <= hz <= self.max_frequency_hz for hz in sweep.frequency_hz)
        return self.signal in (None, sweep.signal) and min(sweep.isr_db) <= self.max_isr_db and any(in_band)
