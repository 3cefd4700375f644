"""The emergency stop's latch: files whose presence keeps RF off, with no daemon and no database."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from filelock import FileLock

from labctl.bench.locks import instrument_file, lock_folder
from labctl.domain.errors import ConflictError
from labctl.home import Home, is_held


@dataclass(frozen=True)
class Latch:
    paths: tuple[Path, ...] = ()

    @classmethod
    def of(cls, home: Home, emitter_resources: Iterable[str] = ()) -> Self:
        """The home's file outlasts a restart. The emitters' files reach a labctl with any other home."""
        return cls((home.path / "stopped", *(instrument_file(r).with_suffix(".stopped") for r in emitter_resources)))

    @classmethod
    def of_all_watched(cls, home: Home) -> Self:
        """With every emitter on this computer whose owner would obey."""
        marks = (mark for mark in lock_folder().glob("*.watched") if is_held(mark))
        return cls((*cls.of(home).paths, *(mark.with_suffix(".stopped") for mark in marks)))

    @contextlib.contextmanager
    def watched(self) -> Iterator[None]:
        """For the emitters' owner, so that a stop which knows no bench can find them."""
        with contextlib.ExitStack() as marks:
            for path in self.paths:
                marks.enter_context(FileLock(path.with_suffix(".watched"), mode=0o666))
            yield

    def is_watched(self) -> bool:
        return any(is_held(path.with_suffix(".watched")) for path in self.paths)

    def is_set(self) -> bool:
        return any(map(Path.exists, self.paths))

    def since(self) -> datetime | None:
        for path in self.paths:
            with contextlib.suppress(FileNotFoundError):
                return datetime.fromtimestamp(path.stat().st_mtime, UTC)
        return None

    def check_clear(self) -> None:
        if since := self.since():
            raise ConflictError(
                f"an emergency stop has been latched since {since.astimezone():%F %T}; "
                "once the bench is safe, run `labctl rearm`"
            )

    def last_cleared_stop(self) -> datetime | None:
        cleared = [path for path in (path.with_suffix(".cleared") for path in self.paths) if path.exists()]
        return max((datetime.fromtimestamp(path.stat().st_mtime, UTC) for path in cleared), default=None)

    def set(self) -> list[str]:
        """Returns what went wrong. The files may be empty, so a full disk still takes them."""
        problems = []
        for path in self.paths:
            try:
                if not path.exists():
                    path.touch()
            except OSError as error:
                problems.append(f"the stop could not be latched in {path.parent}: {error.strerror}")
        if others := set(self.paths[1:]) - set(self._noted()):
            with contextlib.suppress(OSError), self.paths[0].open("a", encoding="utf-8") as file:
                file.writelines(f"{path}\n" for path in others)
        return problems

    def clear(self) -> None:
        for path in (*self._noted(), *self.paths):
            with contextlib.suppress(FileNotFoundError):
                path.replace(path.with_suffix(".cleared"))

    def _noted(self) -> list[Path]:
        """The first file lists the others that were latched with it, whichever bench they are of."""
        with contextlib.suppress(OSError, IndexError):
            return [Path(line) for line in self.paths[0].read_text("utf-8").splitlines() if line.endswith(".stopped")]
        return []
