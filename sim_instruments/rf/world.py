"""The cables between the simulated instruments. The radar's input is whatever the others are emitting now."""

import math
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from labctl.sar.arrays import Real
from sim_instruments.rf.loop import Loop

# An instrument on its own crystal is this far from the radar's reference clock.
UNLOCKED_ERROR = 5e-8
# Each attenuator section's nominal loss, and how far from it the section is at 18 GHz.
SECTIONS_DB = {
    "x1": (1, 0.2),
    "x2": (2, -0.3),
    "x3": (4, 0.4),
    "x4": (4, -0.4),
    "y1": (10, 0.5),
    "y2": (20, -0.7),
    "y3": (40, 1.3),
    "y4": (40, -1.1),
}
_PEAK_OVERSAMPLING = 8


@dataclass(frozen=True)
class Playback:
    """The echo simulator's output. Equal playbacks give equal samples."""

    samples: NDArray[np.int16] = field(compare=False)  # pulses x samples x (I, Q)
    version: int  # changes whenever `samples` does
    mean_square: float  # of I and Q together
    peak_square: float
    clock_hz: float
    carrier_hz: float
    delay_s: float  # from the pulse trigger to the first sample
    power_mw: float
    period_s: float | None  # where it triggers itself, and not from the radar


@dataclass(frozen=True)
class Routing:
    sections: frozenset[str]
    interference_connected: bool
    echo_connected: bool

    @property
    def attenuation_db(self) -> int:
        return sum(SECTIONS_DB[name][0] for name in self.sections)

    def gain(self, frequency_hz: Real) -> Real:
        """Of the interference path, in amplitude."""
        sections_db = sum(section_loss_db(name, frequency_hz) for name in sorted(self.sections))
        return np.asarray(10 ** (-(interference_loss_db(frequency_hz) + sections_db) / 20))


@dataclass(frozen=True)
class RadarInput:
    interference: Loop | None
    echo: Playback | None


def interference_loss_db(frequency_hz: Real) -> Real:
    """Skin loss of the cable, the combiner's split, and the ripple of a mismatch."""
    return np.asarray(4.5 + 1.2 * np.sqrt(np.abs(frequency_hz) / 1e9) + 0.25 * np.sin(frequency_hz / 0.4e9))


def echo_loss_db(frequency_hz: Real) -> Real:
    return np.asarray(3.8 + 0.8 * np.sqrt(np.abs(frequency_hz) / 1e9) + 0.15 * np.cos(frequency_hz / 0.5e9))


def section_loss_db(name: str, frequency_hz: Real) -> Real:
    nominal_db, error_db = SECTIONS_DB[name]
    return np.asarray(nominal_db + error_db * frequency_hz / 18e9)


class Source(Protocol):
    conditions: set[str]

    def pulse_trigger(self) -> None: ...

    def output(self, reference_present: bool) -> Loop | None: ...


class EchoSource(Protocol):
    def pulse_trigger(self) -> bool: ...

    def output(self, reference_present: bool) -> Playback | None: ...


class Combiner(Protocol):
    def routing(self) -> Routing: ...


@dataclass(frozen=True)
class World:
    source: Source
    echo: EchoSource
    combiner: Combiner

    def start_capture(self, trigger_out: bool, reference_out: bool) -> RadarInput:
        """What the radar sees. Pulses that do not follow its trigger miss its receive window."""
        if trigger_out:
            self.source.pulse_trigger()
        in_window = trigger_out and self.echo.pulse_trigger()
        arriving = self._arriving(reference_out)
        return arriving if in_window else replace(arriving, echo=None)

    def average_powers(self) -> list[tuple[float, float]]:
        """The frequency and the milliwatts of each signal, as a power sensor finds them between captures."""
        arriving = self._arriving(reference_present=True)
        powers = [(loop.carrier_hz, loop.power_mw)] if (loop := arriving.interference) else []
        if (echo := arriving.echo) and echo.period_s:
            duty = min(1.0, echo.samples.shape[1] / echo.clock_hz / echo.period_s)
            powers.append((echo.carrier_hz, echo.power_mw * duty))
        return powers

    def input_peak_dbm(self) -> float | None:
        """The highest power at the radar's input if a capture started now; None if there is nothing."""
        arriving, peak = self._arriving(reference_present=True), 0.0
        if loop := arriving.interference:
            peak += float(np.abs(loop.envelope(_PEAK_OVERSAMPLING)).max())
        if echo := arriving.echo:
            peak += math.sqrt(echo.power_mw * echo.peak_square / echo.mean_square)
        return 20 * math.log10(peak) if peak else None

    def _arriving(self, reference_present: bool) -> RadarInput:
        routing = self.combiner.routing()
        cabled = routing.interference_connected and "loose-cable" not in self.source.conditions
        loop = self.source.output(reference_present) if cabled else None
        echo = self.echo.output(reference_present) if routing.echo_connected else None
        if echo:
            echo = replace(echo, power_mw=echo.power_mw * 10 ** (-float(echo_loss_db(np.array(echo.carrier_hz))) / 10))
        return RadarInput(loop.filtered(routing.gain) if loop else None, echo)
