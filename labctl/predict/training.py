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
    model: bytes  # in XGBoost's own format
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
    order = np.array(sorted(range(len(inputs)), key=lambda k: (inputs[k], qf[k])))
    features, true, folds = feature_matrix(inputs), np.array(qf), assign_folds(inputs)
    held_out, predicted, counter = folds < 0, np.empty(len(true)), itertools.count(1)

    def matrix(rows: NDArray[np.bool_]) -> xgboost.DMatrix:
        chosen = order[rows[order]]
        return xgboost.QuantileDMatrix(features[chosen], true[chosen], nthread=1)

    fold_matrices = [matrix(~held_out & (folds != fold)) for fold in range(FOLDS)]

    def cross_validate(position: Vector) -> float:
        """The RMSE over the folds. Its predictions are left in `predicted`."""

        def predict_fold(fold: int) -> None:
            booster = _boost(fold_matrices[fold], hyperparameters_at(position), request.seed)
            predicted[folds == fold] = predict_qf(booster, features[folds == fold])

        list(pool.map(predict_fold, range(FOLDS)))
        return evaluate(true[order][~held_out[order]], predicted[order][~held_out[order]]).rmse

    def objective(position: Vector) -> float:
        rmse = cross_validate(position)
        progress(next(counter))
        return rmse

    with ThreadPoolExecutor(min(FOLDS, os.cpu_count() or 1)) as pool:
        best = minimise(objective, len(SEARCH_SPACE), request.population, request.iterations, request.seed)
        cross_validate(best.position)
    hyperparameters = hyperparameters_at(best.position)
    booster = _boost(matrix(~held_out), hyperparameters, request.seed)
    predicted[held_out] = predict_qf(booster, features[held_out])
    return Fit(
        model=bytes(booster.save_raw("ubj")),
        hyperparameters=hyperparameters,
        convergence=best.convergence,
        held_out=held_out,
        predicted=predicted,
        errors=evaluate(true[held_out], predicted[held_out]),
        interval_half_width=interval_half_width(true[~held_out], predicted[~held_out]),
    )


def _boost(data: xgboost.DMatrix, hyperparameters: dict[str, float], seed: int) -> xgboost.Booster:
    # One thread each: on so little data, folds side by side are quicker than threads within a tree.
    return xgboost.train(hyperparameters | {"nthread": 1, "seed": seed}, data, _TREES)


def load(model: bytes) -> xgboost.Booster:
    return xgboost.Booster({"nthread": 1}, model_file=bytearray(model))


def predict_qf(booster: xgboost.Booster, features: NDArray[np.float32]) -> NDArray[np.float64]:
    return np.asarray(np.clip(booster.inplace_predict(features), 0, 1), float)
