"""Immutable files, named by their content: images, scenes, uploads and models."""

import hashlib
import io
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labctl.domain.damage import FileProblem
from labctl.domain.errors import NotFoundError, StoredFileError
from labctl.store.files import publish, scratch_file

_NAME = re.compile(r"[0-9a-f]{64}(\.[a-z]+)?")


def relative_path(name: str) -> str:
    return f"{name[:2]}/{name}"


class Artefacts:
    def __init__(self, folder: Path, check_folder: Callable[[], None]) -> None:
        self._folder, self._check_folder = folder, check_folder

    def put(self, chunks: Iterable[bytes | memoryview], suffix: str = "") -> str:
        """Store the content, synced to disk, and return its name. This mends a damaged file of that name."""
        self._check_folder()
        digest = hashlib.sha256()
        with scratch_file(self._folder) as scratch:
            with scratch.open("wb") as file:
                for chunk in chunks:
                    digest.update(chunk)
                    file.write(chunk)
            name = digest.hexdigest() + suffix
            publish(scratch, self._folder / relative_path(name))
        return name

    def put_array(self, array: NDArray[Any]) -> str:
        buffer = io.BytesIO()
        np.save(buffer, array)
        return self.put([buffer.getbuffer()], ".npy")

    def problem(self, name: str) -> FileProblem | None:
        """None if the file still holds the content that it is named for."""
        if not _NAME.fullmatch(name):
            return "lost"
        try:
            with (self._folder / relative_path(name)).open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        except FileNotFoundError:
            return "lost"
        except OSError:
            return "unreadable"
        return None if name.startswith(digest) else "damaged"

    def path(self, name: str) -> Path:
        """Of a file that has just been read in full and found whole. Raises StoredFileError for any other."""
        if not _NAME.fullmatch(name):
            raise NotFoundError(f"there is no stored file {name[:80]!r}")
        path = self._folder / relative_path(name)
        if problem := self.problem(name):
            self._check_folder()
            raise StoredFileError(
                f"the stored file artefacts/{relative_path(name)} is {problem}; copy it back from a backup"
            )
        return path

    def array(self, name: str) -> NDArray[Any]:
        return np.asarray(np.load(self.path(name)))
