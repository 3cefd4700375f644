"""A whole database copied into an empty one, of either kind, as it was at one moment."""

from pathlib import Path

from sqlalchemy import Engine, delete, func, insert, select

from labctl.domain.errors import ConflictError
from labctl.store.database import open_database
from labctl.store.tables import audit, metadata

_ROWS_AT_ONCE = 5000
_LEFT_OUT = ("sessions", "lab")


def check_empty(engine: Engine) -> None:
    with engine.connect() as connection:
        for table in metadata.sorted_tables:
            if table.name not in (*_LEFT_OUT, audit.name) and connection.execute(select(table).limit(1)).first():
                raise ConflictError(f"the database already holds {table.name}; restore into an empty one")


def snapshot(source: Engine, path: Path) -> None:
    """As one SQLite file. SQLite copies itself many times faster than it can be read row by row."""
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
