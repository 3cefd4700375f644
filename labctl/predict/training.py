"""XGBoost tuned by NRBO, under the paper's protocol: a 9:1 split, and five folds within the nine."""

import itertools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import xgboost
from numpy.typing import NDArray

from labctl.domain.errors import InputError
from labctl.domain.requests import TrainingRequest
from labctl.predict.evaluation import Errors, evaluate, interval_half_width
from labctl.predict.features import FOLDS, Inputs, assign_folds, feature_matrix
from labctl.predict.nrbo import Vector, minimise
from labctl.predict.predictor import Predictor, Table

MIN_SETTINGS = 20
_TREES = 200
# Table 3's hyperparameters: the lowest value, the default at the centre of the search, and the highest.
SEARCH_SPACE = {
    "learning_rate": (0.02, 0.1, 0.5),
    "max_depth": (2, 5, 9),
    "subsample": (0.5, 0.85, 1),
    "colsample_bytree": (0.6, 1, 1),
    "min_child_weight": (0.5, 1.5, 10),
    "gamma": (1e-8, 1e-6, 1e-2),
    "reg_lambda": (0.01, 1, 30),
    "reg_alpha": (1e-6, 1e-4, 0.3),
}


@dataclass(frozen=True)
class Fit:
    predictor: Predictor
    hyperparameters: dict[str, float]
    convergence: list[float]
    held_out: NDArray[np.bool_]
    predicted: NDArray[np.float64]  # each point, by a model that had not seen it
    errors: Errors  # on the held-out points
    interval_half_width: float


def hyperparameters_at(position: Vector) -> dict[str, float]:
    """Each half of an axis is spaced logarithmically."""
    values = {
        name: float(np.exp(np.interp(coordinate, (-1, 0, 1), np.log(anchors))))
        for coordinate, (name, anchors) in zip(position, SEARCH_SPACE.items(), strict=True)
    }
    return values | {"max_depth": round(values["max_depth"])}


def fit(
    inputs: Sequence[Inputs], qf: Sequence[float], request: TrainingRequest, progress: Callable[[int], None]
) -> Fit:
    if (settings := len(set(inputs))) < MIN_SETTINGS:
        raise InputError(f"training needs at least {MIN_SETTINGS} different settings, and there are {settings}")
    # Sorted, so that the model does not depend on the order of the points.
    order = sorted(range(len(inputs)), key=lambda k: (inputs[k], qf[k]))
    table, true, folds = np.array(inputs, float)[order], np.array(qf)[order], assign_folds(inputs)[order]
    held_out, predicted, counter = folds < 0, np.empty(len(true)), itertools.count(1)
    learners = [_Learner(table, true, ~held_out & (folds != fold), request.seed) for fold in range(FOLDS)]

    def cross_validate(position: Vector) -> float:
        """The RMSE over the folds. Its predictions are left in `predicted`."""

        def predict_fold(fold: int) -> None:
            predicted[folds == fold], _ = learners[fold](hyperparameters_at(position))(table[folds == fold])

        list(pool.map(predict_fold, range(FOLDS)))
        return evaluate(true[~held_out], predicted[~held_out]).rmse

    def objective(position: Vector) -> float:
        rmse = cross_validate(position)
        progress(next(counter))
        return rmse

    with ThreadPoolExecutor(min(FOLDS, os.cpu_count() or 1)) as pool:
        best = minimise(objective, len(SEARCH_SPACE), request.population, request.iterations, request.seed)
        cross_validate(best.position)
    predictor = _Learner(table, true, ~held_out, request.seed)(hyperparameters_at(best.position))
    predicted[held_out], _ = predictor(table[held_out])
    as_given = np.argsort(order)
    return Fit(
        predictor=predictor,
        hyperparameters=hyperparameters_at(best.position),
        convergence=best.convergence,
        held_out=held_out[as_given],
        predicted=predicted[as_given],
        errors=evaluate(true[held_out], predicted[held_out]),
        interval_half_width=interval_half_width(true[~held_out], predicted[~held_out]),
    )


class _Learner:
    """Trains on the same rows, with any hyperparameters."""

    def __init__(self, table: Table, true: NDArray[np.float64], rows: NDArray[np.bool_], seed: int) -> None:
        self._inputs, self._seed = table[rows], seed
        self._data = xgboost.QuantileDMatrix(feature_matrix(self._inputs), true[rows], nthread=1)

    def __call__(self, hyperparameters: dict[str, float]) -> Predictor:
        # One thread each: on so little data, folds side by side are quicker than threads within a tree.
        booster = xgboost.Booster(hyperparameters | {"nthread": 1, "seed": self._seed}, [self._data])
        for tree in range(_TREES):
            booster.update(self._data, tree)
        return Predictor.trained_on(booster, self._inputs)
