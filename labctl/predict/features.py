"""What the predictor is given about a signal, and which signals are held out."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

FOLDS = 5
_TEST_SHARE = 0.1
_MIN_TEST_SETTINGS = 3


class Inputs(NamedTuple):
    """Equation 33 of the SAR paper, and the period, which the paper never varied."""

    signal_code: int
    delta_f_hz: float
    overlap_hz: float
    isr_db: float
    period_s: float = 0.0


def feature_matrix(inputs: NDArray[np.float64]) -> NDArray[np.float32]:
    """The inputs, and the size of delta f, which lets one split serve both sides of the carrier."""
    return np.column_stack([inputs, np.abs(inputs[:, 1])]).astype(np.float32)


def assign_folds(inputs: Sequence[Inputs]) -> NDArray[np.int64]:
    """Each point's fold, or -1 for the test tenth.

    A hash of the setting decides, so repeats stay together and a test point stays one as the data grows.
    """
    draws = {setting: _draw(setting) for setting in inputs}
    ranked = sorted(draws, key=draws.__getitem__)
    tested = max(_MIN_TEST_SETTINGS, sum(draw < _TEST_SHARE for draw in draws.values()))
    folds = {setting: -1 if rank < tested else rank % FOLDS for rank, setting in enumerate(ranked)}
    return np.array([folds[setting] for setting in inputs])


def _draw(setting: Inputs) -> float:
    return int.from_bytes(hashlib.sha256(np.array(setting, "<f8").tobytes()).digest()[:8]) / 2**64
