"""Immutable files, named by their content: images, scenes, uploads and models."""

import hashlib
import io
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labctl.domain.errors import NotFoundError
from labctl.store.files import publish, scratch_file

_NAME = re.compile(r"[0-9a-f]{64}(\.[a-z]+)?")


class Artefacts:
    def __init__(self, folder: Path, check_folder: Callable[[], None]) -> None:
        self._folder, self._check_folder = folder, check_folder

    def put(self, chunks: Iterable[bytes | memoryview], suffix: str = "") -> str:
        """Store the content, synced to disk, and return its name."""
        self._check_folder()
        digest = hashlib.sha256()
        with scratch_file(self._folder) as scratch:
            with scratch.open("wb") as file:
                for chunk in chunks:
                    digest.update(chunk)
                    file.write(chunk)
            name = digest.hexdigest() + suffix
            publish(scratch, self._folder / name[:2] / name)
        return name

    def put_array(self, array: NDArray[Any]) -> str:
        buffer = io.BytesIO()
        np.save(buffer, array)
        return self.put([buffer.getbuffer()], ".npy")

    def path(self, name: str) -> Path:
        path = self._folder / name[:2] / name
        if not (_NAME.fullmatch(name) and path.is_file()):
            self._check_folder()
            raise NotFoundError(f"there is no stored file {name[:80]!r}")
        return path

    def array(self, name: str) -> NDArray[Any]:
        return np.asarray(np.load(self.path(name)))
