"""A connection to a Dask scheduler, none of whose waits can hang."""

import asyncio
import contextlib
import itertools
import pickle
import time
import uuid
from collections.abc import Callable, Coroutine, Iterable, Iterator
from concurrent import futures
from typing import Any, TypeVar

import dask.config
from distributed import Client, KilledWorker

from labctl.cluster import SETTING, ClusterError, worker
from labctl.cluster.window import in_order

T = TypeVar("T")
R = TypeVar("R")

_CONNECTING_S = 5
_SILENCE_S = 15  # from the scheduler
_FIRST_WORKER_S = 5
_NEXT_WORKER_S = 20  # time for a nanny to replace the last one
_CLOSING_S = 2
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
        try:
            self._client: Any = Client(address, timeout=_CONNECTING_S, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError, TypeError, AssertionError) as error:
            raise ClusterError(
                f"no Dask scheduler answers at {address} ({error}); start it, correct the address, {_ADVICE}"
            ) from None
        self._jobs: dict[Callable[[Any], Any], tuple[str, bytes]] = {}
        self._versions, self._numbers = worker.versions(), itertools.count()
        self._threads, self._answered_at = 0, time.monotonic()
        self._staffed_until = time.monotonic() + _FIRST_WORKER_S
        self._counting = self._start(self._count_threads())

    def await_workers(self) -> None:
        while not self._threads:
            self._check()
            time.sleep(_POLL_S)

    def map(self, work: Callable[[T], R], items: Iterable[T], /) -> Iterator[R]:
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
        self._counting.cancel()
        if self._jobs:
            futures.wait([self._start(self._release())], _CLOSING_S)
        with contextlib.suppress(OSError):
            self._client.close(_CLOSING_S)

    def _start(self, coroutine: Coroutine[Any, Any, R]) -> futures.Future[R]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._client.loop.asyncio_loop)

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
            await asyncio.sleep(_COUNT_EVERY_S)

    def _check(self) -> None:
        self._while_waiting()
        if self._counting.done() or time.monotonic() > self._answered_at + _SILENCE_S:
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
        except (futures.CancelledError, OSError):
            raise self._lost() from None
        except Exception:
            if self._client.status != "running":
                raise self._lost() from None
            raise

    def _lost(self) -> ClusterError:
        return ClusterError(f"the Dask scheduler at {self._address} has stopped answering; restart it, {_ADVICE}")
