"""Keeps a bench worker alive, with its simulator if it has one, and gets RF off with its help or without.

Nothing here uses the database.
"""

import logging
import threading
import tomllib
from collections.abc import Callable
from concurrent.futures import Future, wait

from labctl.bench.bench_file import BenchFile
from labctl.bench.emergency import latch_of, remember
from labctl.bench.silencing import Problems, silence_bench
from labctl.bench.simulator import Simulator
from labctl.campaigns.rf_reports import KnownRf, RfReport
from labctl.campaigns.worker_link import WorkerLink, result_of
from labctl.domain.records import ManualState
from labctl.domain.states import Status
from labctl.home import Home
from labctl.processes import Message, in_background

_LOOK_S = 0.05
_FROZEN_AFTER_S = 12  # during a task the watchdog acts first
_WORKER_OBEYS_S = 0.3
_KILLED_AFTER_S = 1.5
_log = logging.getLogger("labctl")


class WorkerKeeper:
    def __init__(
        self, home: Home, file: BenchFile | None, identity: Message, on_unexpected_rf: Callable[[str], None]
    ) -> None:
        """With no `file` it starts a simulator. `identity` tells each worker whose runs it has."""
        self._home = home
        self._identity = identity
        self._on_unexpected_rf = on_unexpected_rf
        self.own_simulator = file is None
        if file:
            self.file = file
        self.latch = latch_of(home, file)
        self.rf = KnownRf()
        self.manual: ManualState | None = None  # what the latest task last had on, if that was a manual run
        self.progress: tuple[int, int] | None = None
        self.closing = threading.Event()
        self._replacing = threading.RLock()
        self._simulator: Simulator | None = None
        self._silent_s = 0.0
        self._start_processes()
        for duty in (self._keep, self._back_up_stops):
            threading.Thread(target=duty, daemon=True).start()

    def begin_task(self, request: Message) -> Future[Message]:
        with self._replacing:
            self.manual = self.progress = None
            reply = self._worker.ask(request | {"task": self.rf.begin_task()})
            if self._worker.gone.is_set():
                self.rf.lose_worker()
            return reply

    def command(self, run_id: int, command: Message) -> Future[Message]:
        return self._worker.ask({"run": run_id, "command": command})

    def switch_off(self, halt: Status | None = None, run_id: int | None = None) -> Problems | None:
        """Turns every emitter off, and with `halt` first ends that run, or with no run a check or a calibration.

        Returns None if some other task has the bench. A worker that is slow, frozen or gone is not waited for.
        """
        reply = self._worker.ask({"halt": halt, "run": run_id})
        if not _answered(reply):
            problems = self._silence_without_worker()
            if not problems or not reply.done() or reply.exception():
                return problems
        found: Problems | None = result_of(reply)
        return found

    def revive(self) -> None:
        """Replaces the worker if it has ended, or if its simulator has. Raises BenchError if that fails."""
        with self._replacing:
            simulator_ended = self._simulator and self._simulator.process.poll() is not None
            worker_ended = self._worker.gone.is_set() or self._worker.process.poll() is not None
            if (worker_ended or simulator_ended) and not self.closing.is_set():
                self._end_processes()
                self._start_processes()

    def close(self) -> None:
        self.closing.set()
        if not (self._worker.gone.is_set() or _answered(self._worker.ask({}))):
            self._silence_without_worker()
        with self._replacing:
            self._end_processes()

    def _silence_without_worker(self) -> Problems:
        """A worker that proves frozen is killed: it may hold an instrument's only session, or an unsent "RF on"."""
        worker, silenced = self._worker, in_background(lambda: silence_bench(self.file))
        if wait([worker.ask({})], _KILLED_AFTER_S).not_done:
            worker.process.kill()
            worker.process.wait()
            silenced = in_background(lambda: silence_bench(self.file))
        self.rf.doubt(problems := silenced.result())
        return problems

    def _keep(self) -> None:
        """Silence is counted in looks, so that a freeze of this process is not blamed on the worker."""
        last_failure = ""
        while not self.closing.wait(_LOOK_S):
            self._silent_s += _LOOK_S
            if self._silent_s > _FROZEN_AFTER_S:
                self._worker.process.kill()
            try:
                self.revive()
            except Exception as error:
                if str(error) != last_failure:
                    _log.error("the bench worker could not be started again: %s", error)
                last_failure = str(error)
                self.closing.wait(1)

    def _back_up_stops(self) -> None:
        """A stop from another process is a file, which a worker that is frozen or gone would not obey."""
        seen = self.latch.since()
        while not self.closing.wait(_LOOK_S):
            is_new = (latched_at := self.latch.since()) not in (None, seen)
            # The wait is short, since a command's own start has used some of the time, and no run can follow a stop.
            if is_new and not _answered(self._worker.ask({}), _LOOK_S):
                in_background(self._silence_without_worker)
            seen = latched_at

    def _hear(self, message: Message) -> None:
        self._silent_s = 0.0
        report = RfReport.model_validate(message["rf"])
        for emitter in report.unexpected:
            self._on_unexpected_rf(emitter)
        self.rf.hear(report)
        if "manual" in message:
            self.manual = ManualState.model_validate(message["manual"])
        if "progress" in message:
            self.progress = tuple(message["progress"])

    def _start_processes(self) -> None:
        """A worker turns RF off as it starts."""
        worker = WorkerLink(self._home, self._hear, self.rf.lose_worker)
        try:
            if self.own_simulator:
                self._simulator = Simulator()
                self.file = BenchFile.model_validate(tomllib.loads(self._simulator.read_bench_file()))
            bench = {"bench": self.file.model_dump(mode="json"), "latch": self.latch.as_message()}
            worker.start(self._identity | bench | {"task": self.rf.task_number, "unsafe": list(self.rf.unsafe)})
        except BaseException:
            worker.close()
            if self._simulator:
                self._simulator.close()
            raise
        self._worker = worker
        if not self.own_simulator:
            remember(self._home, self.file)
        if problems := [emitter.problem for emitter in self.rf.now()[1].values() if emitter.problem]:
            _log.warning("RF could not be confirmed off: %s", "; ".join(problems))

    def _end_processes(self) -> None:
        self._worker.close()
        self._worker.gone.wait()  # by when its last messages have been heard
        if self._simulator:
            self._simulator.close()


def _answered(reply: Future[Message], within_s: float = _WORKER_OBEYS_S) -> bool:
    return not (wait([reply], within_s).not_done or reply.exception())
