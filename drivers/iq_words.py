"""Complex samples as the 16-bit I and Q words that generators play."""

import numpy as np
from numpy.typing import NDArray

_FULL_SCALE = 32767


def full_scale_words(samples: NDArray[np.complex64], peak: float) -> NDArray[np.float64]:
    """I0, Q0, I1, Q1 and so on, rounded, with the largest magnitude at `peak` of full scale."""
    scaled = samples.astype(np.complex128) * (peak * _FULL_SCALE / np.abs(samples).max())
    words: NDArray[np.float64] = np.rint(scaled.view(np.float64))
    return words


def mean_and_peak_power(words: NDArray[np.float64]) -> tuple[float, float]:
    """With full scale as 1."""
    power = np.square(words / _FULL_SCALE).reshape(-1, 2).sum(axis=1)
    return float(power.mean()), float(power.max())
