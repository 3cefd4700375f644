"""One owner per instrument on this computer, whatever its LABCTL_HOME or user."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from labctl.bench.bench_file import BenchFile
from labctl.domain.errors import ConflictError

# Long enough for an owner that has just died to be cleared away.
_WAIT_S = 2


def _folder() -> Path:
    """Not the temporary folder that the environment names, which differs between users and services."""
    shared = Path("/tmp" if os.name == "posix" else os.environ["PROGRAMDATA"])
    folder = Path(os.environ.get("LABCTL_LOCKS") or shared / "labctl-locks")
    with contextlib.suppress(FileExistsError):
        folder.mkdir(parents=True)
        folder.chmod(0o777)
    return folder


@contextlib.contextmanager
def hold_instruments(bench: BenchFile) -> Iterator[None]:
    with contextlib.ExitStack() as locks:
        for role, instrument in bench.instruments:
            address = instrument.resource.lower().replace("::localhost::", "::127.0.0.1::")
            lock = FileLock(_folder() / hashlib.sha256(address.encode()).hexdigest()[:32], mode=0o666)
            try:
                locks.enter_context(lock.acquire(timeout=_WAIT_S))
            except Timeout:
                raise ConflictError(f"the {role} ({instrument.resource}) is in use by another labctl") from None
        yield
