"""A running labctl: its store, its bench if it has one, and its queue of trainings."""

import time
from typing import TYPE_CHECKING, Self

from labctl.campaigns.dispatcher import Dispatcher
from labctl.domain.choices import BenchChoice
from labctl.domain.errors import ConflictError
from labctl.domain.records import Run, Training
from labctl.domain.requests import BenchClaim, RunRequest, TrainingRequest
from labctl.domain.states import Status
from labctl.home import Home
from labctl.operations.training_data import choose_runs
from labctl.processes import Child
from labctl.store.owners import Owner
from labctl.store.store import Store

# SciPy and PyVISA would add half a second to every command that needs no bench.
if TYPE_CHECKING:
    from labctl.campaigns.bench_host import BenchHost


_CANCEL_WAIT_S = 30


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

    def submit(self, request: RunRequest) -> Run:
        from labctl.operations.submission import prepare

        bench = self._claimed_bench(request)
        campaign, inputs = prepare(self.store, bench.file, request)
        run_id = self.store.runs.add(campaign.model_dump(), inputs, campaign.points, bench.address, self._queue_for)
        bench.wake()
        return self.store.runs.get(run_id)

    def resume(self, run_id: int, claim: BenchClaim) -> Run:
        bench, runs = self._claimed_bench(claim), self.store.runs
        self._interrupt_orphans()
        if not runs.requeue(runs.get(run_id).id, bench.address, self._queue_for):
            raise ConflictError(f"run {run_id} is {runs.get(run_id).status}, so there is nothing to resume")
        bench.wake()
        return runs.get(run_id)

    def cancel(self, run_id: int) -> Run:
        """Returns once the run has ended. Cancelling a run that has ended changes nothing."""
        if self.bench:
            self.bench.cancel(run_id)
        runs, deadline = self.store.runs, time.monotonic() + _CANCEL_WAIT_S
        runs.cancel_queued(runs.get(run_id).id)
        while (run := runs.get(run_id)).status == Status.RUNNING and time.monotonic() < deadline:
            if not self.bench or runs.owner(run_id) != self._owner.id:
                raise ConflictError(f"run {run_id} belongs to another labctl command; press Ctrl-C there")
            self.bench.cancel(run_id)  # again, in case it was only just leaving the queue
            time.sleep(0.02)
        return run

    def train(self, request: TrainingRequest) -> Training:
        chosen = request.model_copy(update={"runs": [run.id for run in choose_runs(self.store, request)]})
        training_id = self.store.trainings.add(chosen, self._queue_for)
        self._trainings.wake()
        return self.store.trainings.get(training_id)

    def _claimed_bench(self, claim: BenchClaim) -> "BenchHost":
        if self.bench is None:
            raise ConflictError("there is no bench; give --sim or --bench FILE")
        self.bench.check_claim(claim)
        return self.bench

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
