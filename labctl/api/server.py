"""Serves the application on a thread: as the home's daemon, or for one command alone."""

import contextlib
import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator

import uvicorn
from filelock import Timeout

from labctl.api.app import create_app
from labctl.domain.choices import BenchChoice
from labctl.domain.errors import ConflictError
from labctl.home import Home, file_lock, write_whole
from labctl.operations.service import Service

LOOPBACK = "127.0.0.1"


@contextlib.contextmanager
def daemon(home: Home, bench: BenchChoice, host: str, port: int) -> Iterator[str]:
    """Yields its URL."""
    with contextlib.ExitStack() as stack:
        try:
            # A client that is only looking for the daemon holds this lock for an instant.
            stack.enter_context(file_lock(home.daemon_lock).acquire(timeout=1))
        except Timeout:
            raise ConflictError(f"a daemon already serves {home.path}") from None
        home.daemon_url_file.unlink(missing_ok=True)
        url = stack.enter_context(_serving(home, bench, home.token(), host, port, as_daemon=True))
        write_whole(home.daemon_url_file, url)
        stack.callback(home.daemon_url_file.unlink, missing_ok=True)
        yield url


@contextlib.contextmanager
def temporary(home: Home, bench: BenchChoice) -> Iterator[tuple[str, str]]:
    """Yields its URL and its token."""
    token = secrets.token_urlsafe(32)
    with _serving(home, bench, token, LOOPBACK, 0, as_daemon=False) as url:
        yield url, token


@contextlib.contextmanager
def _serving(home: Home, bench: BenchChoice, token: str, host: str, port: int, *, as_daemon: bool) -> Iterator[str]:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise ConflictError(f"cannot listen on {host} port {port}: {cause}") from None
    # Accepted connections inherit this. Without it each reply's body waits 40 ms behind its header.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listener, contextlib.ExitStack() as http, Service(home, bench, daemon=as_daemon) as service:
        config = uvicorn.Config(
            create_app(service, token), log_level="warning", lifespan="off", timeout_graceful_shutdown=2
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        # The service closes first, so that RF does not wait for slow clients.
        http.callback(thread.join)
        http.callback(setattr, server, "should_exit", True)
        while not server.started and thread.is_alive():
            time.sleep(0.005)
        reachable = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
        yield f"http://{f'[{reachable}]' if ':' in host else reachable}:{listener.getsockname()[1]}"
