"""Serves the application on a thread: as the home's daemon, or for one command alone."""

import contextlib
import os
import secrets
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from filelock import Timeout

from labctl.api.app import create_app
from labctl.domain.choices import BenchChoice
from labctl.domain.errors import ConflictError, InputError
from labctl.home import Home, file_lock, write_whole
from labctl.operations.service import Service
lazy from labctl.operations.webhook import WebhookTarget

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Tls:
    certificate: Path
    key: Path | None  # None if it is in the certificate's file

    def __post_init__(self) -> None:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.certificate, self.key, password="")
        except OSError as error:
            raise InputError(
                f"{self.certificate}: is not a PEM certificate with its unencrypted key ({error})"
            ) from None


@contextlib.contextmanager
def daemon(
    home: Home,
    bench: BenchChoice,
    host: str,
    port: int,
    tls: Tls | None = None,
    webhook: WebhookTarget | None = None,
) -> Iterator[str]:
    """Yields its URL. With TLS it has a plain loopback port too, so that local commands need no certificate."""
    with contextlib.ExitStack() as stack:
        try:
            # A client that is only looking for the daemon holds this lock for an instant.
            stack.enter_context(file_lock(home.daemon_lock).acquire(timeout=1))
        except Timeout:
            raise ConflictError(f"a daemon already serves {home.path}") from None
        home.daemon_url_file.unlink(missing_ok=True)
        addresses = [(host, port, tls), *([(LOOPBACK, 0, None)] if tls else [])]
        listeners = [(stack.enter_context(_listen(host, port)), tls) for host, port, tls in addresses]
        urls = stack.enter_context(
            _serving(Service(home, bench, daemon=True, webhook=webhook), home.token(), listeners)
        )
        write_whole(home.daemon_url_file, urls[-1])
        stack.callback(home.daemon_url_file.unlink, missing_ok=True)
        yield urls[0]


@contextlib.contextmanager
def temporary(home: Home, bench: BenchChoice) -> Iterator[tuple[str, str]]:
    """Yields its URL and its token."""
    token = secrets.token_urlsafe(32)
    with (
        _listen(LOOPBACK, 0) as listener,
        _serving(Service(home, bench, daemon=False), token, [(listener, None)]) as urls,
    ):
        yield urls[0], token


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise ConflictError(f"cannot listen on {host} port {port}: {cause}") from None
    # Accepted connections inherit this. Without it each reply's body waits 40 ms behind its header.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextlib.contextmanager
def _serving(service: Service, token: str, listeners: list[tuple[socket.socket, Tls | None]]) -> Iterator[list[str]]:
    # The service closes first, so that RF does not wait for slow clients.
    with contextlib.ExitStack() as servers, service:
        app = create_app(service, token)
        yield [servers.enter_context(_http(app, listener, tls)) for listener, tls in listeners]


@contextlib.contextmanager
def _http(app: FastAPI, listener: socket.socket, tls: Tls | None) -> Iterator[str]:
    config = uvicorn.Config(
        app,
        log_level="warning",
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=2,
        ssl_certfile=tls.certificate if tls else None,
        ssl_keyfile=tls.key if tls else None,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        while not server.started and thread.is_alive():
            time.sleep(0.005)
        host, port = listener.getsockname()[:2]
        host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
        yield f"http{'s' if tls else ''}://{f'[{host}]' if ':' in host else host}:{port}"
    finally:
        server.should_exit = True
        thread.join()
