"""A thread that takes jobs from a queue in the database, one at a time."""

import logging
import threading
from collections.abc import Callable

from labctl.processes import Child

_POLL_S = 1.0
_log = logging.getLogger("labctl")


class Dispatcher:
    def __init__(self, step: Callable[[], bool], recover: Callable[[], None] = lambda: None) -> None:
        """`step` does the next job, if there is one, and says whether there was.

        After it has failed, as in an outage, `recover` is tried until it succeeds. It ends any job left half done.
        """
        self._step = step
        self._recover = recover
        self._wake, self._closing = threading.Event(), False
        self._thread = threading.Thread(target=self._loop, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._wake.set()

    def close(self, child: Callable[[], Child | None]) -> None:
        """Take no more jobs, and end the process that has the present one, which `child` gives."""
        self._closing = True
        self.wake()
        while self._thread.is_alive():
            if present := child():
                present.close()
            self._thread.join(0.05)

    def _loop(self) -> None:
        failure: str | None = None
        while not self._closing:
            self._wake.clear()
            try:
                if failure is not None:
                    self._recover()
                had_job, failure = self._step(), None
                if had_job:
                    continue
            except Exception as error:  # such as a full disk: the queue must still be served once it is mended
                if str(error) != failure:
                    _log.error("the queue is held up: %s", error)
                failure = str(error)
            self._wake.wait(_POLL_S)
