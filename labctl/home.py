"""The folder that holds all of labctl's state, and how a client finds the daemon that owns it."""

import os
import secrets
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import platformdirs
from filelock import BaseFileLock, FileLock, Timeout


def file_lock(path: Path) -> BaseFileLock:
    """A lock that dies with its process, and that any of its threads may release."""
    return FileLock(path, thread_local=False)


def is_held(path: Path) -> bool:
    try:
        with file_lock(path).acquire(timeout=0):
            return False
    except Timeout:
        return True


def write_whole(path: Path, text: str) -> None:
    """For a file that another process is waiting for, and must never see half written."""
    draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}.new")
    draft.write_text(text, "utf-8")
    draft.replace(path)


@dataclass(frozen=True)
class Notice:
    """A line of text that outlasts the daemon."""

    path: Path

    def read(self) -> str | None:
        try:
            return self.path.read_text("utf-8", "replace")  # a damaged reason still holds the queue
        except FileNotFoundError:
            return None

    def write(self, text: str | None) -> None:
        if text:
            write_whole(self.path, text)
        else:
            self.path.unlink(missing_ok=True)


@dataclass(frozen=True)
class Alarms:
    """Why labctl itself starts no queued run, one cause to a line. One cause never hides or clears another."""

    notice: Notice

    def read(self) -> list[str]:
        return (self.notice.read() or "").splitlines()

    def add(self, cause: str) -> None:
        with self._lock():
            self.notice.write("\n".join(dict.fromkeys([*self.read(), cause])))

    def remove(self, cause: str) -> None:
        if cause in self.read():
            with self._lock():
                self.notice.write("\n".join(other for other in self.read() if other != cause))

    def clear(self) -> None:
        self.notice.write(None)

    def _lock(self) -> BaseFileLock:
        return file_lock(self.notice.path.with_suffix(".lock"))


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def at(cls, path: Path) -> Self:
        path = path.expanduser().resolve()
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        return cls(path)

    @classmethod
    def from_environment(cls) -> Self:
        return cls.at(Path(os.environ.get("LABCTL_HOME") or platformdirs.user_data_dir("labctl", appauthor=False)))

    @property
    def daemon_lock(self) -> Path:
        return self.path / "daemon.lock"

    @property
    def daemon_url_file(self) -> Path:
        return self.path / "daemon.url"

    @property
    def token_file(self) -> Path:
        return self.path / "token"

    @property
    def hold(self) -> Notice:
        """A person's reason to start no queued run."""
        return Notice(self.path / "hold")

    @property
    def alarms(self) -> Alarms:
        """labctl's own reasons, which ending a hold must not clear."""
        return Alarms(Notice(self.path / "alarm"))

    def daemon_url(self) -> str | None:
        """Where the daemon listens. A dead daemon's address is never used: its port may be anyone's by now."""
        if self.daemon_url_file.exists() and is_held(self.daemon_lock):
            return self.daemon_url_file.read_text("utf-8", "replace")
        return None

    def token(self) -> str:
        """The daemon's bearer token, made on first use and readable by this user alone."""
        return self._lasting(self.token_file, secrets.token_urlsafe(32))

    @cached_property
    def id(self) -> str:
        """Tells it from the other homes that share a database."""
        return self._lasting(self.path / "id", secrets.token_hex(4))

    def _lasting(self, file: Path, fresh: str) -> str:
        """The file's text. One that is empty, or damaged so that no request could carry it, is made anew."""
        with file_lock(self.path / "token.lock"):
            file.touch(mode=0o600)
            text = file.read_text("utf-8-sig", "replace").strip()
            if not (text and text.isascii() and text.isprintable()):
                file.write_text(text := fresh)
        return text
