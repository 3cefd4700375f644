"""How far predictions are from the truth."""

import math

import numpy as np

from labctl.domain.models import Errors
from labctl.predict.features import Values

INTERVAL_COVERAGE = 0.9


def evaluate(true: Values, predicted: Values) -> Errors:
    squared = float(np.sum((true - predicted) ** 2))
    return Errors(
        rmse=math.sqrt(squared / len(true)),
        mae=float(np.mean(np.abs(true - predicted))),
        ed=math.sqrt(squared),
        r2=1 - squared / float(np.sum((true - true.mean()) ** 2)) if np.ptp(true) else None,
    )


def conformal_bound(errors: Values) -> float:
    """What a further error stays within nine times in ten, from those of points that their model had not seen."""
    rank = math.ceil(INTERVAL_COVERAGE * (len(errors) + 1))
    return float(np.sort(np.abs(errors))[min(rank, len(errors)) - 1])
