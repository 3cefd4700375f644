"""One queue of work that needs no bench, with the process that has its present job."""

from collections.abc import Callable

from labctl.campaigns.dispatcher import Dispatcher
from labctl.domain.states import Status
from labctl.home import Home
from labctl.processes import Child
from labctl.store.jobs import Jobs


class ComputeLane:
    def __init__(
        self,
        home: Home,
        kind: str,
        jobs: Jobs,
        owner: str,
        claim: Callable[[], int | None],
        on_end: Callable[[], None],
        **columns: str,
    ) -> None:
        """`columns` tell this lane's jobs from the others in their table."""
        self._home, self._kind, self._jobs, self._owner = home, kind, jobs, owner
        self._claim, self._on_end, self._dispatcher = (
            claim,
            on_end,
            Dispatcher(self._step, lambda: jobs.end_abandoned(owner, **columns)),
        )
        self.start, self.wake = self._dispatcher.start, self._dispatcher.wake
        self._present: tuple[int, Child] | None = None
        self._cancelled: Child | None = None

    def cancel(self, job_id: int) -> None:
        """Nothing that a job commits is left half done by a kill."""
        if (present := self._present) and present[0] == job_id:
            self._cancelled = present[1]
            present[1].process.kill()

    def close(self) -> None:
        self._dispatcher.close(lambda: present[1] if (present := self._present) else None)

    def _step(self) -> bool:
        if (job_id := self._claim()) is None:
            return False
        child = Child("labctl.operations.compute", str(self._home.path), self._kind, str(job_id), self._owner)
        self._present = job_id, child
        child.receive()
        child.close()
        status = Status.CANCELLED if self._cancelled is child else Status.INTERRUPTED
        self._jobs.end(job_id, self._owner, status, f"the {self._kind} was {status} before its end")
        self._on_end()
        return True
