"""Cross-validation of XGBoost's hyperparameters, on matrices that every candidate shares."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import xgboost

from labctl.cluster import Map
from labctl.predict.features import Rows, Table, Values
from labctl.predict.nrbo import Vector
from labctl.predict.predictor import Front, Prepared

Hyperparameters = dict[str, float]

PAPER_TREES = 100
_MAX_TREES, _STRIDE = 600, 15  # the error is looked at after each stride of trees
_HOPE = 6  # a candidate is dropped if this many more strides like its last would not be enough
_LEAST_GAIN = 0.001
_SURE = 2  # standard errors
# Table 3's hyperparameters: the lowest value, the default at the centre of the search, and the highest.
SEARCH_SPACE = {
    "learning_rate": (0.03, 0.15, 0.5),
    "max_depth": (2, 5, 9),
    "subsample": (0.5, 0.85, 1),
    "colsample_bytree": (0.5, 0.9, 1),
    "min_child_weight": (0.5, 3, 20),
    "gamma": (1e-10, 1e-8, 1e-2),
    "reg_lambda": (0.01, 1, 30),
    "reg_alpha": (1e-6, 1e-4, 0.3),
}


def hyperparameters_at(position: Vector) -> Hyperparameters:
    """Each half of an axis is spaced logarithmically."""
    values = {
        name: float(np.exp(np.interp(coordinate, (-1, 0, 1), np.log(anchors))))
        for coordinate, (name, anchors) in zip(position, SEARCH_SPACE.items(), strict=True)
    }
    return values | {"max_depth": round(values["max_depth"])}


def position_of(values: Mapping[str, float]) -> Vector:
    return np.array([np.interp(np.log(values[name]), np.log(at), (-1, 0, 1)) for name, at in SEARCH_SPACE.items()])


class Learner:
    """Grows trees on the same rows, with any hyperparameters."""

    def __init__(self, front: Front, table: Table, qf: Values, seed: int) -> None:
        self.front, prepared, self._made_from = front, front(table), (front, table, qf, seed)
        self._data = xgboost.QuantileDMatrix(prepared.features, qf - prepared.base, nthread=1)
        # One thread each: on so little data, boosters side by side are quicker than threads within a tree.
        # XGBoost's generator belongs to the thread, so it is seeded afresh for each tree.
        self._fixed = {"nthread": 1, "seed": seed, "seed_per_iteration": True}
        self._fixed |= {"base_score": 0} if front.response else {}

    def __reduce__(self) -> tuple[Any, ...]:
        """XGBoost's matrices cannot be pickled, so they are made again."""
        return Learner, self._made_from

    def start(self, hyperparameters: Hyperparameters, *cached: xgboost.DMatrix) -> xgboost.Booster:
        return xgboost.Booster(hyperparameters | self._fixed, [self._data, *cached])

    def grow(self, booster: xgboost.Booster, trees: int) -> xgboost.Booster:
        for tree in range(booster.num_boosted_rounds(), trees):
            booster.update(self._data, tree)
        return booster


@dataclass(frozen=True)
class Fold:
    learner: Learner
    rows: Rows  # of the whole table, that it is judged on
    prepared: Prepared
    qf: Values
    data: xgboost.DMatrix = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "data", xgboost.DMatrix(self.prepared.features, nthread=1))

    def __reduce__(self) -> tuple[Any, ...]:
        return Fold, (self.learner, self.rows, self.prepared, self.qf)

    @classmethod
    def of(cls, learner: Learner, table: Table, qf: Values, rows: Rows) -> Fold:
        return cls(learner, rows, learner.front(table[rows]), qf[rows])

    def errors(self, booster: xgboost.Booster, trees: int) -> Values:
        correction = self.learner.grow(booster, trees).predict(self.data, validate_features=False)
        return np.asarray(np.clip(self.prepared.base + correction, 0, 1) - self.qf)


class Trial(NamedTuple):
    rmse: float
    trees: int
    errors: list[Values]  # of each fold


def cross_validate(
    folds: Sequence[Fold], each: Map, hyperparameters: Hyperparameters, to_beat: float = math.inf
) -> Trial:
    """The folds grow in step, until their pooled error stops falling or cannot reach `to_beat`."""
    boosters = [fold.learner.start(hyperparameters, fold.data) for fold in folds]
    best = Trial(math.inf, 0, [])
    for trees in range(_STRIDE, _MAX_TREES + 1, _STRIDE) if folds[0].learner.front.response else [PAPER_TREES]:
        errors = list(each(_errors, [(fold, booster, trees) for fold, booster in zip(folds, boosters, strict=True)]))
        rmse = float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))
        if (gain := best.rmse - rmse) > 0:
            best = Trial(rmse, trees, errors)
        if gain <= _LEAST_GAIN * rmse or rmse - _HOPE * gain > to_beat:
            break
    return best


def _errors(growing: tuple[Fold, xgboost.Booster, int]) -> Values:
    return Fold.errors(*growing)


def unless_useless(folds: Sequence[Fold], trial: Trial) -> Trial:
    """No trees, where their gain over the physical part may be the search's luck. They would only add noise."""
    bare = [np.asarray(fold.prepared.base - fold.qf) for fold in folds]
    gains = np.concatenate(bare) ** 2 - np.concatenate(trial.errors) ** 2
    if gains.mean() > _SURE * gains.std() / math.sqrt(len(gains)):
        return trial
    return Trial(float(np.sqrt(np.mean(np.concatenate(bare) ** 2))), 0, bare)
