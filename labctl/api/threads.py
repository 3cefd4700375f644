"""Which threads a route runs on. By default all share one pool, which slow uploads or reports can fill."""

import functools
from collections.abc import Awaitable, Callable

import anyio


def on_own_thread[**P, T](work: Callable[P, T]) -> Callable[P, Awaitable[T]]:
    """For whatever turns RF off or tells its state, which must wait for nothing else."""

    @functools.wraps(work)
    async def run(*arguments: P.args, **options: P.kwargs) -> T:
        call = functools.partial(work, *arguments, **options)
        return await anyio.to_thread.run_sync(call, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1))

    return run
