"""An empty PostgreSQL database for a test, on the server that LABCTL_TEST_POSTGRESQL names."""

import os
import uuid

import pytest
from sqlalchemy import create_engine, make_url


@pytest.fixture
def postgresql(monkeypatch):
    if not (server := os.environ.get("LABCTL_TEST_POSTGRESQL")):
        pytest.skip("LABCTL_TEST_POSTGRESQL names no server, so the checks on PostgreSQL are skipped")
    url, name = make_url(server).set(drivername="postgresql+psycopg"), f"labctl_test_{uuid.uuid4().hex}"
    with create_engine(url, isolation_level="AUTOCOMMIT").connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        monkeypatch.setenv("LABCTL_DATABASE_URL", url.set(database=name).render_as_string(hide_password=False))
        yield
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
