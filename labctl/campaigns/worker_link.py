"""A service's end of the pipe to one bench worker."""

import itertools
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from labctl.domain.errors import BenchError, ConflictError, InputError
from labctl.home import Home
from labctl.processes import Child, Message

_ERRORS = {kind.__name__: kind for kind in (InputError, ConflictError)}


class WorkerGoneError(BenchError):
    def __init__(self) -> None:
        super().__init__("the bench worker hung or was killed")


class WorkerLink(Child):
    def __init__(self, home: Home, on_message: Callable[[Message], None], on_gone: Callable[[], None]) -> None:
        super().__init__("labctl.campaigns.worker", str(home.path))
        self._on_message = on_message
        self._on_gone = on_gone
        self._ids = itertools.count()
        self._lock = threading.Lock()
        self._waiting: dict[int, Future[Message]] = {}
        self.gone = threading.Event()

    def start(self, message: Message) -> None:
        """Returns once the worker holds the instruments, and has tried to turn RF off."""
        self.send(message)
        reply = self.receive() or {"error": "the bench worker ended as it started"}
        if "error" in reply:
            raise BenchError(reply["error"])
        self._on_message(reply)
        threading.Thread(target=self._listen, daemon=True).start()

    def ask(self, message: Message) -> Future[Message]:
        """The reply. It raises WorkerGoneError if the worker ends first, or has ended."""
        reply = Future[Message]()
        with self._lock:
            if self.gone.is_set():
                reply.set_exception(WorkerGoneError())
                return reply
            self._waiting[number := next(self._ids)] = reply
        self.send(message | {"id": number})
        return reply

    def _listen(self) -> None:
        try:
            while message := self.receive():
                self._on_message(message)
                with self._lock:
                    if reply := self._waiting.pop(message.get("id", -1), None):
                        reply.set_result(message)
        finally:
            self._on_gone()
            with self._lock:
                self.gone.set()
                while self._waiting:
                    self._waiting.popitem()[1].set_exception(WorkerGoneError())


def result_of(reply: Future[Message]) -> Any:
    """Waits for it, and raises the worker's error if it is one."""
    if "error" in (message := reply.result()):
        raise _ERRORS.get(message["kind"], BenchError)(message["error"])
    return message["result"]
