"""Cutting lengths into equal pieces, a batch at a time so that memory does not grow with the target."""

from collections.abc import Iterator

import numpy as np

from labctl.rcs.solver.vectors import Indices
from labctl.rcs.sweep import Reals

BATCH = 8192


def piece_counts(lengths_m: Reals, longest_m: float) -> Indices:
    return np.maximum(np.ceil(lengths_m / longest_m - 1e-6), 1).astype(np.intp)


def pieces(lengths_m: Reals, longest_m: float) -> Iterator[tuple[Indices, Reals]]:
    """For each piece, which length it is from, and the shares of that at which it starts and ends."""
    counts = piece_counts(lengths_m, longest_m)
    ends, total = np.cumsum(counts), int(counts.sum())
    for start in range(0, total, BATCH):
        piece = np.arange(start, min(start + BATCH, total))
        whole = np.searchsorted(ends, piece, side="right")
        yield whole, 1 + ((piece - ends[whole])[:, None] + np.arange(2)) / counts[whole, None]
