"""Child processes that talk JSON lines over pipes, and threads for work that may never return.

Either side of a pipe sees the other's death as an end of file.
"""

import contextlib
import gc
import json
import os
import runpy
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import IO, Any

Message = dict[str, Any]

_CLOSING_S = 60


def in_background[T](work: Callable[[], T]) -> Future[T]:
    """Starts `work` on a thread of its own, which waits for no pool and does not keep the process from ending."""
    future = Future[T]()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    future.set_running_or_notify_cancel()
    threading.Thread(target=run, daemon=True).start()
    return future


class _Channel:
    def __init__(self, incoming: IO[str], outgoing: IO[str]) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._sending = threading.Lock()

    def send(self, message: Message) -> None:
        """A message to a process that has gone is dropped; `receive` is where its end shows."""
        with self._sending, contextlib.suppress(OSError, ValueError):
            try:
                print(json.dumps(message), file=self._outgoing, flush=True)
            except OSError:
                self._outgoing.close()  # or the interpreter would try again as it exits, and complain

    def receive(self) -> Message | None:
        line = self._incoming.readline()
        return json.loads(line) if line.endswith("\n") else None


class Child(_Channel):
    """`python -m module`, in a session of its own, so that only its parent decides what Ctrl-C means for it."""

    def __init__(self, module: str, *arguments: str, own_console: bool = False) -> None:
        """On Windows, closing a console ends every process that shares it. `own_console` gives a hidden one."""
        flags = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
        if own_console:
            flags |= getattr(subprocess, "CREATE_NO_WINDOW", 0)
        # Idle BLAS threads spin, which takes cores from the other processes.
        # glibc's default of an arena per thread keeps hundreds of megabytes that have been freed.
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, module, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment,
            start_new_session=True,
            creationflags=flags,
        )
        assert self.process.stdout and self.process.stdin
        super().__init__(self.process.stdout, self.process.stdin)

    def close(self) -> None:
        """Tell the child to end, as the parent's death would, and wait for it. One that lingers is killed."""
        with self._sending, contextlib.suppress(OSError):
            self._outgoing.close()
        try:
            self.process.wait(_CLOSING_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


class Parent(_Channel):
    """The child's end. It takes over the standard streams, so a library's stray print cannot corrupt them."""

    def __init__(self) -> None:
        gc.freeze()  # the imports are over, and no later collection need walk what they made
        gc.enable()
        super().__init__(os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w"))
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)


if __name__ == "__main__":
    # Collecting during the imports frees nothing, and takes a quarter of a child's start. `Parent` turns it on again.
    gc.disable()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
