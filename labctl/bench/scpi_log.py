"""A run's record of every exchange with its instruments."""

import contextlib
import os
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from drivers.transport import Observer


class ScpiLog(Observer):
    """Each line is written at once, so the log survives a kill. One that cannot be written never holds up RF off."""

    def __init__(self, path: Path, on_expect: Callable[[float], None]) -> None:
        self._on_expect, self._file = on_expect, None
        with contextlib.suppress(OSError):
            path.parent.mkdir(exist_ok=True)
            self._file = path.open("ab", buffering=0)

    def log(self, role: str, text: str) -> None:
        if self._file:
            with contextlib.suppress(OSError, ValueError):
                line = " ".join(text.splitlines())
                self._file.write(f"{datetime.now(UTC):%FT%T.%f}Z {role:<8} {line}{os.linesep}".encode())

    def expect(self, seconds: float) -> None:
        self._on_expect(seconds)

    def close(self) -> None:
        if self._file:
            self._file.close()
