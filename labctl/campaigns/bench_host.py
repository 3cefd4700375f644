"""A service's hold on its bench: the worker process, the simulator if it has one, and the queue of runs."""

import logging
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from labctl.bench.bench_file import BenchFile
from labctl.bench.emitters import rf_warning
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
        self._simulator: Simulator | None = None
        self._worker: Child | None = None
        self._own_simulator = choice == "sim"
        if isinstance(choice, Path):
            self.file = BenchFile.read(choice)
        try:
            self._start_processes()
        except BaseException:
            self.close()
            raise
        self.address = "sim" if self._own_simulator else self.file.address
        self._dispatcher.start()

    def check_claim(self, claim: BenchClaim) -> None:
        if claim.bench == "sim" and not self._own_simulator:
            raise ConflictError("the daemon holds a bench from a file, not its own simulator; use another LABCTL_HOME")
        if isinstance(claim.bench, dict) and BenchFile.parse(claim.bench, "bench file") != self.file:
            raise ConflictError(
                "the daemon holds another bench, or this file has changed since; restart it with this one"
            )

    def state(self) -> BenchState:
        resources = {role: instrument.resource for role, instrument in self.file.instruments}
        return BenchState(own_simulator=self._own_simulator, resources=resources, problems=self._problems)

    def wake(self) -> None:
        self._dispatcher.wake()

    def cancel(self, run_id: int) -> None:
        """Straight to the worker, not through the database."""
        if self._worker:
            self._worker.send({"cancel": run_id})

    def close(self) -> None:
        self._dispatcher.close(lambda: self._worker)
        self._end_processes()

    def _children(self) -> list[Child]:
        return [child for child in (self._worker, self._simulator) if child]

    def _end_processes(self) -> None:
        for child in self._children():
            child.close()

    def _start_processes(self) -> None:
        """A worker turns RF off as it starts."""
        self._end_processes()
        self._worker = Child(_WORKER, str(self._store.home.path))
        if self._own_simulator:
            self._simulator = Simulator()
            self.file = BenchFile.model_validate(tomllib.loads(self._simulator.read_bench_file()))
        self._worker.send({"bench": self.file.model_dump(), "owner": self._owner, "shared": self._shared})
        reply = self._worker.receive() or {"error": "the bench worker ended as it started"}
        if "error" in reply:
            raise BenchError(reply["error"])
        self._problems = reply["problems"]
        if self._problems:
            _log.warning("RF could not be confirmed off: %s", "; ".join(self._problems))

    def _step(self) -> bool:
        if any(child.process.poll() is not None for child in self._children()):
            self._start_processes()
        run_id = self._store.runs.claim_for_bench(self._owner, self.address, self._shared)
        if run_id is None or self._worker is None:
            return False
        self._worker.send({"run": run_id})
        if (reply := self._worker.receive()) and "problems" in reply:
            self._problems = reply["problems"]
        else:
            cause = reply["error"] if reply else "the bench worker hung or was killed"
            self._store.runs.end(run_id, self._owner, Status.INTERRUPTED, self._replace_worker() + cause)
        self._on_run_end()
        return True

    def _replace_worker(self) -> str:
        """Returns a warning, unless the new worker confirmed RF off."""
        try:
            self._start_processes()
        except BenchError as error:
            self._problems = [str(error)]
        return f"{rf_warning(self._problems)}. " if self._problems else ""
