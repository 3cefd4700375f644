"""Large arrays that are slow to make and safe to delete. Each ends in a checksum, and a damaged one is a miss."""

import contextlib
import hashlib
import os
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import DTypeLike, NDArray

from labctl.software import code_version
from labctl.store.files import publish, scratch_file

MAX_BYTES = 2**31
_CHECKSUM_BYTES = 4
_CHUNK_BYTES = 2**18


def cache_key(*parts: str) -> str:
    """Other code may compute other values, so the code's version is part of every key."""
    return hashlib.sha256(repr((code_version(), parts)).encode()).hexdigest()[:32]


class ArrayCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(
        self, key: str, shape: tuple[int, ...], dtype: DTypeLike, make: Callable[[], Iterable[NDArray[Any]]]
    ) -> NDArray[Any]:
        """The array, mapped from disk. `make` yields its consecutive parts, and is called only on a miss."""
        if (found := self.find(key, dtype)).size != np.prod(shape):
            found = self.put(key, dtype, make())
        return found.reshape(shape)

    def find(self, key: str, dtype: DTypeLike) -> NDArray[Any]:
        """Flat, and empty on a miss."""
        try:
            os.utime(path := self._folder / key)
            with path.open("rb") as file:
                return _mapped(file, dtype) if _is_whole(file, key) else np.empty(0, dtype)
        except OSError, ValueError:
            return np.empty(0, dtype)

    def put(self, key: str, dtype: DTypeLike, parts: Iterable[NDArray[Any]]) -> NDArray[Any]:
        checksum = _first_checksum(key)
        with scratch_file(self._folder) as scratch:
            with scratch.open("wb") as file:
                for part in parts:
                    content = np.ascontiguousarray(part, dtype).reshape(-1).view(np.uint8).data
                    checksum = zlib.crc32(content, checksum)
                    file.write(content)
                file.write(checksum.to_bytes(_CHECKSUM_BYTES))
            publish(scratch, self._folder / key)
        with (self._folder / key).open("rb") as published:
            array = _mapped(published, dtype)
        self._trim()
        return array

    def _trim(self) -> None:
        """Drop the least recently used files. Another process may be using or dropping them too."""
        with contextlib.suppress(OSError):
            total = 0
            for path in sorted(self._folder.iterdir(), key=lambda path: path.stat().st_mtime, reverse=True):
                total += path.stat().st_size
                if total > MAX_BYTES:
                    path.unlink()


def _first_checksum(key: str) -> int:
    """Starting from the key makes one file's content wrong under another's name."""
    return zlib.crc32(key.encode())


def _content_bytes(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size - _CHECKSUM_BYTES


def _is_whole(file: BinaryIO, key: str) -> bool:
    """Read rather than mapped, since a bad sector under a map would kill the process."""
    checksum, length = _first_checksum(key), _content_bytes(file)
    for start in range(0, length, _CHUNK_BYTES):
        checksum = zlib.crc32(file.read(min(_CHUNK_BYTES, length - start)), checksum)
    return file.read() == checksum.to_bytes(_CHECKSUM_BYTES)


def _mapped(file: BinaryIO, dtype: DTypeLike) -> NDArray[Any]:
    return np.asarray(np.memmap(file, np.uint8, "r", shape=_content_bytes(file))).view(dtype)
