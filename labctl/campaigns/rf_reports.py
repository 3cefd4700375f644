"""How the bench worker's readings of the RF reach its service: the report, and each end of the pipe."""

import threading
import time
from collections.abc import Callable, Collection

from labctl.bench.rack import Rack
from labctl.bench.rf_monitor import RfMonitor
from labctl.bench.silencing import Problems
from labctl.domain.records import Record
from labctl.domain.rf_state import EmitterState, Reading, Rf, worst_of
from labctl.processes import Message, Parent
lazy from labctl.campaigns.tasks import Task

_REPEAT_S = 1.0  # so that the service can tell a quiet worker from a frozen one


class RfReport(Record):
    released_task: int  # the number of the last task that can no longer switch RF on
    readings: dict[str, Reading]
    unsafe: set[str]  # the roles that a task used, and that have not confirmed RF off since
    unexpected: list[str]  # the emitters that have been found on since the last report


class RfReporter:
    """The worker's end. Every message that it sends carries a report."""

    def __init__(
        self, parent: Parent, rack: Rack, may_be_on: Callable[[], bool], released_task: int, unsafe: set[str]
    ) -> None:
        self._parent = parent
        self._news = threading.Event()
        self.monitor = RfMonitor(rack, may_be_on, self._news.set, self._note_unexpected)
        self._sending = threading.Lock()  # keeps the reports in order
        self._lock = threading.RLock()  # over the next three
        self._released_task = released_task
        self._unsafe = unsafe
        self._unexpected: list[str] = []

    def start(self) -> None:
        """The first report is sent once RF off has been tried at every emitter."""
        self.monitor.start()
        threading.Thread(target=self._report_news, daemon=True).start()

    def send(self, message: Message) -> None:
        with self._sending:
            self._parent.send(message | {"rf": self._report().model_dump(mode="json")})

    def take_back(self, task: Task) -> None:
        """Ends the task's hold on the instruments, and resumes the polling. A second call changes nothing."""
        release = task.rig.release()
        with self._lock:
            if self._released_task < task.request["task"]:
                self._unsafe |= release.unconfirmed
                self.monitor.resume(release.at, release.confirmed_off, release.unconfirmed)
                self.note_released(task.request["task"])

    def close(self, task: Task) -> Problems:
        """Closes its rig, with a last try at RF off. Returns the problems that the polling has not mended meanwhile."""
        tried_at, problems = time.monotonic(), task.rig.close()
        self.monitor.resume(tried_at, task.rig.release().unconfirmed - problems.keys(), ())
        with self._lock:
            self.is_unsafe()
            return {role: problem for role, problem in problems.items() if role in self._unsafe}

    def note_released(self, task_number: int) -> None:
        with self._lock:
            self._released_task = task_number
        self._news.set()

    def is_unsafe(self) -> bool:
        """Whether RF that labctl may have switched on has yet to be confirmed off."""
        with self._lock:
            self._unsafe -= {role for role, reading in self.monitor.readings().items() if reading.rf == Rf.OFF}
            return bool(self._unsafe)

    def _note_unexpected(self, emitter: str) -> None:
        with self._lock:
            self._unexpected.append(emitter)

    def _report(self) -> RfReport:
        with self._lock:
            unexpected, self._unexpected = self._unexpected, []
            unsafe = set(self._unsafe) if self.is_unsafe() else set()
            return RfReport(
                released_task=self._released_task,
                readings=self.monitor.readings(),
                unsafe=unsafe,
                unexpected=unexpected,
            )

    def _report_news(self) -> None:
        """On a thread of its own, since a frozen service lets the pipe fill, and that must not stop the polling."""
        while True:
            self._news.clear()
            self.send({})
            self._news.wait(_REPEAT_S)


class KnownRf:
    """The service's end. It outlasts any one worker, and answers from memory."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._readings: dict[str, Reading] = {}
        self._live = False
        self.task_number = 0
        self.unsafe: Collection[str] = ()

    def begin_task(self) -> int:
        """From now until the worker says that this task has let go, RF may be on. Returns the task's number."""
        with self._lock:
            self._live = True
            self.task_number += 1
            return self.task_number

    def hear(self, report: RfReport) -> None:
        with self._lock:
            if report.released_task == self.task_number:
                self._live, self._readings, self.unsafe = False, report.readings, report.unsafe

    def doubt(self, problems: Problems) -> None:
        """Takes in a try at RF off that failed without the worker's knowledge."""
        with self._lock:
            failed = {role: Reading(rf=Rf.UNCONFIRMED, problem=problem) for role, problem in problems.items()}
            self._readings = self._readings | failed

    def lose_worker(self) -> None:
        """If it died during a task, nothing that was read before that task holds."""
        with self._lock:
            if self._live:
                self._live, self.unsafe = False, set(self._readings)
                self._readings = {
                    role: Reading(rf=Rf.UNCONFIRMED, problem=f"the {role} has not been read since the worker ended")
                    for role in self._readings
                }

    def now(self) -> tuple[Rf, dict[str, EmitterState]]:
        """The bench's state, and each emitter's."""
        with self._lock:
            live, readings = self._live, self._readings
        emitters = {role: (Reading(rf=Rf.LIVE) if live else reading).now(role) for role, reading in readings.items()}
        return worst_of(emitters.values()), emitters
