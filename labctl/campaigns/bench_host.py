"""A service's hold on its bench: the worker process, the simulator if it has one, and the queue of runs."""

import logging
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from labctl.bench.bench_file import BenchFile
from labctl.bench.simulator import Simulator
from labctl.campaigns.dispatcher import Dispatcher
from labctl.domain.errors import BenchError, ConflictError
from labctl.domain.records import BenchState
from labctl.domain.requests import BenchClaim
from labctl.domain.states import Status
from labctl.processes import Child
from labctl.store.store import Store

_WORKER = "labctl.campaigns.worker"
_log = logging.getLogger("labctl")


class BenchHost:
    def __init__(
        self, store: Store, choice: Literal["sim"] | Path, owner: str, shared: bool, on_run_end: Callable[[], None]
    ) -> None:
        """`shared` makes it take every run that is queued for this bench, not only its owner's."""
        self._store, self._owner, self._shared, self._on_run_end = store, owner, shared, on_run_end
        self._dispatcher = Dispatcher(self._step)
        self._problems: list[str] = []
        self._simulator = Simulator() if choice == "sim" else None
        self._worker = Child(_WORKER, str(store.home.path))
        try:
            if self._simulator:
                self.file = BenchFile.model_validate(tomllib.loads(self._simulator.read_bench_file()))
            else:
                self.file = BenchFile.read(Path(choice))
            self.address = "sim" if self._simulator else self.file.address
            self._brief_worker()
        except BaseException:
            self.close()
            raise
        self._dispatcher.start()

    def check_claim(self, claim: BenchClaim) -> None:
        if claim.bench == "sim" and not self._simulator:
            raise ConflictError("the daemon holds a bench from a file, not its own simulator; use another LABCTL_HOME")
        if isinstance(claim.bench, dict) and BenchFile.parse(claim.bench, "bench file") != self.file:
            raise ConflictError(
                "the daemon holds another bench, or this file has changed since; restart it with this one"
            )

    def state(self) -> BenchState:
        resources = {role: instrument.resource for role, instrument in self.file.instruments}
        return BenchState(own_simulator=bool(self._simulator), resources=resources, problems=self._problems)

    def wake(self) -> None:
        self._dispatcher.wake()

    def cancel(self, run_id: int) -> None:
        """Straight to the worker, not through the database."""
        self._worker.send({"cancel": run_id})

    def close(self) -> None:
        self._dispatcher.close(abort=lambda: self._worker.release())
        for child in filter(None, (self._worker, self._simulator)):
            child.close()

    def _brief_worker(self) -> None:
        self._worker.send({"bench": self.file.model_dump(), "owner": self._owner, "shared": self._shared})
        reply = self._worker.receive() or {"error": "the bench worker ended as it started"}
        if "error" in reply:
            raise BenchError(reply["error"])
        self._problems = reply["problems"]
        if self._problems and self._shared:
            _log.warning("RF could not be confirmed off: %s", "; ".join(self._problems))

    def _step(self) -> bool:
        if self._worker.process.poll() is not None and not self._dispatcher.closing:
            self._worker.close()
            self._worker = Child(_WORKER, str(self._store.home.path))
            self._brief_worker()
        run_id = self._store.runs.claim_for_bench(self._owner, self.address, self._shared)
        if run_id is None:
            return False
        self._worker.send({"run": run_id})
        if (reply := self._worker.receive()) and "problems" in reply:
            self._problems = reply["problems"]
        else:
            self._worker.close()
            cause = reply["error"] if reply else "the bench worker ended before the run did"
            self._store.runs.end(run_id, self._owner, Status.INTERRUPTED, cause)
        self._on_run_end()
        return True
