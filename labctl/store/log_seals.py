"""Checksums of a SCPI log, in a file beside it. A log grows when its run is resumed, so each stretch has its own."""

import contextlib
import hashlib
from pathlib import Path

from pydantic import NonNegativeInt, TypeAdapter

from labctl.domain.damage import FileProblem
from labctl.home import write_whole

_Seals = list[tuple[NonNegativeInt, str]]  # the offset at which each stretch ends, and its SHA-256
_SEALS: TypeAdapter[_Seals] = TypeAdapter(_Seals)
_CHUNK_BYTES = 2**20


def seal_log(log: Path) -> None:
    """Seals what has been written since the last seal. A failure leaves that unsealed, and never fails the run."""
    with contextlib.suppress(OSError, ValueError):
        seals = _read_seals(log)
        start = seals[-1][0] if seals else 0
        if (end := log.stat().st_size) > start:
            seals.append((end, _digest(log, start, end)))
            write_whole(log.with_suffix(".seal"), _SEALS.dump_json(seals).decode())


def log_problem(log: Path) -> FileProblem | None:
    """What has not been sealed, as while a run is in progress, is taken as it is."""
    try:
        log.open("rb").close()
        start = 0
        for end, digest in _read_seals(log):
            if _digest(log, start, end) != digest:
                return "damaged"
            start = end
    except FileNotFoundError:
        return "lost"
    except OSError:
        return "unreadable"
    except ValueError:
        return "damaged"
    return None


def _read_seals(log: Path) -> _Seals:
    try:
        return _SEALS.validate_json(log.with_suffix(".seal").read_bytes())
    except FileNotFoundError:
        return []


def _digest(log: Path, start: int, end: int) -> str:
    digest = hashlib.sha256()
    with log.open("rb") as file:
        file.seek(start)
        while chunk := file.read(max(0, min(_CHUNK_BYTES, end - file.tell()))):
            digest.update(chunk)
    return digest.hexdigest()
