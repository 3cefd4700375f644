"""A raw SCPI socket on loopback, as a VISA client reaches it with TCPIP::host::port::SOCKET."""

import contextlib
import socketserver
import threading

from sim_instruments.scpi.errors import ScpiError
from sim_instruments.scpi.instrument import Instrument
from sim_instruments.scpi.messages import read_message


class _Session(socketserver.StreamRequestHandler):
    server: "ScpiServer"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.server.sessions.add(self)
        try:
            with contextlib.suppress(ConnectionError):
                while self._serve_message():
                    pass
        finally:
            self.server.sessions.discard(self)

    def _serve_message(self) -> bool:
        instrument = self.server.instrument
        try:
            message = read_message(self.rfile)
        except ScpiError as error:
            with instrument.lock:
                instrument.status.report(error)
            return True
        if message and (reply := instrument.execute(message)):
            self.wfile.write(reply)
        return message is not None


class ScpiServer(socketserver.ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = True

    def __init__(self, instrument: Instrument, port: int = 0) -> None:
        """Starts serving at once, on a free port unless one is given."""
        super().__init__(("127.0.0.1", port), _Session)
        self.instrument = instrument
        self.sessions: set[_Session] = set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    @property
    def resource(self) -> str:
        return f"TCPIP::127.0.0.1::{self.server_address[1]}::SOCKET"

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
