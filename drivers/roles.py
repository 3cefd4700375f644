"""What the bench asks of each role. A new instrument subclasses one of these."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from drivers.settings import Setting
from drivers.transport import InstrumentError, Transport


@dataclass(frozen=True)
class Identity:
    maker: str
    model: str
    serial: str
    firmware: str

    @property
    def simulated(self) -> bool:
        return self.serial.startswith("SIM")


@dataclass(frozen=True)
class SourceRange:
    """What a source can do with its options and its own level limit."""

    frequency_hz: tuple[float, float]
    bandwidth_hz: float
    clock_hz: float
    peak_dbm: float


@dataclass(frozen=True)
class EchoSetup:
    carrier_hz: float
    level_dbm: float  # mean over the stored samples
    clock_hz: float
    delay_s: float  # from the pulse trigger to the first sample


@dataclass(frozen=True)
class RadarSetup:
    carrier_hz: float
    band_low_hz: float
    band_high_hz: float
    bandwidth_hz: float
    pulse_width_s: float
    slope: str
    prf_hz: float
    sample_rate_hz: float
    pulses: int
    samples: int
    speed_m_s: float
    range_m: float
    doppler_hz: float
    doppler_bandwidth_hz: float
    rows: int
    columns: int
    band_limited: bool
    anti_alias: bool
    compressing: bool
    compression_dbm: float
    full_scale_dbm: float


class Driver(ABC):
    model: ClassVar[str] = ""  # what *IDN? must name, where the driver is for one model

    def __init__(self, transport: Transport) -> None:
        self.transport = transport

    def identify(self) -> Identity:
        reply = self.transport.query("*IDN?")
        fields = [field.strip() for field in reply.split(",", 3)]
        if len(fields) != 4 or self.model not in fields[1]:
            raise InstrumentError(
                f"{self.transport.name} is {reply!r}, not {self.model or 'a SCPI instrument'}; check the bench file"
            )
        # Rohde & Schwarz put the part number and a slash before the serial number.
        return Identity(fields[0], fields[1], fields[2].rpartition("/")[2], fields[3])

    def snapshot(self) -> dict[str, object]:
        """Every declared setting, as the instrument reports it."""
        names = [name for name, member in vars(type(self)).items() if isinstance(member, Setting)]
        return {name: getattr(self, name) for name in names}

    @abstractmethod
    def reset(self) -> None:
        """Reach a known state, with nothing emitted."""


class Emitter(Driver):
    @abstractmethod
    def set_rf(self, on: bool) -> None: ...

    @abstractmethod
    def confirm_emitting(self) -> None:
        """Raise unless the signal is really being produced."""


class Source(Emitter):
    @abstractmethod
    def reach(self) -> SourceRange: ...

    @abstractmethod
    def play(self, samples: NDArray[np.complex64], clock_hz: float) -> None:
        """Loop `samples`, whose scale does not matter: the level is that of their mean power."""

    @abstractmethod
    def play_carrier(self) -> None: ...

    @abstractmethod
    def tune(self, frequency_hz: float, level_dbm: float) -> None: ...

    @abstractmethod
    def start_after_trigger(self, delay_s: float | None) -> None:
        """Restart the waveform `delay_s` after the radar's next pulse trigger, or with None let it run free."""


class EchoSource(Emitter):
    @abstractmethod
    def load(self, name: str, samples: NDArray[np.int16]) -> None:
        """Store pulses x samples x (I, Q), unless the echo of that name is there already."""

    @abstractmethod
    def configure(self, setup: EchoSetup) -> None: ...


class Combiner(Driver):
    @abstractmethod
    def attenuate(self, attenuation_db: int) -> None:
        """Set the interference path's attenuation."""

    @abstractmethod
    def connect(self, *, echo: bool, interference: bool) -> None: ...


class Radar(Driver):
    @abstractmethod
    def configure(self, setup: RadarSetup) -> None: ...

    @abstractmethod
    def capture(self, tag: int, timeout_s: float) -> NDArray[np.float32]:
        """A new amplitude image, with azimuth along its rows."""
