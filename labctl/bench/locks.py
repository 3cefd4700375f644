"""One owner per instrument on this computer, whatever its LABCTL_HOME or user."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from labctl.domain.errors import ConflictError

# Long enough for an owner that has just died to be cleared away.
_WAIT_S = 2


def lock_folder() -> Path:
    """The same for every user of the computer."""
    # Not the temporary folder that the environment names, which differs between users and services.
    shared = Path("/tmp" if os.name == "posix" else os.environ["PROGRAMDATA"])
    folder = Path(os.environ.get("LABCTL_LOCKS") or shared / "labctl-locks")
    with contextlib.suppress(FileExistsError):
        folder.mkdir(parents=True)
        folder.chmod(0o777)
    return folder


def instrument_file(name: str) -> Path:
    """A file that stands for the instrument with this address or serial number."""
    address = name.lower().replace("::localhost::", "::127.0.0.1::")
    return lock_folder() / hashlib.sha256(address.encode()).hexdigest()[:32]


@contextlib.contextmanager
def hold_instruments(names: dict[str, str]) -> Iterator[None]:
    """`names` gives each role's address or serial number."""
    with contextlib.ExitStack() as locks:
        for role, name in names.items():
            try:
                locks.enter_context(FileLock(instrument_file(name), mode=0o666).acquire(timeout=_WAIT_S))
            except Timeout:
                raise ConflictError(f"the {role} ({name}) is in use by another labctl") from None
        yield
