"""A PostgreSQL database that can be frozen or taken down, by a relay on loopback between it and its users."""

import contextlib
import socket
import socketserver
import threading
import uuid
from collections.abc import Iterator

from sqlalchemy import create_engine, make_url


class _Relayed(socketserver.BaseRequestHandler):
    server: Relay

    def handle(self) -> None:
        with contextlib.suppress(OSError), self.server.connect() as upstream:
            self.server.connections.add(self.request)
            back = threading.Thread(target=self._pass_on, args=(upstream, self.request), daemon=True)
            back.start()
            self._pass_on(self.request, upstream)
            back.join()
        self.server.connections.discard(self.request)

    def _pass_on(self, source: socket.socket, sink: socket.socket) -> None:
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1) if sink.family == socket.AF_INET else None
        with contextlib.suppress(OSError):
            while (data := source.recv(2**16)) and self.server.thawed.wait() and not self.server.is_down:
                sink.sendall(data)
        for end in (source, sink):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, host: str, port: int) -> None:
        """`host` may be the folder of the server's Unix socket."""
        super().__init__(("127.0.0.1", 0), _Relayed)
        self._host, self._port = host, port
        self.url = ""
        self.connections: set[socket.socket] = set()
        self.is_down = False
        self.thawed = threading.Event()
        self.thawed.set()

    def connect(self) -> socket.socket:
        if not self._host.startswith("/"):
            return socket.create_connection((self._host, self._port))
        upstream = socket.socket(socket.AF_UNIX)
        upstream.connect(f"{self._host}/.s.PGSQL.{self._port}")
        return upstream

    def freeze(self) -> None:
        self.thawed.clear()

    def take_down(self) -> None:
        self.is_down = True
        self.thawed.set()
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def heal(self) -> None:
        self.is_down = False
        self.thawed.set()


@contextlib.contextmanager
def relayed_database(server_url: str) -> Iterator[Relay]:
    """A new, empty database on that server, at the relay's `url`."""
    url, name = make_url(server_url).set(drivername="postgresql+psycopg"), f"labctl_outage_{uuid.uuid4().hex}"
    engine = create_engine(url, isolation_level="AUTOCOMMIT")
    with engine.connect() as admin:
        admin.exec_driver_sql(f"CREATE DATABASE {name}")
        info = admin.connection.driver_connection.info
        with Relay(info.host, info.port) as relay:
            relayed = url.set(host="127.0.0.1", port=relay.server_address[1], database=name)
            relay.url = relayed.render_as_string(hide_password=False)
            threading.Thread(target=relay.serve_forever, args=(0.05,), daemon=True).start()
            try:
                yield relay
            finally:
                relay.take_down()
                relay.shutdown()
                admin.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()
