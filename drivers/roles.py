"""What the bench asks of each role. A new instrument subclasses one of these."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from drivers.device import Device, Driver
from drivers.errors import InstrumentError, SignalError
from drivers.settings import RfSwitch


@dataclass(frozen=True)
class Reach:
    """What an emitter can make, or a meter read, with its options and its own limits."""

    frequency_hz: tuple[float, float]
    level_dbm: tuple[float, float]  # the upper end is a peak
    clock_hz: float = 0.0
    bandwidth_hz: float = 0.0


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


@dataclass(frozen=True)
class VnaSetup:
    start_hz: float
    stop_hz: float
    points: int
    if_bandwidth_hz: float
    power_dbm: float
    averages: int
    trace: str  # such as "S21"


@dataclass(frozen=True)
class VnaTarget:
    name: str
    diameter_m: float
    theta_deg: float
    phi_deg: float
    polarization: str


class Emitter(Driver):
    @abstractmethod
    def reach(self) -> Reach: ...

    @abstractmethod
    def set_rf(self, on: bool) -> None: ...

    @abstractmethod
    def conditions(self) -> list[str]:
        """What spoils the signal now, each as a clause such as "is not locked to its reference"."""

    def rf_is_on(self) -> bool:
        """Reads every output that the driver declares as an `RfSwitch`. It changes nothing in the instrument."""
        switches = [name for name, setting in self.settings.items() if isinstance(setting, RfSwitch)]
        if not switches:
            raise InstrumentError(f"{self.transport.name} cannot be read back, since its driver declares no RfSwitch")
        return any(self.read(*switches))

    def confirm(self) -> None:
        if conditions := self.conditions():
            raise SignalError(f"{self.transport.name} {' and '.join(conditions)}")
        super().confirm()


class Source(Emitter):
    @abstractmethod
    def play(self, samples: NDArray[np.complex64], clock_hz: float) -> None:
        """Loop `samples`, whose scale does not matter: the level is that of their mean power."""

    @abstractmethod
    def play_carrier(self) -> None: ...

    @abstractmethod
    def tune(self, frequency_hz: float, level_dbm: float) -> float:
        """Returns the level as the instrument reports it."""

    @abstractmethod
    def start_after_trigger(self, delay_s: float | None) -> None:
        """Restart the waveform `delay_s` after the radar's next pulse trigger, or with None let it run free."""

    @abstractmethod
    def triggered(self) -> bool:
        """Whether that trigger has come."""


class EchoSource(Emitter):
    @abstractmethod
    def load(self, name: str, samples: NDArray[np.int16]) -> None:
        """Store pulses x samples x (I, Q), unless the echo of that name is there already."""

    @abstractmethod
    def configure(self, setup: EchoSetup) -> None: ...

    @abstractmethod
    def trigger_itself(self, period_s: float) -> None:
        """Until the next reset, play a pulse in each period with no radar, for a power meter to read."""


class Vna(Emitter):
    @abstractmethod
    def configure(self, setup: VnaSetup) -> None:
        """A linear sweep, which does not start yet."""

    def offers_targets(self) -> bool:
        """Whether `stage` can choose what is measured, as only a simulator's can."""
        return False

    def stage(self, tag: int, target: VnaTarget | None) -> None:
        """Name the next sweep, and perhaps choose its target."""
        if target:
            raise SignalError(f"{self.transport.name} cannot choose its target")

    @abstractmethod
    def start(self) -> float:
        """Begin a new sweep with all its averages. Returns at once, with the seconds that it should take."""

    @abstractmethod
    def finished(self) -> bool: ...

    @abstractmethod
    def fetch(self) -> NDArray[np.complex128]:
        """That sweep's S-parameter, in which a delay t has the phase exp(-j 2 pi f t). RF is off by now."""


class Combiner(Driver):
    sections_db: ClassVar[dict[str, int]]  # the nominal loss of each of the interference path's attenuator sections

    @abstractmethod
    def insert(self, sections: frozenset[str]) -> None:
        """Have these sections in the path and no others, moving only the relays that must move."""

    @abstractmethod
    def connect(self, *, echo: bool, interference: bool) -> None: ...


class Radar(Device):
    # Whether `fetch` gives complex pulses x samples for labctl to focus, not an image.
    raw: ClassVar[bool] = False

    @abstractmethod
    def configure(self, setup: RadarSetup) -> None: ...

    @abstractmethod
    def gain_mode(self) -> str:
        """Such as "fixed" or "agc"."""

    @abstractmethod
    def acquire(self, tag: int, timeout_s: float) -> bool:
        """Make a new capture, and say whether the radar got anything from it. The signals end once this returns."""

    def longest_acquisition_s(self, timeout_s: float) -> float:
        """How long `acquire` may wait outside a transport. After that the watchdog takes it to have hung."""
        return timeout_s

    @abstractmethod
    def fetch(self) -> NDArray[Any]:
        """That capture's image, as amplitude or complex, with azimuth along its rows."""


class PowerMeter(Driver):
    @abstractmethod
    def reach(self) -> Reach: ...

    @abstractmethod
    def zero(self) -> None:
        """Called with RF off."""

    @abstractmethod
    def read_mw(self, frequency_hz: float) -> float:
        """Average power, which near the floor may be negative."""
