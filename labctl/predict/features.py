"""What the predictor is given about a signal, and which signals are held out."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

FOLDS = 5
_TEST_SHARE = 0.1

Table = NDArray[np.float64]  # a row of `Inputs` per point
Values = NDArray[np.float64]
Rows = NDArray[np.bool_]
Band = tuple[float, float]  # the working band's edges, as offsets from the carrier


class Inputs(NamedTuple):
    """Equation 33 of the SAR paper, then two that it leaves out."""

    signal_code: int
    delta_f_hz: float
    overlap_hz: float
    isr_db: float
    period_s: float = 0.0
    bandwidth_hz: float = 0.0


PAPER_FEATURES = Inputs._fields[:4]
SIGNAL, DELTA_F, OVERLAP, ISR, PERIOD, BANDWIDTH = range(len(Inputs._fields))


def likely_bandwidth_hz(band: Band, delta_f_hz: float, overlap_hz: float, known_hz: Iterable[float]) -> float:
    """The width that gives this overlap. Of none or of the whole band many do, so the nearest known one is taken."""
    near_hz, far_hz = sorted((delta_f_hz - band[0], band[1] - delta_f_hz))  # to each edge; negative outside
    if overlap_hz <= 0:
        most_hz = max(0.0, -2 * near_hz)
        return max((hz for hz in known_hz if hz <= most_hz), default=most_hz)
    if overlap_hz >= band[1] - band[0]:
        return min((hz for hz in known_hz if hz >= 2 * far_hz), default=2 * far_hz)
    return round(max(overlap_hz, 2 * (overlap_hz - near_hz)))


def tones(table: Table) -> Table:
    """Each point's signal, whatever its level."""
    return np.delete(table, ISR, axis=1)


def held_out(keys: Table, least: int) -> Rows:
    """A tenth of the distinct rows, and at least `least`. A hash decides, so one stays held out as the data grows."""
    draws, which = _draws(keys)
    count = max(least, int((draws < _TEST_SHARE).sum()))
    return np.asarray(draws.argsort().argsort()[which] < count)


def folds(keys: Table, count: int = FOLDS) -> NDArray[np.intp]:
    """Equal rows share a fold."""
    draws, which = _draws(keys)
    return np.asarray(draws.argsort().argsort()[which] % count)


def _draws(keys: Table) -> tuple[Values, NDArray[np.intp]]:
    distinct, which = np.unique(keys + 0.0, axis=0, return_inverse=True)
    digests = (hashlib.sha256(row.astype("<f8").tobytes()).digest()[:8] for row in distinct)
    return np.array([int.from_bytes(digest) / 2**64 for digest in digests]), which
