"""The emergency stop's latch: files whose presence keeps RF off, with no daemon and no database."""

import contextlib
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from labctl.bench.locks import RESTORED_WITHIN_S, KeptLocks, instrument_file, lock_folder, make_shared_folder
from labctl.domain.errors import ConflictError
from labctl.home import Home, is_held

_SAME_STOP_S = 0.5


class Latch:
    """The home's file outlasts a restart. The emitters' files reach a labctl with any other home."""

    def __init__(self, home_file: Path | None = None, emitter_files: Iterable[Path] = ()) -> None:
        self.home_file = home_file
        self.emitter_files = tuple(emitter_files)
        self.paths = (home_file, *self.emitter_files) if home_file else self.emitter_files
        self._seen: dict[Path, float] = {}  # each emitter's file that was there at the last look, with its time

    @classmethod
    def of(cls, home: Home | None, emitter_resources: Iterable[str] = ()) -> Self:
        files = (instrument_file(resource).with_suffix(".stopped") for resource in emitter_resources)
        return cls(home.path / "stopped" if home else None, files)

    @classmethod
    def of_all_watched(cls, home: Home | None) -> Self:
        """With every emitter on this computer whose owner would obey."""
        files = set(_watched_emitters())
        if not files:  # the folder may just have been cleaned out, in which case their owners are about to return
            time.sleep(4 * RESTORED_WITHIN_S)
            files = set(_watched_emitters())
        return cls(cls.of(home).home_file, files)

    @classmethod
    def from_message(cls, fields: dict[str, list[str]]) -> Self:
        return cls(next(map(Path, fields["home"]), None), map(Path, fields["emitters"]))

    def as_message(self) -> dict[str, list[str]]:
        return {"home": [str(self.home_file)] if self.home_file else [], "emitters": [*map(str, self.emitter_files)]}

    @contextlib.contextmanager
    def watched(self) -> Iterator[None]:
        """For the emitters' owner, so that a stop which knows no bench can find them."""
        with KeptLocks() as marks:
            for path in self.paths:
                marks.take(path.with_suffix(".watched"), -1)
            yield

    def is_watched(self) -> bool:
        return any(_has_owner(path.with_suffix(".watched")) for path in self.paths)

    def is_set(self) -> bool:
        return self.since() is not None

    def since(self) -> datetime | None:
        """The time of the latest stop, while it is latched."""
        times = [_time_of(self.home_file) if self.home_file else None, *map(self._latched_at, self.emitter_files)]
        latest = max((at for at in times if at is not None), default=None)
        return None if latest is None else datetime.fromtimestamp(latest, UTC)

    def check_clear(self) -> None:
        if since := self.since():
            raise ConflictError(
                f"an emergency stop has been latched since {since.astimezone():%F %T}; "
                "once the bench is safe, run `labctl rearm`"
            )

    def last_cleared_stop(self) -> datetime | None:
        times = [at for path in self.paths if (at := _time_of(path.with_suffix(".cleared"))) is not None]
        return datetime.fromtimestamp(max(times), UTC) if times else None

    def set(self) -> list[str]:
        """Returns what went wrong. The files may be empty, so a full disk still takes them."""
        problems = []
        for path in self.paths:
            try:
                _create(path)
            except OSError as error:
                problems.append(f"the stop could not be latched in {path.parent}: {error.strerror}")
        if self.home_file and (others := {*self.emitter_files} - {*self._noted()}):
            with contextlib.suppress(OSError), self.home_file.open("a", encoding="utf-8") as file:
                file.writelines(f"{path}\n" for path in others)
        return problems

    def clear(self) -> None:
        for path in dict.fromkeys((*self._noted(), *self.paths)):
            with contextlib.suppress(FileNotFoundError):
                path.replace(path.with_suffix(".cleared"))

    def _latched_at(self, path: Path) -> float | None:
        """Re-arming renames the file. One that has gone in any other way was deleted with /tmp, and is put back."""
        if (at := _time_of(path)) is not None:
            self._seen[path] = at
            return at
        at = self._seen.get(path)
        if at is None or (_time_of(path.with_suffix(".cleared")) or 0) >= at:
            self._seen.pop(path, None)
            return None
        with contextlib.suppress(OSError):
            _create(path)
        return at

    def _noted(self) -> list[Path]:
        """The home's file lists the others that were latched with it, whichever bench they are of."""
        with contextlib.suppress(OSError):
            lines = self.home_file.read_text("utf-8", "replace").splitlines() if self.home_file else []
            return [Path(line) for line in lines if line.endswith(".stopped") and "\0" not in line]
        return []


def _watched_emitters() -> Iterator[Path]:
    return (mark.with_suffix(".stopped") for mark in lock_folder().glob("*.watched") if _has_owner(mark))


def _has_owner(mark: Path) -> bool:
    try:
        return mark.exists() and is_held(mark)
    except OSError:  # it cannot be told, so a stop had better assume one
        return True


def _time_of(path: Path) -> float | None:
    try:
        return path.stat().st_mtime
    except OSError:
        return None


def _create(path: Path) -> None:
    if not path.exists():
        make_shared_folder(path.parent)
        path.touch()
    elif abs(time.time() - (_time_of(path) or 0)) > _SAME_STOP_S:
        with contextlib.suppress(OSError):  # it may be another user's, and is latched already
            path.touch()  # so that the bench's owner acts on this stop too
