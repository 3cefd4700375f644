"""A service's hold on its bench: the worker process, the simulator if it has one, and the queue of runs."""

import contextlib
import logging
import threading
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

from sqlalchemy.exc import OperationalError

from labctl.bench.bench_file import BenchFile
from labctl.bench.emergency import latch_of, remember
from labctl.bench.emitters import rf_warning
from labctl.bench.simulator import Simulator
from labctl.campaigns.dispatcher import Dispatcher
from labctl.campaigns.endings import Ending
from labctl.campaigns.worker_link import WorkerGoneError, WorkerLink, result_of
from labctl.domain.errors import BenchError, ConflictError
from labctl.domain.records import BenchState
from labctl.domain.requests import BenchClaim
from labctl.domain.states import Status
from labctl.processes import Child, Message
from labctl.store.lab import RESTORED
from labctl.store.store import Store
from labctl.store.tables import now

_FREE_WITHIN_S = 1
_log = logging.getLogger("labctl")


class BenchHost:
    def __init__(
        self, store: Store, choice: Literal["sim"] | Path, owner: str, shared: bool, on_run_end: Callable[[], None]
    ) -> None:
        """`shared` makes it take every run that is queued for this bench, not only its owner's."""
        self._store, self.owner, self._shared, self._on_run_end = store, owner, shared, on_run_end
        self._training_owner = None if shared else owner
        self._dispatcher = Dispatcher(self._step)
        self._in_use, self._sending = threading.Lock(), threading.Lock()
        self._activity: str | None = None
        self._running: int | None = None
        self._unrecorded: tuple[int, Ending] | None = None
        self._simulator: Simulator | None = None
        self._own_simulator = choice == "sim"
        self._manual_timeouts_s: dict[int, float] = {}
        if isinstance(choice, Path):
            self.file = BenchFile.read(choice)
        self.address = store.lab.bench_name("sim" if self._own_simulator else self.file.address, claim=True)
        self._worker = WorkerLink(store.home)
        try:
            self._start_processes()
        except BaseException:
            self.close()
            raise
        self._dispatcher.start()

    def check_claim(self, claim: BenchClaim) -> None:
        if claim.bench == "sim" and not self._own_simulator:
            raise ConflictError("the daemon holds a bench from a file, not its own simulator; use another LABCTL_HOME")
        if isinstance(claim.bench, dict) and BenchFile.parse(claim.bench, "bench file") != self.file:
            raise ConflictError(
                "the daemon holds another bench, or this file has changed since; restart it with this one"
            )

    @property
    def problems(self) -> list[str]:
        """Why RF could not be confirmed off, when last tried."""
        return self._worker.problems

    def state(self) -> BenchState:
        return BenchState(
            name=self.address,
            rf="live" if self._activity else "unconfirmed" if self.problems else "off",
            hold=self._store.home.hold.read(),
            alarm=self._store.home.alarm.read(),
            holding=self._worker.holding if self._activity else None,
            quiet=self._quiet(),
            own_simulator=self._own_simulator,
            resources={role: entry.resource for role, entry in self.file.instruments.by_role.items()},
            problems=self.problems,
            stopped_at=self.latch.since(),
            held=self.held(),
            activity=self._activity,
            progress=self._worker.progress,
        )

    def held(self) -> str | None:
        """Why no queued run may start. Whoever paused a run may have a hand on the cables."""
        if self.latch.is_set():
            return "an emergency stop is latched; `labctl rearm` clears it"
        if self._worker.unsafe:
            return "RF is not confirmed off"
        if alarm := self._store.home.alarm.read():
            return f"{alarm}; resume that run, or give `labctl bench release --alarm`"
        # A command takes no run but its own, so a stale queue is nothing to it.
        if (hold := self._store.home.hold.read()) and (self._shared or hold != RESTORED):
            return f"{hold}; `labctl bench release` ends that"
        try:
            paused = self._shared and self._store.runs.first_with(self.address, Status.PAUSED)
        except OperationalError:  # the state of RF must still be shown
            return "the database is not available"
        return f"run {paused} is paused; resume or cancel it" if paused else None

    def start_manual(self, add: Callable[[], int], timeout_s: float) -> int:
        """`add` queues the run. It never waits there, since its RF would come on after the operator had left."""
        with self._exclusive():
            waiting = self._shared and self._store.runs.first_with(
                self.address, Status.QUEUED, scheduled_too=not self._quiet()
            )
            if reason := self.held() or (waiting and f"run {waiting} is queued"):
                raise ConflictError(f"the bench is not free: {reason}")
            self._manual_timeouts_s[run_id := add()] = timeout_s
        self.wake()
        return run_id

    def wake(self) -> None:
        self._dispatcher.wake()

    def halt(self, run_id: int | None, status: Status) -> None:
        """End this run, or with None a check or a calibration. Straight to the worker, not through the database."""
        if self._activity and self._running == run_id:
            self._worker.send({"run": run_id, "halt": status})

    def halt_if_given_up(self) -> None:
        """While the database was out of reach, another daemon may have taken this one for dead, and ended its run."""
        if (run_id := self._running) and self._store.runs.get(run_id).status != Status.RUNNING:
            self.halt(run_id, Status.INTERRUPTED)

    def perform(self, activity: str, request: Message) -> Any:
        """Have the worker do something other than a run, now or not at all."""
        if request["do"] != "silence":
            self.latch.check_clear()
        with self._exclusive():
            self._revive()
            with self._doing(activity, None, request) as reply:
                return reply()

    def command(self, run_id: int, command: Message) -> Any:
        """For manual mode. Returns None if that run is not on the bench."""
        with self._sending:
            reply = self._worker.ask({"run": run_id, "command": command}) if self._running == run_id else None
        return reply and result_of(reply)

    def close(self) -> None:
        self._dispatcher.close(lambda: self._worker)
        self._end_processes()

    @contextlib.contextmanager
    def _exclusive(self) -> Iterator[None]:
        if not self._in_use.acquire(timeout=_FREE_WITHIN_S):
            raise ConflictError(f"the bench is busy with {self._activity or 'starting its worker'}")
        try:
            yield
        finally:
            self._in_use.release()

    @contextlib.contextmanager
    def _doing(self, activity: str, run_id: int | None, request: Message) -> Iterator[Callable[[], Any]]:
        with self._sending:
            reply = self._worker.ask(request)
            self._activity, self._running = activity, run_id
        try:
            yield lambda: result_of(reply)
        finally:
            with self._sending:
                self._activity = self._running = None
                self._worker.abandon(ConflictError(f"{activity} has ended"))

    def _quiet(self) -> bool:
        return bool(self.file.quiet_hours and self.file.quiet_hours.include(now()))

    def _children(self) -> list[Child]:
        return [child for child in (self._worker, self._simulator) if child]

    def _end_processes(self) -> None:
        for child in self._children():
            child.close()

    def _start_processes(self) -> None:
        """A worker turns RF off as it starts."""
        if self._own_simulator:
            self._simulator = Simulator()
            self.file = BenchFile.model_validate(tomllib.loads(self._simulator.read_bench_file()))
        self.latch = latch_of(self._store.home, None if self._own_simulator else self.file)
        start = {"owner": self.owner, "training_owner": self._training_owner, "address": self.address}
        self._worker.start(start | {"bench": self.file.model_dump(mode="json"), "latch": [*map(str, self.latch.paths)]})
        if not self._own_simulator:
            remember(self._store.home, self.file)
        if self._worker.problems:
            _log.warning("RF could not be confirmed off: %s", "; ".join(self._worker.problems))

    def _revive(self) -> None:
        if any(child.process.poll() is not None for child in self._children()):
            self._end_processes()
            self._worker = WorkerLink(self._store.home)
            self._start_processes()

    def _step(self) -> bool:
        with self._in_use:
            self._revive()
            self._record()
            if self.held():
                return False
            quiet, runs = self._quiet(), self._store.runs
            if self._shared and self.file.recovery.resume_after_crash and not quiet:
                runs.requeue_after_crash(self.address, self.latch.last_cleared_stop())
            if (
                run_id := runs.claim_for_bench(self.owner, self.address, self._shared, scheduled_too=not quiet)
            ) is None:
                return False
            self._unrecorded = run_id, self._run(run_id)
            self._record()
        return True

    def _run(self, run_id: int) -> Ending:
        # A manual run that this service did not begin has no operator, so it times out at once.
        request = {
            "do": self._store.runs.get(run_id).kind,
            "run": run_id,
            "own_simulator": self._own_simulator,
            "timeout_s": self._manual_timeouts_s.pop(run_id, 0),
        }
        try:
            with self._doing(f"run {run_id}", run_id, request) as reply:
                return Ending(**reply())
        except WorkerGoneError as error:
            status = Status.STOPPED if self.latch.is_set() else Status.INTERRUPTED
            return Ending(status=status, message=f"{self._replace_worker()}{error}")

    def _record(self) -> None:
        """With a full disk this raises, and the queue comes back to it."""
        if self._unrecorded:
            run_id, ending = self._unrecorded
            ending.record(self._store, run_id, self.owner, self._training_owner)
            self._unrecorded = None
            self._on_run_end()

    def _replace_worker(self) -> str:
        """Returns a warning, unless the new worker confirmed RF off."""
        self._worker.close()
        try:
            self._revive()
        except BenchError as error:
            self._worker.problems = [str(error)]
        return f"{rf_warning(self._worker.problems)}. " if self._worker.problems else ""
