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
        path, size = self._folder / key, np.prod(shape) * np.dtype(dtype).itemsize
        if path.exists() and path.stat().st_size == size:
            os.utime(path)
        else:
            with scratch_file(self._folder) as scratch:
                with scratch.open("wb") as file:
                    file.writelines(np.ascontiguousarray(part, dtype).data for part in make())
                publish(scratch, path)
        array = np.memmap(path, dtype, "r", shape=shape)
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
