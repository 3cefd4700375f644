"""A separate process that turns RF off when the bench worker dies, hangs or ignores an emergency stop."""

import contextlib
import math
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable

from labctl.bench.latch import Latch
from labctl.bench.locks import hold_instruments
from labctl.bench.rack import Rack
from labctl.bench.silencing import rf_warning, silence_bench
from labctl.domain.errors import BenchError, ConflictError
from labctl.processes import Child, Message, Parent

_BEAT_S, _POLL_S = 0.5, 0.1
_SILENCE_S = 10  # with no beat, the worker is taken to have hung
_STOP_GRACE_S = 1.5  # for the worker to obey the latch by itself
_RETRY_FOR_S = 20


class Watchdog:
    """The worker's end. It beats for as long as the thread that made it keeps the times that it announces."""

    def __init__(self, rack: Rack, latch: Latch, silence_s: float = _SILENCE_S) -> None:
        self._start_message = {
            "rack": rack.model_dump(mode="json"),
            "latch": latch.as_message(),
            "worker": os.getpid(),
            "silence_s": silence_s,
        }
        self._thread, self._lock = threading.get_ident(), threading.Lock()
        self._armed, self._deadline, self._beat_s = False, 0.0, min(_BEAT_S, silence_s / 4)
        self._start()
        threading.Thread(target=self._beat, daemon=True).start()

    def arm(self, seconds: float) -> None:
        """RF may be on from now."""
        self.expect(seconds)
        with self._lock:
            self._armed = True
            if not self._send_beat():
                raise BenchError("the watchdog process does not start, so RF stays off")

    def expect(self, seconds: float) -> None:
        """What starts now may take this long."""
        if threading.get_ident() == self._thread:
            self._deadline = time.monotonic() + seconds

    def stand_down(self) -> None:
        """RF is confirmed off."""
        with self._lock:
            if self._armed:
                self._armed = False
                self._child.send({"armed": False})

    def _start(self) -> None:
        self._child, self._ready = Child(__name__, own_console=True), False
        self._child.send(self._start_message)

    def _send_beat(self) -> bool:
        if self._child.process.poll() is not None:
            self._start()
        self._ready = self._ready or self._child.receive() is not None
        self._child.send({"armed": True})
        return self._ready

    def _beat(self) -> None:
        while True:
            time.sleep(self._beat_s)
            with self._lock:
                if self._armed and time.monotonic() < self._deadline:
                    self._send_beat()


def _watch(parent: Parent, worker: int, is_latched: Callable[[], bool], silence_s: float) -> bool:
    """Wait for the worker's end, and say whether RF may be on. Nothing here prints, since that can block or fail."""
    messages: queue.SimpleQueue[Message | None] = queue.SimpleQueue()

    def listen() -> None:
        for message in iter(parent.receive, None):
            messages.put(message)
        messages.put(None)

    threading.Thread(target=listen, daemon=True).start()
    armed, hung_at, disobedient_at = False, math.inf, math.inf
    while not (armed and time.monotonic() > min(hung_at, disobedient_at)):
        with contextlib.suppress(queue.Empty):
            if (message := messages.get(timeout=_POLL_S if armed else None)) is None:
                return armed
            armed, hung_at = message["armed"], time.monotonic() + silence_s
        stopped = armed and is_latched()
        disobedient_at = min(disobedient_at, time.monotonic() + _STOP_GRACE_S) if stopped else math.inf
    with contextlib.suppress(OSError):
        os.kill(worker, getattr(signal, "SIGKILL", signal.SIGTERM))
    return True


def _make_safe(rack: Rack) -> None:
    problems, deadline = silence_bench(rack), time.monotonic() + _RETRY_FOR_S
    # A new owner turns RF off itself as it starts, and must not be disturbed after that.
    with contextlib.suppress(ConflictError):
        while problems and time.monotonic() < deadline:
            time.sleep(0.5)
            with hold_instruments(rack.resources()):
                problems = silence_bench(rack)
        if problems:
            print(f"labctl: {rf_warning(problems.values())}", file=sys.stderr)


def main() -> None:
    # A service manager signals every process at once, and this one has to be the last to go.
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    parent = Parent()
    if start := parent.receive():
        rack = Rack.model_validate(start["rack"])
        parent.send({"ready": True})
        # A new latch for each look: one that remembered a stop would miss its clearing, which comes while disarmed.
        if _watch(parent, start["worker"], lambda: Latch.from_message(start["latch"]).is_set(), start["silence_s"]):
            _make_safe(rack)


if __name__ == "__main__":
    main()
