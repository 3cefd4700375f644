"""A loopback instrument that replies from a script and records what it is sent, apart from the simulator."""

import contextlib
import socketserver
import threading

from drivers.transport import Transport


@contextlib.contextmanager
def scripted(replies=None, timeout_s=5):
    """Yields a transport and the lines received. A query not in `replies` returns the last value set."""
    lines, values = [], {"SYST:ERR?": '+0,"No error"', "*OPC?": "1", "*ESE?;*STB?": "128;0"}

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with contextlib.suppress(ConnectionError):
                for raw in self.rfile:
                    lines.append(line := raw.decode("latin-1").removesuffix("\n"))
                    header, _, value = line.partition(" ")
                    if "?" not in header:
                        values[f"{header}?"] = value
                        continue
                    reply = (values | (replies or {})).get(line)
                    reply = reply() if callable(reply) else reply
                    if reply is not None:
                        self.wfile.write(reply if isinstance(reply, bytes) else f"{reply}\n".encode())

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        transport = Transport("box", f"TCPIP::127.0.0.1::{server.server_address[1]}::SOCKET", timeout_s)
        try:
            yield transport, lines
        finally:
            transport.close()
            server.shutdown()
