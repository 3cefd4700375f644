"""The bench worker: the process that owns the instruments, and that leaves RF off however a task ends."""

import contextlib
import queue
import signal
import sys
import threading
import time
from pathlib import Path

from sqlalchemy.exc import OperationalError

from labctl.bench import calibration
from labctl.bench.bench_file import BenchFile
from labctl.bench.emitters import StoppedError, rf_warning, silence_bench
from labctl.bench.latch import Latch
from labctl.bench.locks import hold_instruments
from labctl.bench.rack import SWEEP_ROLES, VNA_ROLES
from labctl.bench.rig import Rig
from labctl.bench.scpi_log import ScpiLog
from labctl.bench.watchdog import Watchdog
from labctl.campaigns.endings import Ending
from labctl.campaigns.tasks import Task, failure
from labctl.domain.errors import BenchError, ConflictError, LabctlError
from labctl.domain.states import Status
from labctl.home import Home
from labctl.processes import Message, Parent
from labctl.store.store import Store

_ROLES = {"calibrate": calibration.ROLES, "rcs": VNA_ROLES, "check-vna": VNA_ROLES}
_RETRY_RF_OFF_S = 5
_LATCH_POLL_S = 0.02
_BETWEEN_EXCHANGES_S = 45  # to score and store an image, with the database's longest wait for a lock


class _Worker:
    def __init__(self, parent: Parent, store: Store, bench: BenchFile, latch: Latch, start: Message) -> None:
        self._parent, self._store, self._bench, self._address = parent, store, bench, start["address"]
        self._owner, self._training_owner = start["owner"], start["training_owner"]
        self._latch = latch
        self._watchdog = Watchdog(bench, self._latch)
        self._requests: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._lock = threading.RLock()  # over the next three
        self._task: Task | None = None
        self._early: list[Message] = []  # for a task that has been asked for and has not begun
        self._closing = False
        self._unsafe = False  # RF that this worker switched on is not confirmed off

    def serve(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: threading.Thread(target=self._shut_down).start())
        threading.Thread(target=self._listen, daemon=True).start()
        threading.Thread(target=self._watch_latch, daemon=True).start()
        problems = self._silence()
        while True:
            try:
                request = self._requests.get(timeout=_RETRY_RF_OFF_S if problems else None)
            except queue.Empty:
                problems = self._silence()
                continue
            if request is None:
                return
            if request["do"] == "silence":
                self._parent.send({"id": request["id"], "result": (problems := self._silence())})
            else:
                problems = self._execute(request)

    def _listen(self) -> None:
        """On its own thread, so that a halt does not wait for the capture in progress."""
        while message := self._parent.receive():
            if "do" in message:
                with self._lock:
                    self._early.clear()
                self._requests.put(message)
            else:
                self._deliver(message)
        self._shut_down()

    def _deliver(self, message: Message) -> None:
        with self._lock:
            if (task := self._task) is None or task.run_id != message["run"]:
                self._early.append(message)
            elif "command" in message:
                task.command(message)
            elif not task.halted_as:
                task.halted_as = Status(message["halt"])
                threading.Thread(target=self._halt, args=(task, task.halted_as)).start()

    def _watch_latch(self) -> None:
        while True:
            time.sleep(_LATCH_POLL_S)
            if (task := self._task) and not task.halted_as and self._latch.is_set():
                self._halt(task, Status.STOPPED)

    def _halt(self, task: Task, status: Status) -> None:
        if not task.halt(status) and status == Status.STOPPED:
            with self._lock:
                if task is self._task and not self._unsafe:
                    self._watchdog.stand_down()

    def _shut_down(self) -> None:
        with self._lock:
            self._closing, task = True, self._task
        self._requests.put(None)
        if task:
            task.halt(Status.INTERRUPTED)

    def _expect(self, seconds: float) -> None:
        self._watchdog.expect(seconds + _BETWEEN_EXCHANGES_S)

    def _silence(self) -> list[str]:
        self._expect(_BETWEEN_EXCHANGES_S)
        problems = silence_bench(self._bench)
        self._settle(problems, self._unsafe and bool(problems))
        return problems

    def _settle(self, problems: list[str], unsafe: bool) -> None:
        self._unsafe = unsafe
        if not unsafe:
            self._watchdog.stand_down()
        self._parent.send({"problems": problems, "unsafe": unsafe, "holding": None})

    def _begin(self, request: Message, log: ScpiLog) -> Task:
        roles = _ROLES.get(request["do"], SWEEP_ROLES)
        task = Task(request, Rig(self._bench, roles, log, self._latch), self._parent.send)
        self._watchdog.arm(_BETWEEN_EXCHANGES_S)
        with self._lock:
            self._task, early, self._early = task, self._early, []
            if self._closing:
                task.halt(Status.INTERRUPTED)
            for message in early:
                self._deliver(message)
        return task

    def _execute(self, request: Message) -> list[str]:
        """Do the task, and return what kept RF from being confirmed off."""
        task, problems, reply, run_id = None, list[str](), Message(), request.get("run")
        path = self._store.scpi_log(run_id) if run_id else self._store.scpi_log(0).with_name(f"{request['do']}.log")
        with contextlib.closing(ScpiLog(path, self._expect)) as log:
            try:
                task = self._begin(request, log)
                reply, status = {"result": task.perform(self._store, self._address)}, Status.FINISHED
            except Exception as error:
                halted = (task and task.halted_as) or (Status.STOPPED if isinstance(error, StoppedError) else None)
                status = halted or Status.FAILED
                reply = failure(ConflictError(f"{status} before its end") if halted else error)
            finally:
                problems = task.rig.close() if task else []
                with self._lock:
                    self._task = None
        if self._unsafe and not problems:
            problems = self._silence()
        else:
            self._settle(problems, bool(problems))
        if problems:
            status, reply = Status.FAILED, failure(BenchError(f"{rf_warning(problems)}. {reply.get('error', '')}"))
        if run_id:
            message, drifted = (reply.get("error") or reply["result"]).strip(), reply.get("kind") == "DriftError"
            ending = Ending(status=status, message=message, drifted=drifted)
            reply = {"result": ending.model_dump()}
            # The parent records it too, and keeps trying. This is for when the parent has gone.
            with contextlib.suppress(OSError, OperationalError):
                ending.record(self._store, run_id, self._owner, self._training_owner)
        self._parent.send({"id": request["id"]} | reply)
        return problems


def main() -> None:
    parent = Parent()
    if not (start := parent.receive()):
        return
    bench, latch = BenchFile.model_validate(start["bench"]), Latch(tuple(map(Path, start["latch"])))
    try:
        with hold_instruments(bench.resources()), latch.watched():
            _Worker(parent, Store(Home(Path(sys.argv[1]))), bench, latch, start).serve()
    except LabctlError as error:
        parent.send({"error": str(error)})


if __name__ == "__main__":
    main()
