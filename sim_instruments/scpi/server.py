"""A raw SCPI socket on loopback, as a VISA client reaches it with TCPIP::host::port::SOCKET."""

import contextlib
import select
import socket
import socketserver
import threading
import time
from collections.abc import Callable

from sim_instruments.scpi.errors import ScpiError
from sim_instruments.scpi.instrument import Instrument
from sim_instruments.scpi.messages import Message, read_message

_LATEST_REPLY_S = 2.0
_SESSION_HANDOVER_S = 0.05
_RESENT_AFTER_S = 2.0  # a sender that has been failing for a while waits long between its tries


class _Session(socketserver.StreamRequestHandler):
    server: ScpiServer
    disable_nagle_algorithm = True

    def handle(self) -> None:
        if not self.server.admit(self):
            return
        try:
            with contextlib.suppress(OSError):
                while self._serve_message():
                    pass
        finally:
            self.server.dismiss(self)

    def _serve_message(self) -> bool:
        instrument = self.server.instrument
        try:
            message = read_message(self.rfile)
        except ScpiError as error:
            instrument.report(error)
            return True
        if message is None or "unplugged" in instrument.conditions:
            return False
        if "late-packets" in instrument.conditions and not self._resent():
            return False
        mishap = self.server.mishap(message)
        if mishap == "power-cycle":
            instrument.power_cycle()
            self.server.drop_sessions()
        elif mishap == "scpi-error":  # a command is refused, and a query is still answered
            instrument.report(ScpiError(-300, "injected"))
            self._reply(instrument.execute(message) if "?" in message.text else None, mishap)
        elif mishap != "dropped-connection" or self.server.coin():
            self._reply(instrument.execute(message), mishap)
        return mishap not in ("power-cycle", "dropped-connection")

    def _resent(self) -> bool:
        """Waits until some time after the network has healed. Only a connection that was reset resends nothing."""
        instrument, healed_at = self.server.instrument, time.monotonic()
        instrument.stalled_sessions.add(self)
        try:
            while time.monotonic() < healed_at + _RESENT_AFTER_S:
                if self.connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
                    return False
                if "late-packets" in instrument.conditions:
                    healed_at = time.monotonic()
                time.sleep(0.005)
            return True
        finally:
            instrument.stalled_sessions.discard(self)
            instrument.record()

    def _reply(self, reply: bytes | None, mishap: str | None) -> None:
        if mishap == "late-reply":
            # It comes once the client has given up and moved on, where it does the most harm.
            select.select([self.connection], [], [], _LATEST_REPLY_S)
        if reply and mishap != "dropped-connection":
            self.wfile.write(reply[: len(reply) // 2] + b"\n" if mishap == "truncated-block" else reply)


class ScpiServer(socketserver.ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = True

    def __init__(
        self, instrument: Instrument, port: int, mishap: Callable[[Message], str | None], coin: Callable[[], bool]
    ) -> None:
        """Starts serving at once, on a free port if `port` is 0. `coin` says whether a dropped message took effect."""
        super().__init__(("127.0.0.1", port), _Session)
        self.instrument, self.mishap, self.coin = instrument, mishap, coin
        self.sessions: set[_Session] = set()
        self._changed = threading.Condition()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    @property
    def resource(self) -> str:
        return f"TCPIP::127.0.0.1::{self.server_address[1]}::SOCKET"

    def admit(self, session: _Session) -> bool:
        with self._changed:
            single = "single-session" in self.instrument.conditions
            if single and not self._changed.wait_for(lambda: not self.sessions, _SESSION_HANDOVER_S):
                return False
            self.sessions.add(session)
            return True

    def dismiss(self, session: _Session) -> None:
        with self._changed:
            self.sessions.discard(session)
            self._changed.notify_all()

    def drop_sessions(self) -> None:
        with self._changed:
            for session in self.sessions:
                with contextlib.suppress(OSError):
                    session.connection.shutdown(socket.SHUT_RDWR)

    def stop(self) -> None:
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)  # on Linux this wakes the serving thread, which otherwise polls
        self.shutdown()
        self.server_close()
