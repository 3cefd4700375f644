"""A separate process that turns RF off when the bench worker dies or hangs with RF on."""

import contextlib
import os
import queue
import signal
import sys
import threading
import time

from labctl.bench.bench_file import BenchFile
from labctl.bench.emitters import rf_warning, silence_bench
from labctl.bench.locks import hold_instruments
from labctl.domain.errors import BenchError, ConflictError
from labctl.processes import Child, Message, Parent

_RETRY_FOR_S = 20


class Watchdog:
    """The worker's end."""

    def __init__(self, bench: BenchFile) -> None:
        self._bench = bench
        self._start()

    def _start(self) -> None:
        self._child, self._ready = Child(__name__), False
        self._child.send({"bench": self._bench.model_dump(), "worker": os.getpid()})

    def expect_within(self, seconds: float) -> None:
        """RF may be on from now. If nothing more is heard in this time, the worker is taken to have hung."""
        if self._child.process.poll() is not None:
            self._start()
        self._ready = self._ready or self._child.receive() is not None
        if not self._ready:
            raise BenchError("the watchdog process does not start, so RF stays off")
        self._child.send({"within_s": seconds})

    def stand_down(self) -> None:
        """RF is confirmed off."""
        self._child.send({"within_s": None})


def _watch(parent: Parent, worker: int) -> bool:
    """Wait for the worker's end, and say whether RF may be on. Nothing here prints, since that can block or fail."""
    messages: queue.SimpleQueue[Message | None] = queue.SimpleQueue()

    def listen() -> None:
        for message in iter(parent.receive, None):
            messages.put(message)
        messages.put(None)

    threading.Thread(target=listen, daemon=True).start()
    within_s = None
    try:
        while message := messages.get(timeout=within_s):
            within_s = message["within_s"]
    except queue.Empty:
        with contextlib.suppress(OSError):
            os.kill(worker, getattr(signal, "SIGKILL", signal.SIGTERM))
    return within_s is not None


def _make_safe(bench: BenchFile) -> None:
    problems, deadline = silence_bench(bench), time.monotonic() + _RETRY_FOR_S
    # A new owner turns RF off itself as it starts, and must not be disturbed after that.
    with contextlib.suppress(ConflictError):
        while problems and time.monotonic() < deadline:
            time.sleep(1)
            with hold_instruments(bench):
                problems = silence_bench(bench)
        if problems:
            print(f"labctl: {rf_warning(problems)}", file=sys.stderr)


def main() -> None:
    # A service manager signals every process at once, and this one has to be the last to go.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    parent = Parent()
    if start := parent.receive():
        bench = BenchFile.model_validate(start["bench"])
        parent.send({"ready": True})
        if _watch(parent, start["worker"]):
            _make_safe(bench)


if __name__ == "__main__":
    main()
