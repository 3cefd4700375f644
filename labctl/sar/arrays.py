"""Array types, and the two operations that keep single-precision SAR processing fast and exact."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

Complex = NDArray[np.complex64]
Real = NDArray[np.floating[Any]]

# Memory bandwidth, not arithmetic, limits more threads than this.
THREADS = min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
_BLOCK_SAMPLES = 2**17
_pool = ThreadPoolExecutor(THREADS)
# Freeing one large block teaches glibc to keep smaller ones, so a row block's temporaries are not paged in afresh.
np.empty(2**24, np.uint8)


def phasor(turns: Real) -> Complex:
    """exp(2 pi j turns). Whole turns go in double precision first: carrier phases reach millions of them."""
    angle = (turns - np.rint(turns)).astype(np.float32) * np.float32(2 * np.pi)
    out = np.empty(angle.shape, np.complex64)
    out.real, out.imag = np.cos(angle), np.sin(angle)
    return out


def row_blocks(rows: int, width: int) -> list[slice]:
    """Runs of rows that fit the processor's cache, in multiples of the eight that SciPy transforms at once."""
    height = max(8, _BLOCK_SAMPLES // width // 8 * 8)
    return [slice(start, min(start + height, rows)) for start in range(0, rows, height)]


def map_row_blocks[T](work: Callable[[slice], T], rows: int, width: int) -> list[T]:
    """Call `work` on each block of rows, on all cores. `work` must not call this in turn."""
    return list(_pool.map(work, row_blocks(rows, width)))


def centred(count: int) -> NDArray[np.int64]:
    """Indices counted from the middle one."""
    return np.arange(count) - count // 2


def side_by_side[T, U](first: Callable[[], T], second: Callable[[], U]) -> tuple[T, U]:
    """Call both at once."""
    pending = _pool.submit(second)
    return first(), pending.result()
