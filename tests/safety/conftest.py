"""A daemon of its own for each test, on simulated instruments that the test can look inside and harm."""

import contextlib
import os

import pytest

from benchmarks.outage import relayed_database
from labctl.api.server import daemon
from labctl.client import Client
from labctl.home import Home


@pytest.fixture(autouse=True)
def locks(tmp_path, monkeypatch):
    monkeypatch.setenv("LABCTL_LOCKS", str(tmp_path / "locks"))
    return tmp_path / "locks"


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def serve(home, bench_path):
    with contextlib.ExitStack() as stack:

        def start(**options):
            stack.enter_context(daemon(Home.at(home), bench_path, "127.0.0.1", 0, **options))
            return stack.enter_context(Client.find(Home.at(home)))

        yield start


@pytest.fixture
def client(serve):
    return serve()


@pytest.fixture
def database(monkeypatch):
    """PostgreSQL, which the test can freeze or take down."""
    if not (server := os.environ.get("LABCTL_TEST_POSTGRESQL")):
        pytest.skip("LABCTL_TEST_POSTGRESQL names no server, so the checks on PostgreSQL are skipped")
    with relayed_database(server) as relay:
        monkeypatch.setenv("LABCTL_DATABASE_URL", relay.url)
        yield relay


@pytest.fixture
def shared_client(database, serve):
    yield serve()
    database.heal()
