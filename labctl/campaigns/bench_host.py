"""A service's hold on its bench: what is on it, what holds its queue, and the taking of runs from that queue."""

import contextlib
import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from labctl.bench.bench_file import BenchFile
from labctl.bench.silencing import rf_warning
from labctl.campaigns.dispatcher import Dispatcher
from labctl.campaigns.endings import Ending
from labctl.campaigns.worker_keeper import WorkerKeeper
from labctl.campaigns.worker_link import WorkerGoneError, result_of
from labctl.domain.errors import BenchError, ConflictError
from labctl.domain.interference import Interference
from labctl.domain.records import BenchState, ManualState, Run
from labctl.domain.requests import BenchClaim, ManualCommand
from labctl.domain.rf_state import Rf
from labctl.domain.states import Status
from labctl.processes import Message, in_background
from labctl.store.lab import RESTORED
from labctl.store.store import Store
from labctl.store.tables import now

_FREE_WITHIN_S = 1
_UNEXPECTED_RF = "RF was found on at "
_log = logging.getLogger("labctl")


@dataclass
class _Activity:
    """What the worker has been asked to do."""

    name: str
    reply: Future[Message]
    run: Run | None  # as it was when it started
    timeout_s: float  # of a manual run
    halted_as: Status | None = None


class BenchHost:
    """Its state, and each way of turning RF off, work from memory, whatever has become of the database."""

    def __init__(
        self, store: Store, choice: Literal["sim"] | Path, owner: str, shared: bool, on_run_end: Callable[[], None]
    ) -> None:
        """`shared` makes it take every run that is queued for this bench, not only its owner's."""
        self._store, self.owner, self._shared, self._on_run_end = store, owner, shared, on_run_end
        self._training_owner = None if shared else owner
        self._dispatcher = Dispatcher(self._step, self._recover)
        self._in_use = threading.Lock()
        self._activity: _Activity | None = None
        self._unrecorded: tuple[Run, Ending] | None = None
        self._unrecorded_alarms = deque[str]()
        self._manual_timeouts_s: dict[int, float] = {}
        file = BenchFile.read(choice) if isinstance(choice, Path) else None
        self.address = store.lab.bench_name(file.address if file else "sim", claim=True)
        identity = {"owner": owner, "training_owner": self._training_owner, "address": self.address}
        self._keeper = WorkerKeeper(store.home, file, identity, self._raise_alarm)
        self.latch = self._keeper.latch
        self._dispatcher.start()

    @property
    def file(self) -> BenchFile:
        return self._keeper.file

    @property
    def running(self) -> int | None:
        """The run that is on the bench, unless it has been told to end."""
        activity = self._activity
        return activity.run.id if activity and activity.run and not activity.halted_as else None

    def check_claim(self, claim: BenchClaim) -> None:
        if claim.bench == "sim" and not self._keeper.own_simulator:
            raise ConflictError("the daemon holds a bench from a file, not its own simulator; use another LABCTL_HOME")
        if isinstance(claim.bench, dict) and BenchFile.parse(claim.bench, "bench file") != self.file:
            raise ConflictError(
                "the daemon holds another bench, or this file has changed since; restart it with this one"
            )

    @property
    def degraded(self) -> bool:
        found_on = any(alarm.startswith(_UNEXPECTED_RF) for alarm in self._store.home.alarms.read())
        return found_on or self._keeper.rf.now()[0] not in (Rf.OFF, Rf.LIVE)

    def state(self, queue: list[Run] | None) -> BenchState:
        """`queue` has the unfinished runs, or is None while the database does not answer."""
        activity, manual, (rf, emitters) = self._activity, self._keeper.manual, self._keeper.rf.now()
        paused = [run.id for run in queue or () if run.status == Status.PAUSED and run.bench == self.address]
        held = self._held_for_safety() or self._held_by(min(paused, default=None))
        return BenchState(
            name=self.address,
            rf=rf,
            emitters=emitters,
            hold=self._store.home.hold.read(),
            alarm="; ".join(self._store.home.alarms.read()) or None,
            holding=str(Interference(**manual.setting)) if manual and rf == Rf.LIVE else None,
            quiet=self._quiet(),
            own_simulator=self._keeper.own_simulator,
            resources={role: entry.resource for role, entry in self.file.instruments.by_role.items()},
            problems=[emitter.problem for emitter in emitters.values() if emitter.problem],
            stopped_at=self.latch.since(),
            held=held or ("the database is not available" if queue is None else None),
            activity=activity.name if activity else None,
            progress=self._keeper.progress if activity else None,
        )

    def start_manual(self, add: Callable[[], int], timeout_s: float) -> int:
        """`add` queues the run. It never waits there, since its RF would come on after the operator had left."""
        with self._exclusive():
            waiting = self._shared and self._store.runs.first_with(
                self.address, Status.QUEUED, scheduled_too=not self._quiet()
            )
            if reason := self._held() or (waiting and f"run {waiting} is queued"):
                raise ConflictError(f"the bench is not free: {reason}")
            self._manual_timeouts_s[run_id := add()] = timeout_s
        self.wake()
        return run_id

    def wake(self) -> None:
        self._dispatcher.wake()

    def halt(self, run_id: int, status: Status) -> Run | None:
        """Turns RF off and ends this run. Returns it as it is to be recorded, or None if it is not on the bench."""
        if (activity := self._activity) and activity.run and activity.run.id == run_id:
            if activity.run.manual and status == Status.PAUSED:
                status = Status.CANCELLED
            activity.halted_as = activity.halted_as or status
            problems = self._keeper.switch_off(status, run_id)
            message = rf_warning(problems.values()) if problems else "It has been told to end"
            message = "RF is off" if problems == {} else message
            return activity.run.model_copy(update={"status": activity.halted_as, "message": message})
        if (ended := self._unrecorded) and ended[0].id == run_id:
            return ended[0].model_copy(update={"status": ended[1].status, "message": ended[1].message})
        return None

    def abort(self) -> None:
        """Ends a check or a calibration."""
        if (activity := self._activity) and not activity.run:
            self._keeper.switch_off(Status.CANCELLED)

    def switch_off(self) -> None:
        """Turns RF off at a bench that no task is using, and reads it back."""
        if self._keeper.rf.now()[0] == Rf.LIVE or self._keeper.switch_off() is None:
            raise self._busy()

    def halt_if_given_up(self) -> None:
        """While the database was out of reach, another daemon may have taken this one for dead, and ended its run."""
        if (run_id := self.running) and self._store.runs.get(run_id).status != Status.RUNNING:
            self.halt(run_id, Status.INTERRUPTED)

    def perform(self, name: str, request: Message) -> Any:
        """Has the worker do something other than a run, now or not at all."""
        self.latch.check_clear()
        with self._exclusive():
            self._keeper.revive()
            with self._doing(name, None, request) as activity:
                return result_of(activity.reply)

    def command(self, run_id: int, command: ManualCommand) -> ManualState | None:
        """Returns None if that run is not in manual mode on the bench, or ends before it answers."""
        if not ((activity := self._activity) and (run := activity.run) and run.id == run_id and run.manual):
            return None
        if command.end and not command.capture:
            return self._end_manual(run_id, activity.timeout_s)
        reply = self._keeper.command(run_id, command.model_dump())
        wait([reply, activity.reply], return_when=FIRST_COMPLETED)
        return ManualState(**result_of(reply)) if reply.done() and not reply.exception() else None

    def close(self) -> None:
        self._keeper.close()
        self._dispatcher.close(lambda: None)

    def _end_manual(self, run_id: int, timeout_s: float) -> ManualState:
        held = self._keeper.manual
        if problems := self._keeper.switch_off(Status.FINISHED, run_id):
            raise BenchError(rf_warning(problems.values()))
        return held or ManualState(setting={}, input_dbm=None, read_back_dbm=None, timeout_s=timeout_s, point=None)

    def _held(self) -> str | None:
        """Why no queued run may start."""
        return self._held_for_safety() or self._held_by(self._store.runs.first_with(self.address, Status.PAUSED))

    def _held_for_safety(self) -> str | None:
        if self.latch.is_set():
            return "an emergency stop is latched; `labctl rearm` clears it"
        if self._keeper.rf.unsafe:
            return "RF is not confirmed off"
        if alarms := self._store.home.alarms.read():
            resuming = "" if any(alarm.startswith(_UNEXPECTED_RF) for alarm in alarms) else "resume that run, or "
            return f"{'; '.join(alarms)}; {resuming}give `labctl bench release --alarm`"
        # A command takes no run but its own, so a stale queue is nothing to it.
        if (hold := self._store.home.hold.read()) and (self._shared or hold != RESTORED):
            return f"{hold}; `labctl bench release` ends that"
        return "RF is on" if self._keeper.rf.now()[0] == Rf.ON else None

    def _held_by(self, paused_run: int | None) -> str | None:
        """Whoever paused a run may have a hand on the cables."""
        return f"run {paused_run} is paused; resume or cancel it" if paused_run and self._shared else None

    def _raise_alarm(self, emitter: str) -> None:
        alarm = f"{_UNEXPECTED_RF}{emitter}, which labctl had not switched on"
        in_background(lambda: _log.warning("%s. It is being switched off", alarm))  # a console can block
        self._unrecorded_alarms.append(alarm)
        if self._shared:  # a lone command has no queue to hold
            with contextlib.suppress(OSError):  # on a full disk no run can start anyway
                self._store.home.alarms.add(alarm)
        self.wake()

    def _busy(self) -> ConflictError:
        activity = self._activity
        return ConflictError(f"the bench is busy with {activity.name if activity else 'its queue'}")

    @contextlib.contextmanager
    def _exclusive(self) -> Iterator[None]:
        if not self._in_use.acquire(timeout=_FREE_WITHIN_S):
            raise self._busy()
        try:
            yield
        finally:
            self._in_use.release()

    @contextlib.contextmanager
    def _doing(self, name: str, run: Run | None, request: Message) -> Iterator[_Activity]:
        self._activity = _Activity(name, self._keeper.begin_task(request), run, request.get("timeout_s", 0))
        try:
            yield self._activity
        finally:
            self._activity = None

    def _quiet(self) -> bool:
        return bool(self.file.quiet_hours and self.file.quiet_hours.include(now()))

    def _step(self) -> bool:
        self._keeper.revive()
        with self._in_use:
            self._record()
            if self._keeper.closing.is_set() or self._held():
                return False
            quiet, runs = self._quiet(), self._store.runs
            if self._shared and self.file.recovery.resume_after_crash and not quiet:
                runs.requeue_after_crash(self.address, self.latch.last_cleared_stop())
            run_id = runs.claim_for_bench(self.owner, self.address, self._shared, scheduled_too=not quiet)
            if run_id is None:
                return False
            run = runs.get(run_id)
            self._unrecorded = run, self._run(run)
            self._record()
        return True

    def _recover(self) -> None:
        """An outage can strike between a run's claim and its start."""
        self._record()
        self._store.runs.end_abandoned(self.owner, bench=self.address)

    def _run(self, run: Run) -> Ending:
        if reason := self._held_for_safety():  # it has come up while the database was slow to answer
            status = Status.STOPPED if self.latch.is_set() else Status.INTERRUPTED
            return Ending(status=status, message=f"it was not started, because {reason}")
        # A manual run that this service did not begin has no operator, so it times out at once.
        request = {
            "do": run.kind,
            "run": run.id,
            "own_simulator": self._keeper.own_simulator,
            "timeout_s": self._manual_timeouts_s.pop(run.id, 0),
        }
        with self._doing(f"run {run.id}", run, request) as activity:
            try:
                return Ending(**result_of(activity.reply))
            except WorkerGoneError as error:
                status = activity.halted_as or (Status.STOPPED if self.latch.is_set() else Status.INTERRUPTED)
                return Ending(status=status, message=f"{self._replace_worker()}{error}")

    def _record(self) -> None:
        """With a full disk or no database this raises, and the queue comes back to it."""
        if self._unrecorded:
            run, ending = self._unrecorded
            ending.record(self._store, run.id, self.owner, self._training_owner)
            self._unrecorded = None
            self._on_run_end()
        while self._unrecorded_alarms:
            self._store.events.add_alarm(self.address, self._unrecorded_alarms[0])
            self._store.audit.add("labctl", "", "RF off", self._unrecorded_alarms.popleft())

    def _replace_worker(self) -> str:
        """Returns a warning, unless the new worker confirmed RF off."""
        with contextlib.suppress(BenchError):  # the readings then say that nothing is confirmed
            self._keeper.revive()
        problems = [emitter.problem for emitter in self._keeper.rf.now()[1].values() if emitter.problem]
        return f"{rf_warning(problems)}. " if problems else ""
