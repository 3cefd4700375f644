"""A campaign's [[limit]] tables."""

from collections.abc import Sequence
from itertools import pairwise

from pydantic import Field

from labctl.campaigns.allowances import Allowances
from labctl.campaigns.sweeps import SignalName, Sweep
from labctl.domain.documents import Name
from labctl.domain.interference import MAX_ISR_DB
from labctl.domain.quantities import Decibels, RadarHertz, format_hz
from labctl.domain.requests import PointFilter
from labctl.sar.signals import SIGNALS

_HIGHEST_HZ = 1e12
_BOUNDS = ("signal", "min_frequency_hz", "max_frequency_hz", "max_isr_db")


class Limit(Allowances):
    """The least Qf that the radar must keep, at every point within these bounds."""

    name: Name | None = Field(None, coerce_numbers_to_str=True)
    min_qf: float = Field(gt=0, le=1)
    signal: SignalName | None = None
    min_frequency_hz: RadarHertz = Field(0.0, alias="min_frequency")
    max_frequency_hz: RadarHertz = Field(_HIGHEST_HZ, alias="max_frequency")
    max_isr_db: Decibels = MAX_ISR_DB

    @property
    def points(self) -> PointFilter:
        return PointFilter(**{name: value for name, value in vars(self).items() if name in _BOUNDS})

    @property
    def of_signal(self) -> PointFilter:
        return PointFilter(signal=self.signal)

    def unswept_edge_hz(self, rising_hz: Sequence[float]) -> float | None:
        """A stated end of its band that these frequencies miss by more than their own largest step."""
        step_hz = max((high - low for low, high in pairwise(rising_hz)), default=0)
        edges_hz = (hz for hz in (self.min_frequency_hz, self.max_frequency_hz) if rising_hz and 0 < hz < _HIGHEST_HZ)
        return next((hz for hz in edges_hz if not rising_hz[0] - step_hz <= hz <= rising_hz[-1] + step_hz), None)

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
