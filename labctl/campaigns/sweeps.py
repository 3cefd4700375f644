"""A campaign's [[sweep]] tables, and the levels that they offer a planner."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from labctl.domain.documents import Document
from labctl.domain.interference import MAX_ISR_DB, Interference
from labctl.domain.quantities import FREQUENCY, RATIO, TIME, format_hz
from labctl.domain.values import swept
from labctl.sar.signals import SIGNALS, signal_named
from labctl.sar.signals.waveform import BANDWIDTH_LIMITS_HZ

MAX_REPEATS = 1000
_LIKELY_SEARCH = 4  # levels that are captured to find one threshold

SignalName = Annotated[str, BeforeValidator(lambda text: signal_named(text).name)]


def waveform_axes(
    signal: str, bandwidths_hz: Sequence[float] | None, periods_s: Sequence[float] | None
) -> tuple[Sequence[float], Sequence[float]]:
    """With the defaults filled in."""
    return bandwidths_hz or (0.0,), periods_s or (SIGNALS[signal].default_period_s or 0.0,)


class Sweep(Document):
    """Every combination of its values. ISR changes fastest, then frequency, so the waveform is uploaded least."""

    signal: SignalName
    frequency_hz: Annotated[tuple[float, ...], swept(FREQUENCY)] = Field(alias="frequency")
    isr_db: Annotated[tuple[float, ...], swept(RATIO)]
    bandwidth_hz: Annotated[tuple[float, ...], swept(FREQUENCY)] | None = Field(None, alias="bandwidth")
    period_s: Annotated[tuple[float, ...], swept(TIME)] | None = Field(None, alias="period")
    repeats: int | None = Field(None, ge=1, le=MAX_REPEATS)  # by default, the campaign's

    @model_validator(mode="after")
    def _check_signal(self) -> Self:
        signal, (low_hz, high_hz) = SIGNALS[self.signal], BANDWIDTH_LIMITS_HZ
        if signal.has_bandwidth and not self.bandwidth_hz:
            raise ValueError(f'bandwidth: {signal.name} needs one, such as "100 MHz"')
        if not signal.has_bandwidth and any(self.bandwidth_hz or ()):
            raise ValueError(f"bandwidth: {signal.name} has none; remove it")
        if signal.has_bandwidth and not all(low_hz <= hz <= high_hz for hz in self.bandwidth_hz or ()):
            raise ValueError(f"bandwidth: must be {format_hz(low_hz)} to {format_hz(high_hz)}; a bare number is in Hz")
        if self.period_s and signal.default_period_s is None:
            raise ValueError(f"period: {signal.name} has none; remove it")
        if max(map(abs, self.isr_db)) > MAX_ISR_DB:
            raise ValueError(f"isr_db: must be within {MAX_ISR_DB} dB of 0")
        return self

    @property
    def _axes(self) -> tuple[Sequence[float], ...]:
        return *waveform_axes(self.signal, self.bandwidth_hz, self.period_s), self.frequency_hz, self.isr_db

    @property
    def combinations(self) -> int:
        return math.prod(map(len, self._axes))

    @property
    def waveforms(self) -> int:
        return math.prod(map(len, self._axes[:2])) * SIGNALS[self.signal].has_bandwidth

    def settings(self) -> Iterator[Interference]:
        for bandwidth_hz, period_s, frequency_hz, isr_db in itertools.product(*self._axes):
            yield Interference(self.signal, frequency_hz, isr_db, bandwidth_hz, period_s)


def tone_of(setting: Interference) -> Interference:
    """A signal at a frequency, whatever its level."""
    return replace(setting, isr_db=0.0)


@dataclass(frozen=True)
class Ladder:
    """The levels that a planner may pick for one tone, rising."""

    levels_db: tuple[float, ...]
    repeats: int

    @property
    def likely_points(self) -> int:
        """Of a search for its threshold."""
        return min(_LIKELY_SEARCH, len(self.levels_db)) * self.repeats

    def settings(self, tone: Interference) -> Iterator[Interference]:
        return (replace(tone, isr_db=isr_db) for isr_db in self.levels_db)
