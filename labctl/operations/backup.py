"""A home as one tar file: the database as it was at one moment, then every artefact and log, then a closing mark."""

import hashlib
import json
import re
import shutil
import tarfile
import tempfile
from collections.abc import Generator, Iterator
from pathlib import Path

from filelock import Timeout
from sqlalchemy import select, union_all

from labctl import __version__
from labctl.domain.errors import ConflictError, InputError
from labctl.home import Home, file_lock
from labctl.store.copying import check_empty, copy_database, snapshot
from labctl.store.database import open_database
from labctl.store.files import publish, scratch_file
from labctl.store.store import Store
from labctl.store.tables import models, points, reference_captures

_DATABASE, _CLOSING = "labctl.db", "backup.json"
_MEMBER = re.compile(r"labctl\.db|artefacts/[0-9a-f]{2}/(?P<digest>[0-9a-f]{64})(\.[a-z]+)?|logs/[\w-]+\.log")
_CHUNK_BYTES = 2**20
_NAMING_FILES = points, reference_captures, models


def backup(store: Store) -> Generator[bytes]:
    """Artefacts are on disk before their rows and never change, so those listed after the copy include all it names."""
    home = store.home.path
    with tempfile.TemporaryDirectory(dir=home, suffix=".partial") as folder:
        snapshot(store.engine, database := Path(folder) / _DATABASE)
        with database.open("rb") as file:
            closing = {"labctl": __version__, "database_sha256": hashlib.file_digest(file, "sha256").hexdigest()}
        yield from _member(_DATABASE, database)
        for top, place in _places(store).items():
            for path in place.glob("??/*" if top == "artefacts" else "*"):
                if _MEMBER.fullmatch(name := f"{top}/{path.relative_to(place).as_posix()}"):
                    yield from _member(name, path)
        (mark := Path(folder) / _CLOSING).write_text(json.dumps(closing))
        yield from _member(_CLOSING, mark)
    yield bytes(2 * tarfile.BLOCKSIZE)


def missing_files(store: Store) -> int:
    """How many of the images, sweeps and models that the database names are not in the artefact folder."""
    store.lab.check_folder()
    with store.engine.connect() as connection:
        named = set(connection.scalars(union_all(*(select(table.c.artefact) for table in _NAMING_FILES))))
    return len(named - {None, ""} - {path.name for path in store.artefact_folder.glob("??/*")})


def _places(store: Store) -> dict[str, Path]:
    return {"artefacts": store.artefact_folder, "logs": store.log_folder}


def _member(name: str, path: Path) -> Iterator[bytes]:
    """A log may grow meanwhile, so only the length that was announced is read."""
    info, stat = tarfile.TarInfo(name), path.stat()
    info.size, info.mtime, info.mode = stat.st_size, int(stat.st_mtime), 0o600
    head, padding = info.tobuf(), bytes(-info.size % tarfile.BLOCKSIZE)
    with path.open("rb") as file:
        for _ in range((info.size - 1) // _CHUNK_BYTES):
            yield head + file.read(_CHUNK_BYTES)
            head = b""
        yield head + file.read(info.size - file.tell()) + padding


def restore(home: Home, archive: Path) -> Store:
    """Into a home with no data and no daemon. The database comes last, so a failure leaves it empty."""
    try:
        lock = file_lock(home.daemon_lock).acquire(timeout=1)
    except Timeout:
        raise ConflictError(f"a daemon serves {home.path}; stop it, or restore into another LABCTL_HOME") from None
    with lock, tempfile.TemporaryDirectory(dir=home.path, suffix=".partial") as folder:
        check_empty((store := Store(home)).engine)
        try:
            _unpack(archive, _places(store), database := Path(folder) / _DATABASE)
        except (tarfile.TarError, EOFError, ValueError, KeyError) as error:
            raise InputError(f"{archive.name}: is not a whole labctl backup ({error})") from None
        source = open_database(database)
        store.lab.mark_restored()
        copy_database(source, store.engine)
        source.dispose()
    for jobs in (store.runs, store.trainings):
        jobs.interrupt_orphans(lambda owner: False, "it was in progress when the backup was taken")
    return store


def _unpack(archive: Path, places: dict[str, Path], database: Path) -> None:
    """Raises ValueError for anything missing, damaged or foreign."""
    database_digest = None
    with tarfile.open(archive, "r|*") as tar:
        for info in tar:
            match = _MEMBER.fullmatch(info.name)
            if not (info.isfile() and (match or info.name == _CLOSING) and (content := tar.extractfile(info))):
                raise ValueError(f"it holds {info.name[:80]!r}")
            if not match:
                if json.loads(content.read(_CHUNK_BYTES))["database_sha256"] != database_digest:
                    raise ValueError("its database is damaged")
                return
            top, _, rest = info.name.partition("/")
            target = database if info.name == _DATABASE else places[top] / rest
            with scratch_file(target.parent) as scratch, scratch.open("w+b") as file:
                shutil.copyfileobj(content, file, _CHUNK_BYTES)
                file.seek(0)
                digest = hashlib.file_digest(file, "sha256").hexdigest()
                file.close()
                if match["digest"] not in (None, digest):
                    raise ValueError(f"{info.name} is damaged")
                publish(scratch, target)
            database_digest = digest if info.name == _DATABASE else database_digest
    raise ValueError("it is cut short")
