"""Opens the database, at the current schema."""

import os
import sqlite3
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event, func, inspect, make_url, select, text
from sqlalchemy.exc import ArgumentError, DatabaseError, OperationalError
lazy from alembic import command
lazy from alembic.config import Config

from labctl.domain.errors import LabctlError
from labctl.home import file_lock

# Knowing the latest revision spares importing Alembic on every start. A test keeps it true.
HEAD = "0007"
_TURN = int.from_bytes(b"labctl")


def open_database(path: Path, url: str | None = None, caller: str = "labctl") -> Engine:
    """SQLite at `path`, or PostgreSQL at `url`, which is told who the `caller` is."""
    engine = _postgresql(url, caller) if url else _sqlite(path)
    try:
        with file_lock(path.with_name("migration.lock")):
            if (revision := _revision(engine)) != HEAD:
                _migrate(engine, revision)
    except DatabaseError as error:
        raise LabctlError(f"{_name(engine)} cannot be opened: {describe_damage(error) or error.orig}") from None
    return engine


def take_turn(connection: Connection) -> None:
    """Until the transaction ends, others that take a turn wait. SQLite has only one writer at a time anyway."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_TURN)))


def describe_outage(error: Exception) -> str | None:
    """None unless it is a failure of the database's server."""
    if isinstance(error, OperationalError) and not isinstance(error.orig, sqlite3.Error):
        return f"the database is not available: {' '.join(str(error.orig).split())}"
    return None


def is_sound(engine: Engine) -> bool:
    """Whether SQLite finds its pages and indices in order. PostgreSQL's files are its server's to check."""
    if engine.dialect.name != "sqlite":
        return True
    try:
        with engine.connect() as connection:
            return bool(connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar() == "ok")
    except DatabaseError as error:
        if describe_damage(error):
            return False
        raise


def describe_damage(error: Exception) -> str | None:
    """None unless SQLite has found its file damaged."""
    cause = getattr(error, "orig", None)
    if getattr(cause, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return f"labctl.db is damaged ({cause}); move it away, and run `labctl restore` with the latest backup"
    return None


def configured_url() -> str | None:
    return os.environ.get("LABCTL_DATABASE_URL", "").strip() or None


def _sqlite(path: Path) -> Engine:
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": 30}, max_overflow=-1)
    event.listen(engine, "connect", _make_durable)
    return engine


def _postgresql(url: str, caller: str) -> Engine:
    try:
        if (parsed := make_url(url)).get_backend_name() in ("postgresql", "postgres"):
            options = {"application_name": caller, "connect_timeout": 10}
            parsed = parsed.set(drivername="postgresql+psycopg")
            return create_engine(parsed, pool_pre_ping=True, max_overflow=20, connect_args=options)
    except ImportError:
        raise LabctlError("PostgreSQL needs the extra `sar-labctl[postgresql]`; install it") from None
    except ArgumentError, ValueError:
        pass
    raise LabctlError("LABCTL_DATABASE_URL must look like postgresql://user:password@host/database")


def _name(engine: Engine) -> str:
    return str(engine.url.database if engine.dialect.name == "sqlite" else engine.url)


def migrations_folder() -> Path:
    """Inside the package in a wheel, and beside it in a checkout."""
    packaged = Path(__file__).with_name("alembic")
    return packaged if packaged.exists() else Path(__file__).parents[2] / "alembic"


def _make_durable(connection: sqlite3.Connection, _: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _revision(engine: Engine) -> str | None:
    with engine.connect() as connection:
        if not inspect(connection).has_table("alembic_version"):
            return None
        revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
        return revision


def _migrate(engine: Engine, revision: str | None) -> None:
    if revision and revision > HEAD:
        raise LabctlError(f"{_name(engine)} was written by a newer labctl; upgrade this one")
    config = Config()
    config.set_main_option("script_location", str(migrations_folder()).replace("%", "%%"))
    with engine.begin() as connection:
        # Python's SQLite driver would otherwise commit each schema statement alone, and a kill could leave half.
        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        take_turn(connection)
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
