"""What every instrument offers, and how a SCPI instrument offers it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from drivers.errors import InstrumentError
from drivers.settings import Setting, read_together, verify_assigned
from drivers.transport import Transport


@dataclass(frozen=True)
class Identity:
    maker: str
    model: str
    serial: str
    firmware: str

    @property
    def simulated(self) -> bool:
        return self.serial.startswith("SIM")


class Device(ABC):
    """One that is not a `Driver` is made as `cls(resource, timeout_s, **options)`."""

    # The most that may be sent into its RF connector. None makes the bench file state it.
    reverse_power_dbm: ClassVar[float | None] = None

    @abstractmethod
    def identify(self) -> Identity: ...

    @abstractmethod
    def reset(self) -> None:
        """Reach a known state, with nothing emitted."""

    @abstractmethod
    def confirm(self) -> None:
        """Raise unless it is still as it was set up, and has nothing to report."""

    @abstractmethod
    def interrupt(self) -> None:
        """From another thread, end the wait in progress. It is not used again."""

    @abstractmethod
    def close(self) -> None: ...

    @property
    def restarted(self) -> bool:
        return False

    def take_errors(self) -> list[str]:
        return []

    def snapshot(self) -> dict[str, object]:
        return {}


class Driver(Device):
    """A SCPI instrument. Keyword arguments that a subclass adds are its `options` in the bench file."""

    model: ClassVar[str] = ""  # what *IDN? must name, where the driver is for one model
    settings: ClassVar[dict[str, Setting[Any]]] = {}

    def __init_subclass__(cls) -> None:
        cls.settings = cls.settings | {name: value for name, value in vars(cls).items() if isinstance(value, Setting)}

    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self.assigned: dict[Setting[Any], Any] = {}

    @abstractmethod
    def preset(self) -> None:
        """The instrument's own part of `reset`."""

    def identify(self) -> Identity:
        reply = self.transport.query("*IDN?")
        fields = [field.strip() for field in reply.split(",", 3)]
        if len(fields) != 4 or self.model not in fields[1]:
            raise InstrumentError(
                f"{self.transport.name} is {reply!r}, not {self.model or 'a SCPI instrument'}; check the bench file"
            )
        # Rohde & Schwarz put the part number and a slash before the serial number.
        return Identity(fields[0], fields[1], fields[2].rpartition("/")[2], fields[3])

    def reset(self) -> None:
        self.assigned.clear()
        self.transport.watch_power()
        self.preset()

    def confirm(self) -> None:
        verify_assigned(self)
        self.transport.check_status()

    def interrupt(self) -> None:
        self.transport.interrupt()

    def close(self) -> None:
        self.transport.close()

    @property
    def restarted(self) -> bool:
        return self.transport.restarted

    def take_errors(self) -> list[str]:
        return self.transport.take_errors()

    def snapshot(self) -> dict[str, object]:
        """Every declared setting, as the instrument reports it."""
        return dict(zip(self.settings, self.read(*self.settings), strict=True))

    def read(self, *names: str) -> list[Any]:
        """These settings, sooner than one by one."""
        return read_together(self, [self.settings[name] for name in names])

    def span(self, header: str) -> tuple[float, float]:
        """The least and the most that a numeric setting takes."""
        return self.transport.query_number(f"{header}? MIN"), self.transport.query_number(f"{header}? MAX")

    def installed_options(self) -> set[str]:
        return {option.strip(' "') for option in self.transport.query("*OPT?").split(",")}
