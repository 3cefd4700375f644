"""A home as one tar file: the database as it was at one moment, then every artefact and log, then a closing mark."""

import contextlib
import hashlib
import io
import json
import os
import re
import shutil
import tarfile
import tempfile
import time
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import IO

from filelock import Timeout

from labctl import __version__
from labctl.domain.damage import DamagedFile
from labctl.domain.errors import ConflictError, InputError
from labctl.home import Home, file_lock
from labctl.store.checking import check_files
from labctl.store.copying import check_empty, check_room, copy_database, snapshot
from labctl.store.database import is_sound, open_database
from labctl.store.files import publish, scratch_file
from labctl.store.store import Store

_DATABASE, _CLOSING = "labctl.db", "backup.json"
_MEMBER = re.compile(r"labctl\.db|artefacts/[0-9a-f]{2}/(?P<digest>[0-9a-f]{64})(\.[a-z]+)?|logs/[\w-]+\.(log|seal)")
_CHUNK_BYTES = 2**20


def backup(store: Store) -> tuple[list[DamagedFile], Generator[bytes]]:
    """The files that are not whole, and the archive. What can be foreseen to refuse a backup does so at once."""
    damaged = check_files(store).damaged
    check_room(store.engine, store.home.path)
    if any(file.file == _DATABASE for file in damaged):
        with snapshot(store.engine, store.home.path):
            pass  # a trial, since it may be too damaged to copy, and a reply that has begun can only break off
    return damaged, _archive(store, damaged)


def backup_from_full_disk(home: Home, output: Path) -> list[DamagedFile]:
    """For a home that nothing is using, and whose disk has no room even for the index that SQLite opens with."""
    with tempfile.TemporaryDirectory(dir=output.parent, suffix=".partial") as folder:
        for name in (_DATABASE, f"{_DATABASE}-wal"):
            if name == _DATABASE or (home.path / name).exists():
                shutil.copyfile(home.path / name, Path(folder) / name)
        store = Store(Home(Path(folder)), files_of=home)
        try:
            damaged, chunks = backup(store)
            with contextlib.closing(chunks), (draft := Path(folder) / "backup.tar").open("wb") as file:
                file.writelines(chunks)
        finally:
            store.engine.dispose()
        publish(draft, output)
    return damaged


def _archive(store: Store, damaged: Sequence[DamagedFile]) -> Generator[bytes]:
    """Artefacts are on disk before their rows and never change, so those listed after the copy include all it names."""
    with snapshot(store.engine, store.home.path) as database:
        digest = _digest(database)
        yield from _member(_DATABASE, database, time.time(), digest)
    # What is left of a damaged log can still be read, so only artefacts are left out.
    left_out = {file.file for file in damaged if file.file.startswith("artefacts/")}
    for name, path in _stored_files(store):
        if _MEMBER.fullmatch(name) and name not in left_out:
            # One that cannot be opened has been listed as unreadable, if anything refers to it.
            with contextlib.suppress(OSError), path.open("rb") as file:
                yield from _member(name, file, os.fstat(file.fileno()).st_mtime)
    closing = {"labctl": __version__, "database_sha256": digest, "damaged": [file.model_dump() for file in damaged]}
    yield from _member(_CLOSING, io.BytesIO(json.dumps(closing).encode()), time.time())
    yield bytes(2 * tarfile.BLOCKSIZE)


def _places(store: Store) -> dict[str, Path]:
    return {"artefacts": store.artefact_folder, "logs": store.log_folder}


def _stored_files(store: Store) -> Iterator[tuple[str, Path]]:
    """Seals come before logs, so that none covers more of its log than the archive holds."""
    for top, pattern in (("artefacts", "??/*"), ("logs", "*.seal"), ("logs", "*.log")):
        place = _places(store)[top]
        for path in place.glob(pattern):
            yield f"{top}/{path.relative_to(place).as_posix()}", path


def _member(name: str, file: IO[bytes], modified_at: float, digest: str | None = None) -> Iterator[bytes]:
    """Exactly the length that is announced, though a log may grow meanwhile and a read may fail."""
    info = tarfile.TarInfo(name)
    info.size, info.mtime, info.mode = file.seek(0, os.SEEK_END), int(modified_at), 0o600
    info.pax_headers = {"comment": digest} if digest else {}
    file.seek(0)
    pending = info.tobuf()
    for start in range(0, info.size, _CHUNK_BYTES):
        if start:
            yield pending
            pending = b""
        length = min(_CHUNK_BYTES, info.size - start)
        try:
            pending += file.read(length).ljust(length, b"\0")
        except OSError:  # its checksum then fails on restoring, and the files after it are still in place
            pending += bytes(length)
    yield pending + bytes(-info.size % tarfile.BLOCKSIZE)


def _digest(file: IO[bytes]) -> str:
    digest = hashlib.sha256()
    file.seek(0)
    while chunk := file.read(_CHUNK_BYTES):
        digest.update(chunk)
    return digest.hexdigest()


def restore(home: Home, archive: Path, *, partial: bool = False) -> Store:
    """Into a home with no data and no daemon. The database comes last, so a failure leaves it empty.

    Damaged artefacts are passed over, for `check_files` to list. `partial` accepts an archive that is cut short.
    """
    try:
        lock = file_lock(home.daemon_lock).acquire(timeout=1)
    except Timeout:
        raise ConflictError(f"a daemon serves {home.path}; stop it, or restore into another LABCTL_HOME") from None
    with lock, tempfile.TemporaryDirectory(dir=home.path, suffix=".partial") as folder:
        check_empty((store := Store(home)).engine)
        try:
            has_checksum = _unpack(archive, _places(store), database := Path(folder) / _DATABASE, partial)
        except (tarfile.TarError, EOFError, ValueError) as error:
            raise InputError(f"{archive.name}: is not a whole labctl backup ({error})") from None
        source = open_database(database)
        try:
            if not (has_checksum or is_sound(source)):
                raise InputError(f"{archive.name}: is not a whole labctl backup (its database is damaged)")
            store.lab.mark_restored()
            copy_database(source, store.engine)
        finally:
            source.dispose()
    for jobs in (store.runs, store.trainings):
        jobs.interrupt_orphans(lambda owner: False, "it was in progress when the backup was taken")
    return store


def _unpack(archive: Path, places: dict[str, Path], database: Path, partial: bool) -> bool:
    """Says whether the database had a checksum. Raises ValueError if it is damaged, or for anything foreign."""
    stated: set[str] = set()  # the database's digest is in its header and in the closing mark, and either will do
    found, closed = None, False
    # `ignore_zeros` also passes over a damaged header, to the next whole one.
    with tarfile.open(archive, "r|*", ignore_zeros=True) as tar, contextlib.suppress(tarfile.ReadError, EOFError):
        for info in tar:
            match = _MEMBER.fullmatch(info.name)
            if not (info.isfile() and (match or info.name == _CLOSING) and (content := tar.extractfile(info))):
                raise ValueError(f"it holds {info.name[:80]!r}")
            if not match:
                stated.update(re.findall(r"[0-9a-f]{64}", content.read(_CHUNK_BYTES).decode("ascii", "replace"))[:1])
                closed = True
                break
            if info.name == _DATABASE:
                found = _extract(content, database, None)
                stated.update(filter(None, [info.pax_headers.get("comment")]))
            else:
                top, _, rest = info.name.partition("/")
                _extract(content, places[top] / rest, match["digest"])
    if found is None:
        raise ValueError("it holds no whole database")
    if stated and found not in stated:
        raise ValueError("its database is damaged")
    if not (closed or partial):
        raise ValueError("it is cut short; copy it again, or give --partial to restore what it holds")
    return bool(stated)


def _extract(content: IO[bytes], target: Path, expected: str | None) -> str:
    """Returns its digest. The target is written only if that is the expected one, or none is expected."""
    with scratch_file(target.parent) as scratch:
        with scratch.open("w+b") as file:
            shutil.copyfileobj(content, file, _CHUNK_BYTES)
            digest = _digest(file)
        if expected in (None, digest):
            publish(scratch, target)
    return digest
