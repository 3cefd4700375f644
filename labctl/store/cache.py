"""Large arrays that are slow to make and safe to delete."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from labctl.software import code_version
from labctl.store.files import publish, scratch_file

MAX_BYTES = 2**31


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
            return np.asarray(np.memmap(path, dtype, "r"))
        except FileNotFoundError, ValueError:
            return np.empty(0, dtype)

    def put(self, key: str, dtype: DTypeLike, parts: Iterable[NDArray[Any]]) -> NDArray[Any]:
        with scratch_file(self._folder) as scratch:
            with scratch.open("wb") as file:
                file.writelines(np.ascontiguousarray(part, dtype).data for part in parts)
            publish(scratch, self._folder / key)
        array = np.memmap(self._folder / key, dtype, "r")
        self._trim()
        return np.asarray(array)

    def _trim(self) -> None:
        """Drop the least recently used files. Another process may be using or dropping them too."""
        with contextlib.suppress(OSError):
            total = 0
            for path in sorted(self._folder.iterdir(), key=lambda path: path.stat().st_mtime, reverse=True):
                total += path.stat().st_size
                if total > MAX_BYTES:
                    path.unlink()
