"""How far predictions are from the truth: equations 29 to 32 of the SAR paper."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

INTERVAL_COVERAGE = 0.9


@dataclass(frozen=True)
class Errors:
    rmse: float
    mae: float
    ed: float
    r2: float | None


def evaluate(true: NDArray[np.float64], predicted: NDArray[np.float64]) -> Errors:
    squared = float(np.sum((true - predicted) ** 2))
    return Errors(
        rmse=math.sqrt(squared / len(true)),
        mae=float(np.mean(np.abs(true - predicted))),
        ed=math.sqrt(squared),
        r2=1 - squared / float(np.sum((true - true.mean()) ** 2)) if np.ptp(true) else None,
    )


def interval_half_width(true: NDArray[np.float64], predicted: NDArray[np.float64]) -> float:
    """The conformal bound on the error, from predictions of points that their model had not seen."""
    rank = math.ceil(INTERVAL_COVERAGE * (len(true) + 1))
    return float(np.sort(np.abs(true - predicted))[min(rank, len(true)) - 1])
