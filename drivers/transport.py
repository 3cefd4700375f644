"""The one way to an instrument: a locked VISA session whose every command is checked against the error queue."""

import contextlib
import socket
import threading
from collections.abc import Iterator

import pyvisa
from pyvisa.resources import MessageBasedResource

_CHUNK_BYTES = 2**16
_MAX_QUEUED_ERRORS = 100
_SLOWEST_LINK_BYTES_S = 1e6


class InstrumentError(Exception):
    """An instrument refused, misbehaved or could not be reached."""


def quoted(text: str) -> str:
    """`text` as a SCPI string, which can neither end the command nor start another."""
    if not (text.isascii() and text.isprintable()):
        raise InstrumentError(f"{text!r} cannot be sent: SCPI strings hold printable ASCII only")
    return "'" + text.replace("'", "''") + "'"


def canonical_resource(resource: str) -> str:
    """One spelling for each VISA address. Raises ValueError for anything else."""
    return str(pyvisa.rname.parse_resource_name(resource))


class Transport:
    def __init__(self, name: str, resource: str, timeout_s: float = 10.0, visa_library: str = "@py") -> None:
        """Connects on first use. `name` stands for the instrument in messages."""
        self.name = f"{name} ({resource})"
        self._resource, self._timeout_s, self._visa_library = resource, timeout_s, visa_library
        self._session: MessageBasedResource | None = None
        self.lock = threading.RLock()

    def write(self, command: str) -> None:
        with self._exchange(command) as session:
            session.write(command)
            self._raise_queued(session, command)

    def write_block(self, command: str, data: bytes | memoryview) -> None:
        """Send `command` with `data` as its last parameter."""
        size = memoryview(data).nbytes
        with self._exchange(command, size / _SLOWEST_LINK_BYTES_S) as session:
            with _write_deadline(session):
                session.write_raw(b"".join([f"{command}#{len(str(size))}{size}".encode(), data, b"\n"]))
            session.query("*OPC?")
            self._raise_queued(session, command)

    def query(self, command: str, extra_s: float = 0.0) -> str:
        """A refused query gets no reply, so its error is found once the timeout, plus `extra_s`, has passed."""
        with self._exchange(command, extra_s) as session:
            return session.query(command).strip()

    def query_number(self, command: str) -> float:
        with self._exchange(command) as session:
            return float(session.query(command))

    def query_block(self, command: str, max_bytes: int) -> bytes:
        with self._exchange(command, max_bytes / _SLOWEST_LINK_BYTES_S) as session:
            session.write(command)
            # With termination on, every line feed in the data would end a read, which is ten times slower.
            session.read_termination = None
            start = session.read_bytes(2)
            if start[:1] != b"#":
                raise ValueError(f"the reply starts with {start!r}, not with a block")
            size = int(session.read_bytes(int(start[1:])))
            if size > max_bytes:
                raise ValueError(f"the block has {size} bytes, not the {max_bytes} expected")
            data = session.read_bytes(size, _CHUNK_BYTES)
            session.read_termination = "\n"
            if rest := session.read().strip():
                raise ValueError(f"{rest[:20]!r} follows the block")
            return data

    def check_errors(self, after: str) -> None:
        """Empty the error queue, and raise what was in it."""
        with self._exchange("SYST:ERR?") as session:
            self._raise_queued(session, after)

    def _raise_queued(self, session: MessageBasedResource, after: str) -> None:
        if errors := _drain_errors(session):
            raise InstrumentError(f"{self.name} reported {'; '.join(errors)} after {after}")

    def close(self) -> None:
        with self.lock, contextlib.suppress(pyvisa.Error, OSError):
            session, self._session = self._session, None
            if session is not None:
                session.close()

    @contextlib.contextmanager
    def _exchange(self, command: str, extra_s: float = 0.0) -> Iterator[MessageBasedResource]:
        """A broken exchange drops the session: on the old one, a late reply would answer the next query."""
        with self.lock:
            session = self._session = self._session or self._open()
            try:
                session.timeout = 1000 * (self._timeout_s + extra_s)
                yield session
            except InstrumentError:
                raise
            except (pyvisa.Error, OSError, ValueError) as error:
                self.close()
                raise InstrumentError(f"{self.name} failed at {command!r}: {self._explain(error)}") from error
            except BaseException:
                self.close()
                raise

    def _explain(self, error: Exception) -> str:
        if getattr(error, "error_code", None) != pyvisa.constants.StatusCode.error_timeout:
            return f"{error}; check its power, its cable and its address"
        with contextlib.suppress(pyvisa.Error, OSError, ValueError, InstrumentError), self._open() as session:
            session.timeout = 1000 * min(1.0, self._timeout_s)
            if errors := _drain_errors(session):
                return "; ".join(errors)
        return "no reply in time; check the instrument, or raise its timeout in the bench file"

    def _open(self) -> MessageBasedResource:
        try:
            # The manager is shared by every session of a backend, so it is never closed.
            manager = pyvisa.ResourceManager(self._visa_library)
            session = manager.open_resource(self._resource, open_timeout=round(1000 * self._timeout_s))
        except Exception as error:  # pyvisa-py reports a connection timeout as a bare Exception
            raise InstrumentError(f"{self.name} cannot be opened: {error}") from error
        if not isinstance(session, MessageBasedResource):
            raise InstrumentError(f"{self.name} is not a message-based VISA resource")
        session.read_termination = session.write_termination = "\n"
        _disable_nagle(session)
        return session


def _drain_errors(session: MessageBasedResource) -> list[str]:
    errors: list[str] = []
    while len(errors) < _MAX_QUEUED_ERRORS and int((reply := session.query("SYST:ERR?")).partition(",")[0]):
        errors.append(reply.strip())
    return errors


def _disable_nagle(session: MessageBasedResource) -> None:
    """Otherwise each write followed by a query stalls for 44 ms.

    Vendors' VISA libraries do this by default. pyvisa-py does not, and its attribute for it cannot be set.
    """
    if connection := _raw_socket(session):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


@contextlib.contextmanager
def _write_deadline(session: MessageBasedResource) -> Iterator[None]:
    """pyvisa-py's socket writes ignore the timeout, so an instrument that stops reading would block them for ever."""

    def cut() -> None:
        if connection := _raw_socket(session):
            connection.shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(session.timeout / 1000, cut)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _raw_socket(session: MessageBasedResource) -> socket.socket | None:
    """The socket under a pyvisa-py SOCKET session, which has no public way to reach it."""
    connection = getattr(getattr(session.visalib, "sessions", {}).get(session.session), "interface", None)
    return connection if isinstance(connection, socket.socket) else None
