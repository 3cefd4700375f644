"""The cables between the simulated instruments. The radar's input is whatever the others are emitting now."""

from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from labctl.sar.arrays import Real
from sim_instruments.rf.loop import Loop

# An instrument on its own crystal is this far from the radar's reference clock.
UNLOCKED_ERROR = 5e-8


@dataclass(frozen=True)
class Playback:
    """The echo simulator's output. Equal playbacks give equal samples."""

    samples: NDArray[np.int16] = field(compare=False)  # pulses x samples x (I, Q)
    version: int  # changes whenever `samples` does
    mean_square: float  # of I and Q together
    clock_hz: float
    carrier_hz: float
    delay_s: float  # from the pulse trigger to the first sample
    power_mw: float


@dataclass(frozen=True)
class Routing:
    attenuation_db: float
    interference_connected: bool
    echo_connected: bool


@dataclass(frozen=True)
class RadarInput:
    interference: Loop | None
    echo: Playback | None


def interference_loss_db(frequency_hz: Real) -> Real:
    """Skin loss of the cable, the combiner's split, and the ripple of a mismatch."""
    return np.asarray(4.5 + 1.2 * np.sqrt(np.abs(frequency_hz) / 1e9) + 0.25 * np.sin(frequency_hz / 0.4e9))


def echo_loss_db(frequency_hz: Real) -> Real:
    return np.asarray(3.8 + 0.8 * np.sqrt(np.abs(frequency_hz) / 1e9) + 0.15 * np.cos(frequency_hz / 0.5e9))


class Source(Protocol):
    def pulse_trigger(self) -> None: ...

    def output(self, reference_present: bool) -> Loop | None: ...


class EchoSource(Protocol):
    def output(self, reference_present: bool) -> Playback | None: ...


class Combiner(Protocol):
    def routing(self) -> Routing: ...


@dataclass(frozen=True)
class World:
    source: Source
    echo: EchoSource
    combiner: Combiner

    def start_capture(self, trigger_out: bool, reference_out: bool) -> RadarInput:
        """What reaches the radar, given whether it sends its pulse triggers and its reference clock."""
        if trigger_out:
            self.source.pulse_trigger()
        routing = self.combiner.routing()
        loop = self.source.output(reference_out) if routing.interference_connected else None
        echo = self.echo.output(reference_out) if routing.echo_connected and trigger_out else None
        if loop:
            loop = loop.filtered(lambda f: 10 ** (-(interference_loss_db(f) + routing.attenuation_db) / 20))
        if echo:
            echo = replace(echo, power_mw=echo.power_mw * 10 ** (-float(echo_loss_db(np.array(echo.carrier_hz))) / 10))
        return RadarInput(loop, echo)
