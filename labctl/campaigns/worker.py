"""The bench worker: the process that owns the instruments, and that leaves RF off however a run ends."""

import logging
import queue
import signal
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy.exc import OperationalError

from labctl.bench.bench import Bench
from labctl.bench.bench_file import BenchFile
from labctl.bench.emitters import rf_warning, silence_bench
from labctl.bench.locks import hold_instruments
from labctl.bench.watchdog import Watchdog
from labctl.campaigns.runner import sweep
from labctl.domain.errors import LabctlError
from labctl.domain.states import Status
from labctl.home import Home
from labctl.processes import Parent
from labctl.store.store import Store

_RETRY_RF_OFF_S = 5
_UPLOAD_ALLOWANCE_S = 60
_SET_UP_ALLOWANCE_S = 1800  # to synthesise the largest echo and send it over the slowest link, with RF off
_log = logging.getLogger("labctl")


@dataclass
class _Task:
    run_id: int
    bench: Bench
    stopped_as: Status | None = None

    def stop(self, status: Status) -> None:
        self.stopped_as = self.stopped_as or status
        self.bench.emitters.stop()


class _Worker:
    def __init__(self, parent: Parent, store: Store, bench: BenchFile, owner: str, shared: bool) -> None:
        self._parent, self._store, self._bench, self._owner, self._shared = parent, store, bench, owner, shared
        self._watchdog = Watchdog(bench)
        self._tasks: queue.SimpleQueue[_Task | None] = queue.SimpleQueue()
        self._task: _Task | None = None
        self._unsafe = False  # RF that this worker switched on is not confirmed off

    def serve(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: threading.Thread(target=self._shut_down).start())
        threading.Thread(target=self._listen, daemon=True).start()
        problems = self._silence()
        self._parent.send({"problems": problems})
        while True:
            try:
                task = self._tasks.get(timeout=_RETRY_RF_OFF_S if problems else None)
            except queue.Empty:
                problems = self._silence()
                continue
            if task is None:
                return
            problems = self._execute(task)

    def _listen(self) -> None:
        """On its own thread, so that a stop does not wait for the capture in progress."""
        while message := self._parent.receive():
            if "run" in message:
                self._task = _Task(message["run"], Bench(self._bench))
                self._tasks.put(self._task)
            elif self._task and self._task.run_id == message["cancel"]:
                self._task.stop(Status.CANCELLED)
        self._shut_down()

    def _shut_down(self) -> None:
        self._tasks.put(None)
        if self._task:
            self._task.stop(Status.INTERRUPTED)

    def _patience_s(self, capture_s: float = 0.0) -> float:
        """Longer than any step can take when each instrument in turn times out and is asked why."""
        return capture_s + _UPLOAD_ALLOWANCE_S + 2 * sum(entry.timeout_s for _, entry in self._bench.instruments)

    def _silence(self) -> list[str]:
        problems = silence_bench(self._bench)
        self._tell_watchdog(self._unsafe and bool(problems))
        return problems

    def _tell_watchdog(self, unsafe: bool) -> None:
        self._unsafe = unsafe
        if unsafe:
            self._watchdog.expect_within(self._patience_s(_RETRY_RF_OFF_S))
        else:
            self._watchdog.stand_down()

    def _execute(self, task: _Task) -> list[str]:
        """Run to an end, and return what kept RF from being confirmed off."""
        bench, runs = task.bench, self._store.runs
        status, message, retrain = Status.FINISHED, "", False
        try:
            self._watchdog.expect_within(_SET_UP_ALLOWANCE_S)
            run = runs.detail(task.run_id)
            retrain = run.campaign["retrain"]
            sweep(self._store, bench, run, lambda: self._watchdog.expect_within(self._patience_s(bench.capture_s)))
        except Exception as error:
            stopped = task.stopped_as
            status, message = (stopped, f"{stopped} before its end") if stopped else (Status.FAILED, _explain(error))
        finally:
            problems = bench.close()
        if problems:
            status, message = Status.FAILED, f"{rf_warning(problems)}. {message}".strip()
        if problems or not self._unsafe:
            self._tell_watchdog(bool(problems))
        else:
            problems = self._silence()
        if status == Status.FINISHED:
            runs.finish(task.run_id, self._owner, retrain, None if self._shared else self._owner)
        else:
            runs.end(task.run_id, self._owner, status, message)
        self._parent.send({"problems": problems})
        return problems


def _explain(error: Exception) -> str:
    if isinstance(error, LabctlError):
        return str(error)
    if isinstance(error, OSError | OperationalError):
        return f"results could not be stored: {getattr(error, 'orig', error)}"
    _log.error("a run failed unexpectedly", exc_info=error)
    return f"internal error: {error!r}"


def main() -> None:
    parent = Parent()
    if not (start := parent.receive()):
        return
    bench = BenchFile.model_validate(start["bench"])
    try:
        with hold_instruments(bench):
            _Worker(parent, Store(Home(Path(sys.argv[1]))), bench, start["owner"], start["shared"]).serve()
    except LabctlError as error:
        parent.send({"error": str(error)})


if __name__ == "__main__":
    main()
