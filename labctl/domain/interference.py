"""The interference at one point of a sweep."""

import hashlib
from dataclasses import dataclass

from labctl.domain.quantities import format_hz

MAX_ISR_DB = 150


@dataclass(frozen=True)
class Interference:
    signal: str
    frequency_hz: float
    isr_db: float
    bandwidth_hz: float = 0.0
    period_s: float = 0.0

    @property
    def band_hz(self) -> tuple[float, float]:
        return self.frequency_hz - self.bandwidth_hz / 2, self.frequency_hz + self.bandwidth_hz / 2

    def overlap_hz(self, band_hz: tuple[float, float]) -> float:
        """The width shared with `band_hz`; always 0 for CW."""
        low_hz, high_hz = self.band_hz
        return max(0.0, min(high_hz, band_hz[1]) - max(low_hz, band_hz[0]))

    def row(self, carrier_hz: float, working_band_hz: tuple[float, float], repeat: int) -> dict[str, object]:
        """As it is stored and exported, against this radar."""
        against = {"delta_f_hz": self.frequency_hz - carrier_hz, "overlap_hz": self.overlap_hz(working_band_hz)}
        return vars(self) | against | {"repeat": repeat}

    def __str__(self) -> str:
        width = f"{format_hz(self.bandwidth_hz)} " if self.bandwidth_hz else ""
        return f"{width}{self.signal} at {format_hz(self.frequency_hz)}, ISR {self.isr_db:g} dB"


def capture_tag(seed: int, setting: Interference | None, repeat: int = 0) -> int:
    """The 63-bit name of a capture (`None` for a reference). It ignores the point's place in the run."""
    what = setting and (setting.signal, setting.frequency_hz, setting.isr_db, setting.bandwidth_hz, setting.period_s)
    return tag_of(seed, what, repeat)


def tag_of(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8]) >> 1
