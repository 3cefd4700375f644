"""The bench worker: the process that owns the instruments, and that leaves RF off however a task ends."""

import contextlib
import functools
import queue
import signal
import sys
import threading
import time
from pathlib import Path

from sqlalchemy.exc import SQLAlchemyError

from labctl.bench import calibration
from labctl.bench.bench_file import BenchFile
from labctl.bench.emitters import StoppedError
from labctl.bench.latch import Latch
from labctl.bench.locks import hold_instruments
from labctl.bench.rack import SWEEP_ROLES, VNA_ROLES
from labctl.bench.rig import Rig
from labctl.bench.scpi_log import ScpiLog
from labctl.bench.silencing import Problems, rf_warning
from labctl.bench.watchdog import Watchdog
from labctl.campaigns.endings import Ending
from labctl.campaigns.rf_reports import RfReporter
from labctl.campaigns.tasks import Task, failure
from labctl.domain.errors import BenchError, ConflictError, LabctlError
from labctl.domain.states import Status
from labctl.home import Home
from labctl.processes import Message, Parent, in_background
from labctl.store.lab import RESTORED
from labctl.store.log_seals import seal_log
from labctl.store.store import Store

_ROLES = {"calibrate": calibration.ROLES, "rcs": VNA_ROLES, "check-vna": VNA_ROLES}
_IDLE_S = 0.5
_LATCH_POLL_S = 0.02
_BETWEEN_EXCHANGES_S = 45  # to score and store an image, with the database's longest wait for a lock


class _Worker:
    """Only the main thread uses the database. Whatever turns RF off or reads it has a thread of its own."""

    def __init__(self, parent: Parent, home: Home, bench: BenchFile, latch: Latch, start: Message) -> None:
        self._parent = parent
        self._home = home
        self._bench = bench
        self._latch = latch
        self._start = start
        self._watchdog = Watchdog(bench, latch)
        self._rf = RfReporter(parent, bench, self._in_maintenance, start["task"], set(start["unsafe"]))
        self._requests: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._lock = threading.RLock()  # over the next three
        self._task: Task | None = None
        self._early: list[Message] = []  # for a task that has been asked for and has not begun
        self._closing = False

    @functools.cached_property
    def _store(self) -> Store:
        """Opened by the first task, so that a worker can start, and watch the RF, during an outage."""
        return Store(self._home)

    def serve(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: threading.Thread(target=self._shut_down).start())
        threading.Thread(target=self._listen, daemon=True).start()
        threading.Thread(target=self._watch_latch, daemon=True).start()
        self._rf.start()
        while True:
            self._expect(0)
            if not self._rf.is_unsafe():
                self._watchdog.stand_down()
            with contextlib.suppress(queue.Empty):
                if (request := self._requests.get(timeout=_IDLE_S)) is None:
                    return
                self._execute(request)

    def _in_maintenance(self) -> bool:
        with contextlib.suppress(OSError, ValueError):
            return self._home.hold.read() not in (None, RESTORED) and not self._latch.is_set()
        return False

    def _listen(self) -> None:
        while message := self._parent.receive():
            if "do" in message:
                with self._lock:
                    self._early.clear()
                self._requests.put(message)
            elif "command" in message:
                self._deliver(message)
            elif "halt" in message:
                halted = self._deliver(message) if message["halt"] else None
                in_background(functools.partial(self._answer_off, message["id"], halted))
            else:  # it asks only whether this process is alive
                in_background(functools.partial(self._rf.send, message))
        self._shut_down()

    def _deliver(self, message: Message) -> Task | None:
        """Passes a command or a halt to its task, and returns that, unless it has yet to begin."""
        with self._lock:
            if (task := self._task) is None or task.run_id != message["run"]:
                self._early.append(message)
                return None
            if "command" in message:
                task.command(message)
            else:
                task.halt(Status(message["halt"]))
            return task

    def _answer_off(self, message_id: int, task: Task | None) -> None:
        problems = self._switch_off(task)
        self._rf.send({"id": message_id, "result": problems})

    def _switch_off(self, task: Task | None) -> Problems | None:
        """Returns None if another task has the bench."""
        if task:
            self._rf.take_back(task)
        return self._rf.monitor.switch_off()

    def _watch_latch(self) -> None:
        obeyed = self._latch.since()  # a worker switches RF off as it starts
        while True:
            time.sleep(_LATCH_POLL_S)
            latched_at, task = self._latch.since(), self._task
            if latched_at and (latched_at != obeyed or (task and not task.halted_as)):
                if task:
                    task.halt(Status.STOPPED)
                in_background(functools.partial(self._obey_stop, task))
            obeyed = latched_at

    def _obey_stop(self, task: Task | None) -> None:
        if self._switch_off(task) == {} and task:
            with self._lock:
                if task is self._task:
                    self._watchdog.stand_down()  # or it would kill this process for not obeying

    def _shut_down(self) -> None:
        with self._lock:
            self._closing, task = True, self._task
        self._requests.put(None)
        if task:
            task.halt(Status.INTERRUPTED)
            if task.rig.release().unconfirmed:
                self._switch_off(task)

    def _expect(self, seconds: float) -> None:
        self._watchdog.expect(seconds + _BETWEEN_EXCHANGES_S)

    def _begin(self, request: Message, closing: contextlib.ExitStack) -> Task:
        run_id = request.get("run")
        path = self._store.scpi_log(run_id) if run_id else self._store.log_folder / f"{request['do']}.log"
        log = closing.enter_context(contextlib.closing(ScpiLog(path, self._expect)))
        roles = _ROLES.get(request["do"], SWEEP_ROLES)
        task = Task(request, Rig(self._bench, roles, log, self._latch), self._rf.send)
        self._watchdog.arm(_BETWEEN_EXCHANGES_S)
        self._rf.monitor.pause()
        with self._lock:
            self._task, early, self._early = task, self._early, []
            if self._closing:
                task.halt(Status.INTERRUPTED)
            for message in early:
                self._deliver(message)
        return task

    def _end(self, task: Task) -> Problems:
        """Returns what kept RF from being confirmed off."""
        self._rf.take_back(task)
        problems = self._rf.close(task)
        with self._lock:
            self._task = None
        return problems

    def _execute(self, request: Message) -> None:
        task, problems = None, dict[str, str]()
        with contextlib.ExitStack() as closing:
            try:
                task = self._begin(request, closing)
                reply: Message = {"result": task.perform(self._store, self._start["address"])}
                status = Status.FINISHED
            except Exception as error:
                status, reply = _outcome_of(error, task.halted_as if task else None)
            finally:
                if task:
                    problems = self._end(task)
                self._rf.note_released(request["task"])
        if problems:
            reply = failure(BenchError(f"{rf_warning(problems.values())}. {reply.get('error', '')}"))
            # A paused run goes on holding the queue, since whoever paused it may have a hand on the cables.
            status = status if status == Status.PAUSED else Status.FAILED
        if run_id := request.get("run"):
            seal_log(self._store.scpi_log(run_id))
            reply = {"result": self._record(run_id, status, reply).model_dump()}
        self._rf.send({"id": request["id"]} | reply)

    def _record(self, run_id: int, status: Status, reply: Message) -> Ending:
        message = (reply.get("error") or reply["result"]).strip()
        ending = Ending(status=status, message=message, drifted=reply.get("kind") == "DriftError")
        # The parent records it too, and keeps trying. This is for when the parent has gone.
        with contextlib.suppress(OSError, SQLAlchemyError, LabctlError):
            ending.record(self._store, run_id, self._start["owner"], self._start["training_owner"])
        return ending


def _outcome_of(error: Exception, halted_as: Status | None) -> tuple[Status, Message]:
    if halted_as == Status.FINISHED:  # manual mode's "end"
        return halted_as, {"result": ""}
    if status := halted_as or (Status.STOPPED if isinstance(error, StoppedError) else None):
        return status, failure(ConflictError(f"{status} before its end"))
    return Status.FAILED, failure(error)


def main() -> None:
    parent = Parent()
    if not (start := parent.receive()):
        return
    bench, latch = BenchFile.model_validate(start["bench"]), Latch.from_message(start["latch"])
    try:
        with hold_instruments(bench.resources()), latch.watched():
            _Worker(parent, Home(Path(sys.argv[1])), bench, latch, start).serve()
    except LabctlError as error:
        parent.send({"error": str(error)})


if __name__ == "__main__":
    main()
