"""Disk space set aside, so that a run can still record how it ended once the disk is full."""

import os
from pathlib import Path

_BYTES = 2**21


class Reserve:
    def __init__(self, path: Path) -> None:
        self._path = path

    def fill(self) -> None:
        """Raises OSError if there is no room for it."""
        if not self._path.exists() or self._path.stat().st_size < _BYTES:
            self._path.write_bytes(os.urandom(_BYTES))  # zeros would take no room on a disk that compresses

    def release(self) -> None:
        self._path.unlink(missing_ok=True)
