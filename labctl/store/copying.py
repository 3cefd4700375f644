"""A whole database copied into an empty one, of either kind, as it was at one moment."""

import contextlib
import io
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from sqlalchemy import Engine, delete, func, insert, select
from sqlalchemy.exc import OperationalError

from labctl.domain.errors import ConflictError, LabctlError
from labctl.store.database import open_database
from labctl.store.tables import audit, metadata

_ROWS_AT_ONCE = 5000
_LEFT_OUT = ("sessions", "lab")
_SPARE_BYTES = 2**26  # left free, so that a copy does not fill the disk under a run
_NO_ROOM = "neither {} nor the temporary folder (TMPDIR) has room to copy the database"


def check_empty(engine: Engine) -> None:
    with engine.connect() as connection:
        for table in metadata.sorted_tables:
            if table.name not in (*_LEFT_OUT, audit.name) and connection.execute(select(table).limit(1)).first():
                raise ConflictError(f"the database already holds {table.name}; restore into an empty one")


def check_room(source: Engine, preferred: Path) -> None:
    """For a snapshot. SQLite's always has room, in memory."""
    if source.dialect.name != "sqlite" and not (
        _has_room(source, preferred) or _has_room(source, tempfile.gettempdir())
    ):
        raise LabctlError(_NO_ROOM.format(preferred))


@contextlib.contextmanager
def snapshot(source: Engine, preferred: Path) -> Iterator[IO[bytes]]:
    """As one SQLite file: in the preferred folder, or the system's temporary one, or if neither has room in memory."""
    with contextlib.ExitStack() as kept:
        if path := _snapshot_on_disk(source, preferred, kept) or _snapshot_on_disk(source, None, kept):
            yield kept.enter_context(path.open("rb"))
        elif source.dialect.name == "sqlite":
            yield io.BytesIO(_snapshot_in_memory(source))
        else:
            raise LabctlError(_NO_ROOM.format(preferred))


def _snapshot_on_disk(source: Engine, parent: Path | None, kept: contextlib.ExitStack) -> Path | None:
    """None if there is no room. Otherwise the file lasts until `kept` is closed."""
    with contextlib.suppress(OSError), contextlib.ExitStack() as made:
        folder = made.enter_context(tempfile.TemporaryDirectory(dir=parent, suffix=".partial"))
        if not _has_room(source, folder):
            return None
        try:
            _write_snapshot(source, path := Path(folder) / "labctl.db")
        except OperationalError as error:
            if isinstance(error.orig, sqlite3.Error):  # as under a quota, which the free space does not show
                return None
            raise
        kept.push(made.pop_all())
        return path
    return None


def _has_room(engine: Engine, folder: Path | str) -> bool:
    in_sqlite = "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()"
    query = in_sqlite if engine.dialect.name == "sqlite" else "SELECT pg_database_size(current_database())"
    with engine.connect() as connection:
        size_bytes = int(connection.exec_driver_sql(query).scalar_one())
    return shutil.disk_usage(folder).free >= size_bytes + _SPARE_BYTES


def _snapshot_in_memory(source: Engine) -> bytes:
    with source.connect() as connection, contextlib.closing(sqlite3.connect(":memory:", autocommit=True)) as copy:
        original = connection.connection.driver_connection
        assert isinstance(original, sqlite3.Connection)
        original.backup(copy)
        copy.execute("PRAGMA secure_delete = ON")
        for name in _LEFT_OUT:
            copy.execute(str(delete(metadata.tables[name])))
        return copy.serialize()


def _write_snapshot(source: Engine, path: Path) -> None:
    """SQLite copies itself many times faster than it can be read row by row."""
    if native := source.dialect.name == "sqlite":
        with source.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(path),))
    copy = open_database(path)
    if native:
        with copy.begin() as connection:
            connection.exec_driver_sql("PRAGMA secure_delete = ON")
            for name in _LEFT_OUT:
                connection.execute(delete(metadata.tables[name]))
    else:
        copy_database(source, copy)
    copy.dispose()  # which folds its write-ahead log in


def copy_database(source: Engine, target: Engine) -> None:
    """Writers to the source are not held up. The target's own audit log comes after the source's."""
    with source.connect() as reading, target.begin() as writing:
        if source.dialect.name == "sqlite":
            reading.exec_driver_sql("BEGIN")  # its driver starts no transaction for a read
        else:
            reading.execution_options(isolation_level="REPEATABLE READ")
        own = writing.execute(select(*(column for column in audit.c if column.name != "id")).order_by(audit.c.id)).all()
        writing.execute(delete(audit))
        for table in (table for table in metadata.sorted_tables if table.name not in _LEFT_OUT):
            rows = reading.execute(select(table).execution_options(yield_per=_ROWS_AT_ONCE))
            for some in rows.mappings().partitions():
                writing.execute(insert(table), [dict(row) for row in some])
            if target.dialect.name == "postgresql" and "id" in table.c:
                sequence = func.pg_get_serial_sequence(table.name, "id")
                writing.execute(select(func.setval(sequence, func.max(table.c.id))))
        if own:
            writing.execute(insert(audit), [row._asdict() for row in own])
