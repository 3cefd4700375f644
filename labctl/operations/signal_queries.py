"""A signal as a user describes it, placed against a radar's carrier and working band."""

from dataclasses import dataclass
from typing import Self

from labctl.domain.interference import Interference
from labctl.domain.quantities import format_hz
from labctl.domain.requests import Query
from labctl.sar.profile import RadarProfile
from labctl.sar.signals import signal_named
from labctl.sar.signals.waveform import BANDWIDTH_LIMITS_HZ, SignalType

# Spreadsheets keep about six digits of a frequency.
_AGREEMENT_HZ = 10e3


@dataclass(frozen=True)
class RadarBand:
    carrier_hz: float
    working_band_hz: tuple[float, float]

    @classmethod
    def of(cls, radar: RadarProfile) -> Self:
        return cls(radar.carrier_hz, radar.working_band_hz)

    @property
    def offsets_hz(self) -> tuple[float, float]:
        """Of the band's edges from the carrier."""
        return self.working_band_hz[0] - self.carrier_hz, self.working_band_hz[1] - self.carrier_hz

    def overlap_hz(self, delta_f_hz: float, bandwidth_hz: float) -> float:
        return Interference("", self.carrier_hz + delta_f_hz, 0, bandwidth_hz).overlap_hz(self.working_band_hz)

    def place(self, signal: SignalType, query: Query) -> tuple[float, float]:
        """Its offset from the carrier and its overlap with the band. Raises ValueError."""
        if query.frequency_hz is not None and not self.carrier_hz / 1000 < query.frequency_hz:
            raise ValueError(f"frequency: {format_hz(query.frequency_hz)} is far below the radar's band; give its unit")
        offset_hz = None if query.frequency_hz is None else query.frequency_hz - self.carrier_hz
        delta_f_hz = _agreed("frequency", offset_hz, "delta_f", query.delta_f_hz)
        if not signal.has_bandwidth:
            if query.bandwidth_hz or query.overlap_hz:
                raise ValueError(f"bandwidth: {signal.name} has no bandwidth and no overlap; leave them out or give 0")
            return delta_f_hz, 0.0
        if (width_hz := query.bandwidth_hz) is not None and width_hz < BANDWIDTH_LIMITS_HZ[0]:
            raise ValueError(f"bandwidth: {format_hz(width_hz)} is too narrow for {signal.name}; give its unit")
        if (query.overlap_hz or 0) > (band_hz := self.offsets_hz[1] - self.offsets_hz[0]) + _AGREEMENT_HZ:
            raise ValueError(f"overlap: is more than the working band's {format_hz(band_hz)}; check its unit")
        shared_hz = None if width_hz is None else self.overlap_hz(delta_f_hz, width_hz)
        return delta_f_hz, _agreed("bandwidth", shared_hz, "overlap", query.overlap_hz)


def signal_of(query: Query) -> SignalType:
    try:
        return signal_named(query.signal)
    except ValueError as error:
        raise ValueError(f"signal: {error}") from None


def _agreed(source: str, derived_hz: float | None, field: str, stated_hz: float | None) -> float:
    """A value that may be stated, or follow from another field, or both."""
    if derived_hz is None:
        if stated_hz is None:
            raise ValueError(f"{source}: give it or {field}")
        return stated_hz
    if stated_hz is not None and abs(stated_hz - derived_hz) > _AGREEMENT_HZ:
        raise ValueError(f"{field}: is {format_hz(stated_hz)}, but the {source} makes it {format_hz(derived_hz)}")
    return derived_hz
