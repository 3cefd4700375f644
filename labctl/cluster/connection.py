"""A connection to a Dask scheduler, none of whose waits can hang."""

import asyncio
import itertools
import math
import pickle
import threading
import time
import uuid
from collections.abc import Callable, Coroutine, Iterable, Iterator
from concurrent import futures
from typing import Any

import dask.config
from distributed import Client, KilledWorker

from labctl.cluster import SETTING, ClusterError, worker
from labctl.cluster.window import in_order

_CONNECTING_S = 5
_SILENCE_S = 15  # from the scheduler
_FIRST_WORKER_S = 5
_NEXT_WORKER_S = 20  # time for a nanny to replace the last one
_CLOSING_S = 1
_POLL_S, _COUNT_EVERY_S = 0.05, 1
_ADVICE = f"or unset {SETTING} to work on this computer"


class _Call:
    """Is made as it is unpickled. So the scheduler sees only bytes, and a worker without labctl fails only its task."""

    def __init__(self, function: Callable[..., object], *arguments: object) -> None:
        self._call = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self._call


class Connection:
    def __init__(self, address: str, while_waiting: Callable[[], None]) -> None:
        self._address, self._while_waiting = address, while_waiting
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"})  # a mesh is large, and is meant
        self._jobs: dict[Callable[[Any], Any], tuple[str, bytes]] = {}
        self._versions, self._numbers = worker.versions(), itertools.count()
        self._client: Any = None
        self._threads, self._answered_at, self._staffed_until = 0, time.monotonic(), math.inf
        # Dask's own timeouts miss a peer that connects and says nothing, so no call of its may block the caller.
        self._loop, self._closed = asyncio.new_event_loop(), asyncio.Event()
        threading.Thread(target=self._serve, daemon=True).start()

    def open(self) -> None:
        """Returns once there is a worker."""
        connecting, deadline = self._start(self._connect()), time.monotonic() + _CONNECTING_S
        while not futures.wait([connecting], _POLL_S).done and time.monotonic() < deadline:
            self._while_waiting()
        try:
            connecting.result(0)
        except Exception as error:
            raise ClusterError(
                f"no Dask scheduler answers at {self._address} ({str(error) or f'within {_CONNECTING_S:g} s'}); "
                f"start it, correct the address, {_ADVICE}"
            ) from None
        self._answered_at = time.monotonic()
        self._staffed_until, self._counting = self._answered_at + _FIRST_WORKER_S, self._start(self._count_threads())
        while not self._threads:
            self._check()
            time.sleep(_POLL_S)

    def map[T, R](self, work: Callable[[T], R], items: Iterable[T], /) -> Iterator[R]:
        """A worker keeps `work` until this connection closes. Dask gives a lost worker's items to another."""
        if work not in self._jobs:
            self._jobs[work] = f"labctl-{uuid.uuid4().hex}", pickle.dumps(work, pickle.HIGHEST_PROTOCOL)
        job = self._jobs[work]

        def start(item: T) -> futures.Future[bytes]:
            return self._start(self._perform(*job, pickle.dumps(item, pickle.HIGHEST_PROTOCOL)))

        for future in in_order(start, items, lambda: self._threads):
            yield pickle.loads(self._result(future))

    def close(self) -> None:
        """The scheduler forgets what has not begun. A worker that does not answer drops its jobs once they are idle."""
        if self._jobs:
            futures.wait([self._start(self._release())], _CLOSING_S)
        if self._client:
            futures.wait([self._start(self._disconnect())], _CLOSING_S)
        self._loop.call_soon_threadsafe(self._closed.set)

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            asyncio.set_event_loop(self._loop)
            runner.run(self._closed.wait())

    def _start[R](self, coroutine: Coroutine[Any, Any, R]) -> futures.Future[R]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    async def _connect(self) -> None:
        self._client = Client(self._address, asynchronous=True, set_as_default=False)  # type: ignore[no-untyped-call]
        await self._client

    async def _disconnect(self) -> None:
        await self._client.close()

    async def _perform(self, name: str, work: bytes, item: bytes) -> bytes:
        def submit(work: bytes | None, **where: object) -> Any:
            call = pickle.dumps(_Call(worker.perform, self._versions, name, work, item))
            number = next(self._numbers)
            return self._client.submit(pickle.loads, call, key=(name, number), **where)

        if isinstance(reply := await submit(None), str):
            reply = await submit(work, workers=[reply], allow_other_workers=True, priority=1)
        return bytes(reply)

    async def _release(self) -> None:
        call = pickle.dumps(_Call(worker.release, [name for name, _ in self._jobs.values()]))
        await self._client.run(pickle.loads, call, on_error="ignore")

    async def _count_threads(self) -> None:
        while True:
            self._threads = sum((await self._client.nthreads()).values())
            self._answered_at = time.monotonic()
            if self._threads:
                self._staffed_until = self._answered_at + _NEXT_WORKER_S
            await asyncio.sleep(_COUNT_EVERY_S if self._threads else _POLL_S)

    def _check(self) -> None:
        self._while_waiting()
        silent = self._counting.done() or time.monotonic() > self._answered_at + _SILENCE_S
        if silent or self._client.status != "running":
            raise self._lost()
        if not self._threads and self._answered_at > self._staffed_until:
            raise ClusterError(
                f"the Dask scheduler at {self._address} has no workers; "
                f"start some with `dask worker {self._address} --nthreads 1`, {_ADVICE}"
            )

    def _result(self, future: futures.Future[bytes]) -> bytes:
        self._while_waiting()
        while not futures.wait([future], _POLL_S).done and not future.cancelled():
            self._check()
        try:
            return future.result()
        except ImportError as error:
            raise ClusterError(
                f"a Dask worker lacks this labctl or one of its extras ({error}); install the same on every worker"
            ) from None
        except KilledWorker as error:
            raise ClusterError(
                f"several Dask workers died on the same task, the last being {error.last_worker.address}; "
                f"give them more memory, {_ADVICE}"
            ) from None
        except futures.CancelledError, OSError:
            raise self._lost() from None
        except Exception:
            if self._client.status != "running":
                raise self._lost() from None
            raise

    def _lost(self) -> ClusterError:
        return ClusterError(f"the Dask scheduler at {self._address} has stopped answering; restart it, {_ADVICE}")
