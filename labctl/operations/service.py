"""A running labctl: its store, its bench if it has one, and its queue of trainings."""

import time
from typing import TYPE_CHECKING, Self

from labctl.bench.latch import Latch
from labctl.campaigns.dispatcher import Dispatcher
from labctl.domain.choices import BenchChoice
from labctl.domain.errors import ConflictError
from labctl.domain.records import Run, StopResult, Training
from labctl.domain.requests import BenchClaim, TrainingRequest
from labctl.domain.states import Status
from labctl.home import Home
from labctl.operations.training_data import choose_runs
from labctl.processes import Child
from labctl.store.owners import Owner
from labctl.store.store import Store

# SciPy and PyVISA would add half a second to every command that needs no bench.
if TYPE_CHECKING:
    from labctl.bench.bench_file import BenchFile
    from labctl.campaigns.bench_host import BenchHost
    from labctl.operations.run_control import RunControl


_HALT_WAIT_S = 30


class Service:
    def __init__(self, home: Home, bench: BenchChoice, *, daemon: bool) -> None:
        """Only a daemon takes work that others have queued. Any other service does its own job alone."""
        self.store, self._daemon = Store(home), daemon
        self._owner = Owner(home.path / "owners")
        self._queue_for = None if daemon else self._owner.id
        self._interrupt_orphans()
        self._trainer: Child | None = None
        self._trainings = Dispatcher(self._train_next)
        self.bench: BenchHost | None = None
        if bench:
            from labctl.campaigns import bench_host

            self.bench = bench_host.BenchHost(self.store, bench, self._owner.id, daemon, self._trainings.wake)
        self._trainings.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self.bench:
            self.bench.close()
        self._trainings.close(lambda: self._trainer)
        self._owner.release()
        self._interrupt_orphans()
        self.store.engine.dispose()

    def host(self, claim: BenchClaim | None = None) -> "BenchHost":
        if self.bench is None:
            raise ConflictError("there is no bench; give --sim or --bench FILE")
        self.bench.check_claim(claim or BenchClaim())
        return self.bench

    def bench_meant(self, claim: BenchClaim) -> tuple["BenchFile", str]:
        """Its file and its address, for work that needs no instrument, and so no hold on the bench."""
        from labctl.bench.bench_file import BenchFile

        if self.bench is None and isinstance(claim.bench, dict):
            return (file := BenchFile.parse(claim.bench, "bench file")), file.address
        return (host := self.host(claim)).file, host.address

    def control(self, claim: BenchClaim | None = None) -> "RunControl":
        from labctl.operations.run_control import RunControl

        self._interrupt_orphans()
        return RunControl(self.store, self.host(claim), self._queue_for)

    def halt(self, run_id: int, status: Status) -> Run:
        """Cancel or pause. Returns once the run has ended. One that had ended already stays as it is."""
        if self.bench:
            self.bench.halt(run_id, status)
        runs, deadline = self.store.runs, time.monotonic() + _HALT_WAIT_S
        if runs.get(run_id).status != Status.RUNNING:
            runs.end_waiting(run_id, status)
        while (run := runs.get(run_id)).status.active and time.monotonic() < deadline:
            if not self.bench or runs.owner(run_id) != self._owner.id:
                raise ConflictError(f"run {run_id} belongs to another labctl command; press Ctrl-C there")
            self.bench.halt(run_id, status)  # again, in case it was only just leaving the queue
            time.sleep(0.02)
        if self.bench:
            self.bench.wake()  # a paused run may have been holding the queue
        return run

    def abort(self) -> None:
        self.host().halt(None, Status.CANCELLED)

    def stop(self) -> StopResult:
        from labctl.bench.emergency import emergency_stop

        return emergency_stop(self._latch(), self.bench.file if self.bench else None)

    def rearm(self) -> None:
        self._latch().clear()
        if self.bench:
            self.bench.wake()

    def train(self, request: TrainingRequest) -> Training:
        chosen = request.model_copy(update={"runs": [run.id for run in choose_runs(self.store, request)]})
        training_id = self.store.trainings.add(chosen, self._queue_for)
        self._trainings.wake()
        return self.store.trainings.get(training_id)

    def _latch(self) -> Latch:
        return self.bench.latch if self.bench else Latch.of(self.store.home)

    def _interrupt_orphans(self) -> None:
        unsafe = (
            "labctl was killed during this run; if its watchdog was too, RF is on until labctl next takes the bench"
        )
        self.store.runs.interrupt_orphans(self._owner.is_alive, unsafe)
        self.store.trainings.interrupt_orphans(self._owner.is_alive, "labctl was killed during this training")

    def _train_next(self) -> bool:
        training_id = self.store.trainings.claim(self._owner.id, self._daemon)
        if training_id is None:
            return False
        self._trainer = Child("labctl.operations.trainer", str(self.store.home.path), str(training_id), self._owner.id)
        self._trainer.receive()
        self._trainer.close()
        self.store.trainings.end(training_id, self._owner.id, Status.INTERRUPTED, "the training process ended early")
        return True
