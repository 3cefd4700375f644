"""One owner per instrument on this computer, whatever its LABCTL_HOME or user."""

import contextlib
import hashlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from filelock import BaseFileLock, FileLock, Timeout

from labctl.domain.errors import ConflictError

# Long enough for an owner that has just died to be cleared away.
_WAIT_S = 2
RESTORED_WITHIN_S = 0.1  # how soon an owner puts back a lock that has been deleted


def lock_folder() -> Path:
    """The same for every user of the computer."""
    # Not the temporary folder that the environment names, which differs between users and services.
    shared = Path("/tmp" if os.name == "posix" else os.environ["PROGRAMDATA"])
    make_shared_folder(folder := Path(os.environ.get("LABCTL_LOCKS") or shared / "labctl-locks"))
    return folder


def make_shared_folder(folder: Path) -> None:
    """A failure shows when a file is put there. A stop goes on regardless."""
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True)
        folder.chmod(0o777)


class KeptLocks:
    """File locks that are taken again if their files are deleted, as when someone cleans out /tmp."""

    def __init__(self) -> None:
        self._held: dict[Path, tuple[BaseFileLock, int]] = {}  # with the file's inode
        self._ending = threading.Event()
        self._keeper = threading.Thread(target=self._keep, daemon=True)

    def __enter__(self) -> Self:
        self._keeper.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._ending.set()
        self._keeper.join()
        for lock, _ in self._held.values():
            lock.release()

    def take(self, path: Path, wait_s: float) -> None:
        """Raises Timeout if another process holds it. A negative `wait_s` waits for ever."""
        make_shared_folder(path.parent)
        lock = FileLock(path, mode=0o666, thread_local=False)
        lock.acquire(timeout=wait_s)
        self._held[path] = lock, _inode(path)

    def _keep(self) -> None:
        while not self._ending.wait(RESTORED_WITHIN_S):
            for path, (lock, inode) in list(self._held.items()):
                with contextlib.suppress(OSError):  # which a Timeout is too
                    if not inode or _inode(path) != inode:
                        self.take(path, 0)
                        lock.release()


def _inode(path: Path) -> int:
    try:
        return path.stat().st_ino
    except FileNotFoundError:
        return 0


def instrument_file(name: str) -> Path:
    """A file that stands for the instrument with this address or serial number."""
    address = name.lower().replace("::localhost::", "::127.0.0.1::")
    return lock_folder() / hashlib.sha256(address.encode()).hexdigest()[:32]


@contextlib.contextmanager
def hold_instruments(names: dict[str, str]) -> Iterator[None]:
    """`names` gives each role's address or serial number."""
    with KeptLocks() as locks:
        for role, name in names.items():
            try:
                locks.take(instrument_file(name), _WAIT_S)
            except Timeout:
                raise ConflictError(f"the {role} ({name}) is in use by another labctl") from None
        yield
