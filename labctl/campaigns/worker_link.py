"""A service's end of the pipe to its bench worker."""

import itertools
import threading
from concurrent.futures import Future
from typing import Any

from labctl.domain.errors import BenchError, ConflictError, InputError
from labctl.home import Home
from labctl.processes import Child, Message

_ERRORS = {kind.__name__: kind for kind in (InputError, ConflictError)}


class WorkerGoneError(BenchError):
    pass


class WorkerLink(Child):
    def __init__(self, home: Home) -> None:
        super().__init__("labctl.campaigns.worker", str(home.path))
        self.problems: list[str] = []  # why RF could not be confirmed off, when last tried
        self.unsafe = False  # and it may be on, since the worker had switched it on
        self.holding: str | None = None
        self.progress: tuple[int, int] | None = None
        self._ids, self._lock = itertools.count(), threading.Lock()
        self._waiting: dict[int, Future[Message]] = {}
        self._gone = False

    def start(self, message: Message) -> None:
        """Returns once the worker holds the instruments, and has tried to turn RF off."""
        self.send(message)
        reply = self.receive() or {"error": "the bench worker ended as it started"}
        if "error" in reply:
            raise BenchError(reply["error"])
        self.problems = reply["problems"]
        threading.Thread(target=self._listen, daemon=True).start()

    def ask(self, message: Message) -> Future[Message]:
        with self._lock:
            if self._gone:
                raise WorkerGoneError("the bench worker hung or was killed")
            number, reply = next(self._ids), Future[Message]()
            self._waiting[number] = reply
            self.send(message | {"id": number})
        return reply

    def abandon(self, error: Exception) -> None:
        """End every wait for a reply."""
        with self._lock:
            while self._waiting:
                self._waiting.popitem()[1].set_exception(error)

    def _listen(self) -> None:
        while message := self.receive():
            self.problems, self.unsafe = message.get("problems", self.problems), message.get("unsafe", self.unsafe)
            self.holding = message.get("holding", self.holding)
            self.progress = tuple(message["progress"]) if "progress" in message else None
            with self._lock:
                if reply := self._waiting.pop(message.get("id", -1), None):
                    reply.set_result(message)
        with self._lock:
            self._gone = True
        self.abandon(WorkerGoneError("the bench worker hung or was killed"))


def result_of(reply: Future[Message]) -> Any:
    """Wait for it, and raise the worker's error if it is one."""
    if "error" in (message := reply.result()):
        raise _ERRORS.get(message["kind"], BenchError)(message["error"])
    return message["result"]
