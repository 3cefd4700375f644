"""The one way to an instrument: exchanges that are locked, checked, and retried over a new session."""

import threading
import time
from collections.abc import Callable

from drivers.errors import InstrumentError, QueuedError
from drivers.session import Session, timed_out

_ATTEMPTS = 3
_REOPEN_AFTER_S = 0.01  # an instrument with a single session has to notice that the last one closed
_SLOWEST_LINK_BYTES_S = 1e6
_POWER_ON, _ERRORS_QUEUED, _ENABLED_EVENT = 128, 4, 32  # in the event register, then twice in the status byte
_STATUS = "*ESE?;*STB?"


def quoted(text: str, mark: str = "'") -> str:
    """`text` as a SCPI string, which can neither end the command nor start another."""
    if not (text.isascii() and text.isprintable()):
        raise InstrumentError(f"{text!r} cannot be sent: SCPI strings hold printable ASCII only")
    return mark + text.replace(mark, 2 * mark) + mark


class Observer:
    """Is told what an instrument's link is doing. This one ignores it."""

    def log(self, role: str, text: str) -> None:
        """A message was sent ("> ") or received ("< "), or something went wrong ("! ")."""

    def expect(self, seconds: float) -> None:
        """What starts now may take this long."""


class Transport:
    def __init__(
        self,
        role: str,
        resource: str,
        timeout_s: float = 10.0,
        visa_library: str = "@py",
        observer: Observer | None = None,
    ) -> None:
        """Connects on first use."""
        self.name = f"the {role.replace('_', ' ')} ({resource})"
        self.lock = threading.RLock()
        self.restarted = False  # it has lost its settings since `watch_power`
        self._role, self._resource, self._timeout_s, self._visa_library = role, resource, timeout_s, visa_library
        self._observer = observer or Observer()
        self._session: Session | None = None
        self._watching = self._interrupted = False

    def write(self, command: str, extra_s: float = 0.0, *, once: bool = False) -> None:
        """Send a command and check the error queue. `once` is for one that does harm if it arrives twice."""

        def work(session: Session) -> None:
            self._refuse_if_restarted()
            session.send(command)
            self._raise_queued(session, command)

        self._exchange(command, work, extra_s, 1 if once else _ATTEMPTS)

    def write_block(self, command: str, data: bytes | memoryview) -> None:
        """Send `command` with `data` as its last parameter."""

        def work(session: Session) -> None:
            self._refuse_if_restarted()
            session.send_block(command, data)
            session.ask("*OPC?")
            self._raise_queued(session, command)

        self._exchange(command, work, memoryview(data).nbytes / _SLOWEST_LINK_BYTES_S)

    def force(self, command: str, query: str, expected: Callable[[str], bool]) -> None:
        """Send a command whatever state the instrument is in, and judge it by `query` alone."""

        def work(session: Session) -> None:
            session.send(command)
            if not expected(reply := session.ask(query)):
                raise InstrumentError(f"{self.name} answered {query} with {reply[:60]!r} after {command}")

        self._exchange(command, work)

    def query(self, command: str, extra_s: float = 0.0) -> str:
        """A refused query gets no reply, so its error is found once the timeout, plus `extra_s`, has passed."""
        return self._exchange(command, lambda session: session.ask(command), extra_s)

    def query_number(self, command: str) -> float:
        return self._exchange(command, lambda session: float(session.ask(command)))

    def query_block(self, command: str, size: int) -> bytes:
        """A block of exactly `size` bytes."""

        def work(session: Session) -> bytes:
            if len(data := session.ask_block(command, size)) < size:
                raise ValueError(f"the block has {len(data)} bytes, not the {size} expected")
            return data

        return self._exchange(command, work, size / _SLOWEST_LINK_BYTES_S)

    def take_errors(self) -> list[str]:
        """Empty the error queue. It is not retried, since a lost reply would be a lost error."""
        return self._exchange("SYST:ERR?", Session.drain_errors, attempts=1)

    def watch_power(self) -> None:
        """Clear the status, and from now on notice a power cycle.

        A power cycle either clears the event mask or, where the mask is kept, raises the power-on event that it lets
        through. Both can be read any number of times, unlike the event register.
        """
        self._watching = self.restarted = False
        self.write(f"*CLS;*ESE {_POWER_ON}")
        self._watching = True

    def check_status(self) -> None:
        """Raise if the instrument has restarted or has queued an error."""
        status = self._exchange(_STATUS, self._read_status)
        self._refuse_if_restarted()
        if status & _ERRORS_QUEUED:
            raise QueuedError(f"{self.name} reported {'; '.join(self.take_errors())}")

    def interrupt(self) -> None:
        """From any thread, end the exchange in progress and refuse any more."""
        self._interrupted = True
        if self.lock.acquire(blocking=False):  # there is none in progress
            self.lock.release()
        elif session := self._session:
            session.cut()

    def close(self) -> None:
        with self.lock:
            session, self._session = self._session, None
            if session:
                session.close()

    def _abort(self) -> None:
        session, self._session = self._session, None
        if session:
            session.abort()

    def _exchange[T](
        self, command: str, work: Callable[[Session], T], extra_s: float = 0.0, attempts: int = _ATTEMPTS
    ) -> T:
        """A broken exchange drops the session: on the old one, a late reply would answer the next query."""
        with self.lock:
            for attempt in range(1, attempts + 1):
                self._observer.expect(3 * self._timeout_s + extra_s)
                try:
                    session = self._connected()
                    session.allow(self._timeout_s + extra_s)
                    return work(session)
                except InstrumentError as error:
                    failure = error
                except Exception as error:  # a dropped HiSLIP link is a RuntimeError, and VXI-11 has its own kinds
                    self._abort()
                    time.sleep(_REOPEN_AFTER_S * attempt**2)
                    cause = self._explain(error, ask=attempt == attempts)
                    failure = InstrumentError(f"{self.name} failed at {command!r}: {cause}")
                except BaseException:
                    self._abort()
                    raise
                self._log(f"! {failure}")
            raise failure

    def _connected(self) -> Session:
        if self._session is None and not self._interrupted:
            self._session = Session(self._resource, self._visa_library, self._timeout_s, self._log)
            if self._watching:
                self._read_status(self._session)
        if self._session is None or self._interrupted:
            self._abort()
            raise InstrumentError(f"{self.name} was interrupted")
        return self._session

    def _read_status(self, session: Session) -> int:
        mask, status = map(int, session.ask(_STATUS).split(";"))
        self.restarted |= self._watching and bool(mask != _POWER_ON or status & _ENABLED_EVENT)
        return status

    def _refuse_if_restarted(self) -> None:
        if self.restarted:
            raise InstrumentError(f"{self.name} was switched off and on, and has lost its settings")

    def _raise_queued(self, session: Session, after: str) -> None:
        if errors := session.drain_errors():
            raise InstrumentError(f"{self.name} reported {'; '.join(errors)} after {after}")

    def _explain(self, error: Exception, ask: bool) -> str:
        """Only the last attempt may `ask`, since that empties the error queue."""
        if not timed_out(error):
            cause = str(error) or type(error).__name__
            return f"{cause}; check its power, its cable and its address, and that no other program is connected"
        if ask and not self._interrupted:
            try:
                self._session = Session(self._resource, self._visa_library, min(1.0, self._timeout_s), self._log)
                errors = self._session.drain_errors()
            except Exception:
                errors = []
            self._abort()
            if errors:
                return "; ".join(errors)
        return "no reply in time; check the instrument, or raise its timeout in the bench file"

    def _log(self, text: str) -> None:
        self._observer.log(self._role, text)
