"""One open VISA session, with the gaps of pyvisa-py closed."""

import contextlib
import select
import socket
import struct
import sys
import threading
from collections.abc import Callable

import pyvisa
from pyvisa.resources import MessageBasedResource, SerialInstrument, TCPIPSocket

_CHUNK_BYTES = 2**16
_MAX_QUEUED_ERRORS = 100
_LINE_FEED_WITHIN_S = 0.05
_LOGGED_CHARACTERS = 400
_LINGER = struct.Struct("HH" if sys.platform == "win32" else "ii")
_RESET_ON_CLOSE, _FLUSH_ON_CLOSE = _LINGER.pack(1, 0), _LINGER.pack(0, 0)


def canonical_resource(resource: str) -> str:
    """One spelling for each VISA address. Raises ValueError for anything else."""
    *address, kind = resource.strip().split("::")
    kind = kind.upper() if kind.upper() in ("SOCKET", "INSTR") else kind  # VISA ignores case, and PyVISA does not
    return str(pyvisa.rname.parse_resource_name("::".join([*address, kind])))


class Session:
    """Any method may raise any exception, as VISA libraries do. The session is then good only for `abort`."""

    def __init__(self, resource: str, visa_library: str, timeout_s: float, log: Callable[[str], None]) -> None:
        self._log = log
        try:
            # The manager is shared by every session of a backend, so it is never closed.
            visa = pyvisa.ResourceManager(visa_library).open_resource(resource, open_timeout=round(1000 * timeout_s))
        except Exception as error:  # pyvisa-py reports a connection timeout as a bare Exception
            raise ConnectionError(str(error)) from error
        if not isinstance(visa, MessageBasedResource):
            raise ConnectionError("it is not a message-based VISA resource")
        self._visa, self._timeout_s = visa, 0.0
        self._is_stream = isinstance(visa, TCPIPSocket | SerialInstrument)  # nothing marks the end of a message
        visa.read_termination = visa.write_termination = "\n"
        self.allow(timeout_s)
        # pyvisa-py has no public way to reach a session's sockets. HiSLIP has two, and VXI-11 one.
        self._handle = visa.session
        link = getattr(getattr(visa.visalib, "sessions", {}).get(self._handle), "interface", None)
        parts = [link, *(getattr(link, name, None) for name in ("_sync", "_async", "sock"))]
        self._connections = [part for part in parts if isinstance(part, socket.socket)]
        self._socket = link if isinstance(link, socket.socket) else None
        # After an ordinary close, or this process's death, the kernel would go on resending a command that had not
        # got through. An "RF on" could then arrive long after a stop had been confirmed.
        self._set_linger(_RESET_ON_CLOSE)
        if self._socket:
            # Otherwise each write followed by a query stalls for 44 ms. Vendors' libraries do this by default.
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def allow(self, timeout_s: float) -> None:
        if timeout_s != self._timeout_s:
            self._timeout_s, self._visa.timeout = timeout_s, 1000 * timeout_s

    def send(self, command: str) -> None:
        self._log(f"> {command}")
        self._visa.write(command)

    def send_block(self, command: str, data: bytes | memoryview) -> None:
        size = memoryview(data).nbytes
        self._log(f"> {command}<{size} bytes>")
        # pyvisa-py's socket writes ignore the timeout, so an instrument that stops reading would block them for ever.
        deadline = threading.Timer(self._timeout_s, self.cut)
        deadline.start()
        try:
            self._visa.write_raw(b"".join([f"{command}#{len(str(size))}{size}".encode(), data, b"\n"]))
        finally:
            deadline.cancel()

    def ask(self, command: str) -> str:
        self.send(command)
        self._await_reply()
        reply = self._visa.read().strip()
        self._log(f"< {reply[:_LOGGED_CHARACTERS]}")
        return reply

    def ask_block(self, command: str, max_bytes: int) -> bytes:
        self.send(command)
        self._await_reply()
        # With termination on, every line feed in the data would end a read, which is ten times slower.
        self._visa.read_termination = None
        start = self._visa.read_bytes(2)
        if start[:1] != b"#":
            raise ValueError(f"the reply starts with {start!r}, not with a block")
        size = int(self._visa.read_bytes(int(start[1:])))
        if size > max_bytes:
            raise ValueError(f"the block has {size} bytes, not the {max_bytes} expected")
        data = self._read_stream(size) if self._is_stream else self._read_message(size)
        self._visa.read_termination = "\n"
        data, rest = data[:size], data[size:].decode("latin-1")
        if rest and rest != "\n":
            rest += self._visa.read()
        if rest.strip():
            raise ValueError(f"{rest.strip()[:20]!r} follows the block")
        self._log(f"< <{size} bytes>")
        if self._is_stream and not rest:
            self._pass_late_line_feed()
        return data

    def _read_message(self, size: int) -> bytes:
        """A block and the byte after it, unless the link marks the block's last byte as the end of the message."""
        data = self._visa.read_bytes(max(size - 1, 0), _CHUNK_BYTES)
        data += self._visa.read_bytes(size - len(data) + 1, break_on_termchar=True)
        if len(data) < size:
            raise ValueError(f"the block ends after {len(data)} of its {size} bytes")
        return data

    def _read_stream(self, size: int) -> bytes:
        """A block and the byte after it, if one comes soon. Some instruments send no line feed after a block."""
        data, timeout_s = self._visa.read_bytes(size, _CHUNK_BYTES), self._timeout_s
        self.allow(min(timeout_s, _LINE_FEED_WITHIN_S))
        try:
            data += self._visa.read_bytes(1)
        except pyvisa.VisaIOError as error:
            if not timed_out(error):
                raise
        self.allow(timeout_s)
        return data

    def _pass_late_line_feed(self) -> None:
        """It would be taken for the next reply. Whatever comes before the reply to *OPC? belongs to the block."""
        if (reply := self.ask("*OPC?") or self._visa.read().strip()) not in ("1", "+1"):
            raise ValueError(f"{reply[:20]!r} follows the block")

    def drain_errors(self) -> list[str]:
        errors: list[str] = []
        while len(errors) < _MAX_QUEUED_ERRORS and int((reply := self.ask("SYST:ERR?")).partition(",")[0]):
            errors.append(reply)
        return errors

    def _await_reply(self) -> None:
        """pyvisa-py would spin on a closed connection until its timeout."""
        if self._socket:
            if not select.select([self._socket], [], [], self._timeout_s)[0]:
                raise TimeoutError
            if not self._socket.recv(1, socket.MSG_PEEK):
                raise ConnectionError("the connection was closed")

    def cut(self) -> None:
        """From any thread, end the exchange in progress."""
        for connection in self._connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        """Ends a session whose every message has been answered."""
        self._set_linger(_FLUSH_ON_CLOSE)
        self._release()

    def abort(self) -> None:
        """Ends the session, and discards whatever has not reached the instrument."""
        for connection in self._connections:
            with contextlib.suppress(OSError):
                connection.close()
        self._release()

    def _set_linger(self, linger: bytes) -> None:
        for connection in self._connections:
            with contextlib.suppress(OSError):  # a connection that has failed already
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)

    def _release(self) -> None:
        with contextlib.suppress(Exception):
            self._visa.close()
        # PyVISA keeps a record of every session that it has ever opened, and an idle bench opens thousands an hour.
        for records in ("sessions", "_last_status_in_session", "_ignore_warning_in_session"):
            getattr(self._visa.visalib, records, {}).pop(self._handle, None)


def timed_out(error: Exception) -> bool:
    code = getattr(error, "error_code", None)
    return isinstance(error, TimeoutError) or code == pyvisa.constants.StatusCode.error_timeout
