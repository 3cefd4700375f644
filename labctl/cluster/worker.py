"""What runs on a Dask worker. It keeps each job's work between tasks, so that work is sent and set up only once."""

import pickle
import threading
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from distributed import get_worker
from threadpoolctl import threadpool_limits

from labctl import software
from labctl.cluster import ClusterError
from labctl.domain.errors import LabctlError

_IDLE_S = 30  # after which a job is dropped, since a labctl that was killed cannot release it
_changed = threading.Condition()  # over the jobs and their counts
_jobs: dict[str, _Job] = {}
_unpickling = threading.Lock()  # or two threads could each make the same work


class _Job:
    def __init__(self, name: str, pickled: bytes) -> None:
        self.running, self.begun, self.released, self._pickled = 0, 0, False, pickled
        threading.Thread(target=self._keep, args=(name,), daemon=True).start()

    @cached_property
    def work(self) -> Callable[[Any], Any]:
        work: Callable[[Any], Any] = pickle.loads(self._pickled)
        threadpool_limits(1, "blas")  # as in labctl's own processes: the number of threads changes a sum's rounding
        return work

    def _keep(self, name: str) -> None:
        with _changed:
            seen = -1
            while self.running or not (self.released or self.begun == seen):
                seen = -1 if self.running else self.begun
                _changed.wait_for(lambda: self.released and not self.running, _IDLE_S)
            del _jobs[name]
        if close := getattr(vars(self).get("work"), "close", None):
            close()


@cache
def versions() -> dict[str, str]:
    """Of all that a result depends on."""
    return {name: found for name, found in software.versions().items() if name not in ("python", "platform")}


def perform(wanted: dict[str, str], name: str, work: bytes | None, item: bytes) -> bytes | str:
    """The pickled result, or this worker's address if it has yet to be sent the work.

    Nothing is unpickled until the versions agree, so these arguments must stay the same in every version.
    """
    address = str(get_worker().address)
    for package, version in wanted.items():
        if (found := versions().get(package, "none")) != version:
            raise ClusterError(
                f"the Dask worker {address} has {package} {found}, and this computer has {version}; "
                "install the same on both, then restart the worker"
            )
    with _changed:
        if name not in _jobs:
            if work is None:
                return address
            _jobs[name] = _Job(name, work)
        job = _jobs[name]
        job.running, job.begun = job.running + 1, job.begun + 1
    try:
        with _unpickling:
            do = job.work
        return pickle.dumps(do(pickle.loads(item)), pickle.HIGHEST_PROTOCOL)
    except (LabctlError, OSError) as error:
        raise ClusterError(f"the Dask worker {address}: {error}") from None
    finally:
        with _changed:
            job.running -= 1
            _changed.notify_all()


def release(names: list[str]) -> None:
    """Each is dropped once its tasks have ended, and closed if it has a `close`."""
    with _changed:
        for name in _jobs.keys() & names:
            _jobs[name].released = True
        _changed.notify_all()


def own_folder() -> Path:
    """On this worker's own disk. Dask removes it after the worker has gone."""
    return Path(get_worker().local_directory) / "labctl"
