"""A running labctl: its store, its bench if it has one, and its queues."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import replace
from typing import Self

from sqlalchemy.exc import OperationalError

from labctl.bench.latch import Latch
from labctl.campaigns.dispatcher import Dispatcher
from labctl.domain.choices import BenchChoice
from labctl.domain.errors import ConflictError, LabctlError
from labctl.domain.records import NO_BENCH, BenchState, Event, ManualState, Run, Schedule, StopResult, Training
from labctl.domain.requests import BenchClaim, ManualCommand, ResumeRequest, TrainingRequest
from labctl.domain.states import Status
from labctl.home import Home
from labctl.operations.compute_lane import ComputeLane
from labctl.operations.feed import INTERVAL_S, Feed
from labctl.operations.training_data import choose_runs
from labctl.processes import in_background
from labctl.store.owners import Owner
from labctl.store.runs import NewRun
from labctl.store.store import Store
from labctl.store.tables import now
lazy from labctl.bench.bench_file import BenchFile
lazy from labctl.bench.emergency import emergency_stop
lazy from labctl.campaigns.bench_host import BenchHost
lazy from labctl.campaigns.scheduler import fire_due
lazy from labctl.operations.run_control import RunControl
lazy from labctl.operations.webhook import Webhook, WebhookTarget

_HALT_WAIT_S, _OUTAGE_S = 30, 5
_log = logging.getLogger("labctl")


class Service:
    def __init__(self, home: Home, bench: BenchChoice, *, daemon: bool, webhook: WebhookTarget | None = None) -> None:
        """Only a daemon fires schedules and takes work that others have queued. Any other does its own job alone."""
        self.store, self.closing = Store(home), False
        self._owner = Owner(self.store)
        self._queue_for = None if daemon else self._owner.id
        self._interrupt_orphans()
        if daemon:
            self.store.clear_leftovers()
        runs, trainings, owner = self.store.runs, self.store.trainings, self._owner.id
        self._imports = ComputeLane(
            home,
            "import",
            runs,
            owner,
            lambda: runs.claim_for_bench(owner, NO_BENCH, daemon),
            self._wake,
            bench=NO_BENCH,
        )
        self._trainings = ComputeLane(
            home, "training", trainings, owner, lambda: trainings.claim(owner, daemon), self._wake
        )
        self._chores = [Dispatcher(self._fire_schedules)] if daemon and bench else []
        if webhook:
            self._chores.append(Dispatcher(Webhook(self.store, webhook, self._tells_of).step))
        self.bench: BenchHost | None = None
        if bench:
            self.bench = BenchHost(self.store, bench, self._owner.id, daemon, self._wake)
        self.refreshers: list[Callable[[], None]] = [self._interrupt_orphans]
        self._refreshed_at = time.monotonic()
        if self.store.lab.shared:
            self.refreshers += [self.bench.halt_if_given_up] if self.bench else []
            self._chores.append(Dispatcher(self._refresh))
        if self.bench and daemon:
            self._warn_of_stranded(self.bench)
        self.feed = Feed(self.store, self._is_shown, self.bench.state if self.bench else lambda queue: None)
        for queue in self._queues():
            queue.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.closing = True
        if self.bench:
            self.bench.close()
        self._imports.close()
        self._trainings.close()
        for chore in self._chores:
            chore.close(lambda: None)
        self._owner.release()
        self._interrupt_orphans()
        self.store.engine.dispose()

    def bench_state(self) -> BenchState:
        host = self.host()
        return host.state(self.feed.queue if self.feed.database_answers() else None)

    def _is_shown(self, run: Run) -> bool:
        """In a shared lab, the other benches' runs are left out of live views."""
        return run.bench == NO_BENCH or self._is_here(run.bench)

    def _is_here(self, bench: str | None) -> bool:
        return not self.store.lab.shared or bool(self.bench and bench == self.bench.address)

    def _tells_of(self, event: Event) -> bool:
        """In a shared lab, each event is for one daemon's webhook."""
        if event.subject == "bench":
            return self._is_here(event.message.partition(": ")[0])
        if event.subject == "schedule":
            benches = {schedule.id: schedule.bench for schedule in self.store.schedules.all()}
            return self._is_here(benches.get(event.subject_id))
        runs = self.store.runs
        return self._is_here(runs.get(event.subject_id).bench) or runs.owner(event.subject_id) == self._owner.id

    def _refresh(self) -> bool:
        """Catch up with what the lab's other daemons have done."""
        for refresh in self.refreshers:
            refresh()
        self._refreshed_at = time.monotonic()
        return False

    @property
    def degraded(self) -> bool:
        cut_off = self.store.lab.shared and time.monotonic() - self._refreshed_at > _OUTAGE_S
        return cut_off or bool(self.bench and self.bench.degraded)

    def hold(self, reason: str | None) -> None:
        """Sets the maintenance hold, or with None ends it."""
        self.store.home.hold.write(reason)
        if self.bench:
            self.bench.wake()

    def clear_alarms(self) -> None:
        self.store.home.alarms.clear()
        if self.bench:
            self.bench.wake()

    def schedules(self) -> list[Schedule]:
        return [
            found.model_copy(update={"for_another_bench": bool(self.bench and found.bench != self.bench.address)})
            for found in self.store.schedules.all()
        ]

    def queue_import(self, run: NewRun, operator: str) -> Run:
        """An earlier try of it that did not finish goes on."""
        return self._compute_run(self.store.runs.add(replace(run, owner=self._queue_for, operator=operator)))

    def resume(self, run_id: int, request: ResumeRequest) -> Run:
        if (run := self.store.runs.get(run_id)).bench != NO_BENCH:
            if self.store.lab.other_home(run.bench):
                raise ConflictError(f"run {run_id} is for another bench; resume it through that bench's daemon")
            return self.control(request).resume(run_id, request.skip)
        if run.status == Status.FINISHED or request.skip:
            raise ConflictError(
                f"run {run_id} is {run.status}, and has nothing to {'skip' if request.skip else 'resume'}"
            )
        return self._compute_run(run_id)

    def _compute_run(self, run_id: int) -> Run:
        self._interrupt_orphans()
        self.store.runs.requeue(run_id, NO_BENCH, self._queue_for)
        self._imports.wake()
        return self.store.runs.get(run_id)

    def host(self, claim: BenchClaim | None = None) -> BenchHost:
        if self.bench is None:
            raise ConflictError("there is no bench; give --sim or --bench FILE")
        self.bench.check_claim(claim or BenchClaim())
        return self.bench

    def bench_meant(self, claim: BenchClaim) -> tuple[BenchFile, str]:
        """Its file and its address, for work that needs no instrument, and so no hold on the bench."""
        if self.bench is None and isinstance(claim.bench, dict):
            return (file := BenchFile.parse(claim.bench, "bench file")), self.store.lab.bench_name(file.address)
        return (host := self.host(claim)).file, host.address

    def control(self, claim: BenchClaim | None = None) -> RunControl:
        self._interrupt_orphans()
        return RunControl(self.store, self.host(claim), self._queue_for)

    def halt(self, run_id: int, status: Status) -> Run:
        """Cancels or pauses, RF first. Returns once the run has ended. One that had ended already stays as it is."""
        halted = self.bench.halt(run_id, status) if self.bench else None
        recorded = in_background(lambda: self._see_halted(run_id, status))
        while wait([recorded], INTERVAL_S).not_done and self.feed.database_answers():
            pass
        if recorded.done() and not (halted and isinstance(recorded.exception(), OperationalError)):
            return recorded.result()
        if not halted:
            raise LabctlError(f"the database is not available, and run {run_id} is not on this bench")
        latest = next((run for run in self.feed.queue if run.id == run_id), halted)
        message = f"{halted.message}. The database is not available, so this is not recorded yet"
        return latest.model_copy(update={"status": halted.status, "message": message})

    def _see_halted(self, run_id: int, status: Status) -> Run:
        runs, deadline = self.store.runs, time.monotonic() + _HALT_WAIT_S
        if (run := runs.get(run_id)).status != Status.RUNNING:
            runs.end_waiting(run_id, Status.CANCELLED if run.manual or run.bench == NO_BENCH else status)
        while (run := runs.get(run_id)).status.active and time.monotonic() < deadline:
            if runs.owner(run_id) != self._owner.id:
                raise ConflictError(f"run {run_id} belongs to another labctl command or daemon; end it there")
            if run.bench == NO_BENCH:
                self._imports.cancel(run_id)
            elif self.bench and self.bench.running == run_id:
                self.bench.halt(run_id, status)  # it was only just leaving the queue
            time.sleep(0.02)
        if self.bench:
            self.bench.wake()  # a paused run may have been holding the queue
        return run

    def command(self, run_id: int, command: ManualCommand) -> ManualState:
        """For manual mode. A run that is on the bench is reached without the database."""
        return self.host().command(run_id, command) or self.control().command(run_id, command)

    def stop(self) -> StopResult:
        return emergency_stop(self.latch(), self.bench.file if self.bench else None)

    def rearm(self) -> None:
        self.latch().clear()
        if self.bench:
            self.bench.wake()

    def train(self, request: TrainingRequest) -> Training:
        chosen = request.model_copy(update={"runs": [run.id for run in choose_runs(self.store, request)]})
        training_id = self.store.trainings.add(chosen, self._queue_for)
        self._trainings.wake()
        return self.store.trainings.get(training_id)

    def cancel_training(self, training_id: int) -> Training:
        """Returns once it has ended."""
        trainings, deadline = self.store.trainings, time.monotonic() + _HALT_WAIT_S
        trainings.end_waiting(trainings.get(training_id).id, Status.CANCELLED)
        while (training := trainings.get(training_id)).status.active and time.monotonic() < deadline:
            if trainings.owner(training_id) != self._owner.id:
                raise ConflictError(f"training {training_id} belongs to another labctl command or daemon; end it there")
            self._trainings.cancel(training_id)
            time.sleep(0.02)
        return training

    def latch(self) -> Latch:
        return self.bench.latch if self.bench else Latch.of(self.store.home)

    def _interrupt_orphans(self) -> None:
        unsafe = (
            "labctl was killed during this run; if its watchdog was too, RF is on until labctl next takes the bench"
        )
        self.store.runs.interrupt_orphans(self._owner.is_alive, unsafe)
        self.store.trainings.interrupt_orphans(self._owner.is_alive, "labctl was killed during this training")

    def _warn_of_stranded(self, bench: BenchHost) -> None:
        lab = self.store.lab
        if other := lab.other_home(bench.file.address):
            _log.warning(
                "another home's bench has the same addresses, and keeps its calibrations and schedules. If this home "
                f"replaces that one, stop the daemon and write {other} in {self.store.home.path / 'id'}"
            )
        for schedule in self.schedules():
            stranded = schedule.for_another_bench and not lab.other_home(schedule.bench)
            if stranded and schedule.enabled and schedule.next_at:
                _log.warning("schedule %s is for another bench; `labctl schedule enable` moves it here", schedule.id)
        for run in self.store.runs.page(statuses=[Status.QUEUED]):
            if run.bench not in (bench.address, NO_BENCH) and not lab.other_home(run.bench):
                _log.warning("run %s is queued for another bench; cancel it, then resume it here", run.id)

    def _wake(self) -> None:
        for queue in self._queues():
            queue.wake()

    def _queues(self) -> list[ComputeLane | Dispatcher]:
        return [self._imports, self._trainings, *self._chores]

    def _fire_schedules(self) -> bool:
        if self.bench and not self.closing and fire_due(self.store, self.bench.address, now()):
            self.bench.wake()
        return False
