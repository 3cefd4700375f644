"""A stateful SCPI instrument, declared as its manual's command table."""

import inspect
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from sim_instruments.scpi.errors import OPERATION_COMPLETE, ScpiError, StatusRegisters
from sim_instruments.scpi.messages import Message, Parameter, Unit, header_pattern
from sim_instruments.scpi.parameters import Integer, Kind, Number, is_keyword

Handler = Callable[..., str | bytes | None]


class Setting[T]:
    """An attribute with a command and a query, which *RST returns to its default unless it is `kept`."""

    def __init__(self, header: str, kind: Kind[T], default: T, *, kept: bool = False) -> None:
        self.header, self.kind, self.default, self.kept = header, kind, default, kept

    def __get__(self, instrument: Instrument, owner: type) -> T:
        value: T = instrument.values.get(self, self.default)
        return value

    def __set__(self, instrument: Instrument, value: T) -> None:
        instrument.values[self] = value

    def write(self, instrument: Instrument, value: Parameter) -> None:
        self.__set__(instrument, self._parse(value))

    def read(self, instrument: Instrument, limit: Parameter | None = None) -> str:
        if limit is None:
            return self.kind.reply(self.__get__(instrument, Instrument))
        if not (self._numeric and any(is_keyword(limit, word) for word in ("MINimum", "MAXimum", "DEFault"))):
            raise ScpiError(-108)
        return self.kind.reply(self._parse(limit))

    @property
    def _numeric(self) -> bool:
        return isinstance(self.kind, Number | Integer)

    def _parse(self, value: Parameter) -> T:
        return self.default if self._numeric and is_keyword(value, "DEFault") else self.kind.parse(value)


def command[H: Handler](header: str) -> Callable[[H], H]:
    """Marks a method as the handler of `header`, which ends in "?" for a query. It takes the unit's parameters."""

    def mark(handler: H) -> H:
        vars(handler)["header"] = header
        return handler

    return mark


@dataclass(frozen=True)
class _Route:
    pattern: re.Pattern[str]
    query: bool
    handler: Handler
    least: int
    most: int

    @classmethod
    def of(cls, header: str, handler: Handler) -> _Route:
        parameters = list(inspect.signature(handler).parameters.values())[1:]
        least = sum(parameter.default is parameter.empty for parameter in parameters)
        return cls(header_pattern(header.rstrip("?")), header.endswith("?"), handler, least, len(parameters))


class Instrument:
    identity: ClassVar[str]
    options: ClassVar[str] = "0"
    no_error: ClassVar[str] = '0,"No error"'
    possible_conditions: ClassVar[tuple[str, ...]] = ("single-session", "hang", "unplugged", "late-packets")

    def __init__(self, lock: threading.Condition) -> None:
        """One `lock` serves all the instruments of a world, so the radar never sees half of a change."""
        self.lock = lock
        self.values: dict[Setting[Any], Any] = {}
        self.status = StatusRegisters()
        self.busy = False
        self.conditions: set[str] = set()  # the lasting faults that it has now
        self.watchers: list[Callable[[], None]] = []
        self.recorders: list[Callable[[Unit | None], None]] = []
        self.stalled_sessions: set[object] = set()  # those that are waiting for a late packet
        self._report_completion = False
        self._found: dict[tuple[str, bool], _Route] = {}
        self._replies: list[bytes] = []
        members = [member for owner in type(self).__mro__ for member in vars(owner).values()]
        settings = [member for member in members if isinstance(member, Setting)]
        # A method comes first, so that it can guard a setting's own command.
        self._routes = [_Route.of(m.header, m) for m in members if inspect.isfunction(m) and hasattr(m, "header")]
        self._routes += [_Route.of(setting.header, setting.write) for setting in settings]
        self._routes += [_Route.of(setting.header + "?", setting.read) for setting in settings]

    def execute(self, message: Message) -> bytes | None:
        """The reply line, if any query succeeded. A command error drops the rest of the message."""
        replies: list[bytes] = []
        with self.lock:
            self.lock.wait_for(lambda: "hang" not in self.conditions)
            try:
                for unit in message.units():
                    self._replies = replies
                    if (reply := self._execute_unit(unit)) is not None:
                        replies.append(reply if isinstance(reply, bytes) else reply.encode("latin-1", "replace"))
            except ScpiError as error:
                self.status.report(error)
        return b";".join(replies) + b"\n" if replies else None

    def report(self, error: ScpiError) -> None:
        with self.lock:
            self.status.report(error)

    def set_condition(self, kind: str, present: bool) -> None:
        with self.lock:
            (self.conditions.add if present else self.conditions.discard)(kind)
            self.lock.notify_all()
            self.record()

    @property
    def reachable(self) -> bool:
        """Whether a new connection would be answered."""
        occupied = "single-session" in self.conditions and self.stalled_sessions
        return not (occupied or self.conditions & {"hang", "unplugged", "late-packets"})

    def record(self, command: Unit | None = None) -> None:
        """Tells the recorders of a command, or of a change that no command made."""
        with self.lock:
            for recorder in self.recorders:
                recorder(command)

    def power_cycle(self) -> None:
        with self.lock:
            self.reset()
            self.status = StatusRegisters()
            self._changed()

    def _changed(self, command: Unit | None = None) -> None:
        self.record(command)
        for watcher in self.watchers:
            watcher()

    def _execute_unit(self, unit: Unit) -> str | bytes | None:
        key = unit.header, unit.query
        route = self._found[key] = self._found.get(key) or self._route(unit)
        if not route.least <= len(unit.parameters) <= route.most:
            raise ScpiError(-109 if len(unit.parameters) < route.least else -108, unit.header)
        try:
            return route.handler(self, *unit.parameters)
        except ScpiError as error:
            if error.error_class == 1:
                raise
            self.status.report(error)
            return None
        finally:
            if not unit.query:
                self._changed(unit)

    def _route(self, unit: Unit) -> _Route:
        code = -113
        for route in self._routes:
            if route.query == unit.query and (match := route.pattern.fullmatch(unit.header)):
                if all(suffix in (None, "", "1") for suffix in match.groups()):
                    return route
                code = -114
        raise ScpiError(code, unit.header)

    def finish_operation(self) -> None:
        """End the work that set `busy`. The lock must be held."""
        self.busy = False
        if self._report_completion:
            self.status.events |= OPERATION_COMPLETE
            self._report_completion = False
        self.lock.notify_all()

    @command("*RST")
    def reset(self) -> None:
        self.values = {setting: value for setting, value in self.values.items() if setting.kept}

    @command("*WAI")
    def wait(self) -> None:
        self.lock.wait_for(lambda: not self.busy)

    @command("*OPC?")
    def _operation_complete(self) -> str:
        self.wait()
        return "1"

    @command("*OPC")
    def _request_completion_event(self) -> None:
        self._report_completion = True
        if not self.busy:
            self.finish_operation()

    @command("*IDN?")
    def _identify(self) -> str:
        return self.identity

    @command("*OPT?")
    def _list_options(self) -> str:
        return self.options

    @command("*TST?")
    def _self_test(self) -> str:
        return "0"

    @command("*CLS")
    def _clear_status(self) -> None:
        self.status.clear()

    @command("*ESR?")
    def _take_events(self) -> str:
        events, self.status.events = self.status.events, 0
        return str(events)

    @command("*ESE")
    def _enable_events(self, mask: Parameter) -> None:
        self.status.event_enable = Integer(0, 255).parse(mask)

    @command("*ESE?")
    def _enabled_events(self) -> str:
        return str(self.status.event_enable)

    @command("*SRE")
    def _enable_service(self, mask: Parameter) -> None:
        self.status.service_enable = Integer(0, 255).parse(mask) & ~64

    @command("*SRE?")
    def _enabled_service(self) -> str:
        return str(self.status.service_enable)

    @command("*STB?")
    def _status_byte(self) -> str:
        return str(self.status.status_byte(bool(self._replies)))

    @command("SYSTem:ERRor[:NEXT]?")
    def _next_error(self) -> str:
        return self.status.next_error() or self.no_error

    @command("SYSTem:VERSion?")
    def _scpi_version(self) -> str:
        return "1999.0"
