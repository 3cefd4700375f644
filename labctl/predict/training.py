"""XGBoost tuned by NRBO: a 9:1 split, and five folds within the nine."""

import itertools
import os
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from labctl.cluster import Map
from labctl.domain.errors import InputError
from labctl.domain.models import Errors
from labctl.domain.requests import TrainingRequest
from labctl.predict import features, tuning
from labctl.predict.evaluation import conformal_bound, evaluate
from labctl.predict.features import FOLDS, SIGNAL, Band, Rows, Table, Values
from labctl.predict.nrbo import Vector, minimise
from labctl.predict.predictor import Front, Predictor
from labctl.predict.response_fit import fit_response
from labctl.predict.tuning import Fold, Hyperparameters, Learner, Trial

MIN_SETTINGS = 20
_MIN_TONES = 10  # for some to be left out whole
_MIN_FOR_BOUND = 20
_MAX_TUNING_POINTS = 5000


@dataclass(frozen=True)
class Split:
    test: Rows
    unseen: Rows  # signals that are left out at every level
    folds: NDArray[np.intp]  # -1 for the points that tuning never sees

    @classmethod
    def of(cls, table: Table, *, paper: bool = False) -> Self:
        """Unless for the paper, half of the signals stay whole within a fold, so that tuning serves new ones too."""
        if (settings := len(np.unique(table, axis=0))) < MIN_SETTINGS:
            raise InputError(f"training needs at least {MIN_SETTINGS} different settings, and there are {settings}")
        test, unseen, tones = features.held_out(table, 3), np.zeros(len(table), bool), features.tones(table)
        keys, folds = table.copy(), np.full(len(table), -1)
        if not paper and len(np.unique(tones, axis=0)) >= _MIN_TONES:
            whole = features.held_out(tones, 1)
            # In a sweep that dwells on one signal, that one is needed.
            unseen = whole if len(np.unique(table[~(test | whole)], axis=0)) > settings / 2 else unseen
            together = features.folds(np.abs(tones), 2) == 1  # with its mirror image, which would give it away
            keys[together], keys[together, features.ISR] = np.abs(table[together]), np.inf
        folds[~(test | unseen)] = features.folds(keys[~(test | unseen)])
        return cls(test, unseen, folds)


@dataclass(frozen=True)
class Fit:
    predictor: Predictor
    hyperparameters: Hyperparameters
    convergence: list[float]
    held_out: Rows
    predicted: Values  # each point, by a model that had not seen it
    errors: Errors
    unseen_errors: Errors | None


class Trainer:
    """The steps of `fit`, on a sorted table."""

    def __init__(self, band: Band, table: Table, qf: Values, request: TrainingRequest, pool: Executor) -> None:
        self._band, self._table, self._qf, self._request = band, table, qf, request
        self._each_fold: Map = pool.map
        self.split = split = Split.of(table, paper=request.paper)
        tuned = split.folds >= 0
        if not request.paper and tuned.sum() > _MAX_TUNING_POINTS:
            tuned[np.random.default_rng(0).permutation(np.flatnonzero(tuned))[_MAX_TUNING_POINTS:]] = False
        judged = [rows for fold in range(FOLDS) if (rows := tuned & (split.folds == fold)).any()]
        learners = pool.map(self.learner, [tuned & ~rows for rows in judged])
        self.folds = [Fold.of(learner, table, qf, rows) for learner, rows in zip(learners, judged, strict=True)]

    def __getstate__(self) -> dict[str, Any]:
        """A Dask worker's thread takes the folds in turn."""
        return vars(self) | {"_each_fold": map}

    def learner(self, rows: Rows) -> Learner:
        table, qf, codes = self._table[rows], self._qf[rows], np.unique(self._table[:, SIGNAL])
        response = None if self._request.paper else fit_response(self._band, table, qf, codes)
        return Learner(Front.of(response, table), table, qf, self._request.seed)

    def trial(self, position: Vector, to_beat: float = np.inf) -> Trial:
        return tuning.cross_validate(self.folds, self._each_fold, tuning.hyperparameters_at(position), to_beat)

    def rmse(self, candidate: tuple[Vector, float]) -> float:
        """Of a position, with the value that it has to beat."""
        return self.trial(*candidate).rmse

    def predictor(self, position: Vector, trial: Trial, rows: Rows) -> Predictor:
        """From these rows; but the paper keeps the model of its best fold."""
        trial = trial if self._request.paper else tuning.unless_useless(self.folds, trial)
        best = self.folds[int(np.argmin([np.mean(errors**2) for errors in trial.errors]))]
        learner = best.learner if self._request.paper else self.learner(rows)
        scaled = np.concatenate([e / fold.prepared.spread for e, fold in zip(trial.errors, self.folds, strict=True)])
        swept = np.concatenate([fold.prepared.swept for fold in self.folds])
        codes = np.concatenate([self._table[fold.rows, SIGNAL] for fold in self.folds])
        widths = [_widths(scaled, swept, codes == code) for code in range(int(self._table[:, SIGNAL].max()) + 1)]
        booster = learner.grow(learner.start(tuning.hyperparameters_at(position)), trial.trees)
        return Predictor(learner.front, booster, np.array(widths))


def _widths(scaled_errors: Values, swept: Rows, of_signal: Rows) -> tuple[float, float]:
    """A signal that is hard to predict must not widen another's interval, nor borrow its narrowness."""

    def bound(alike: Rows) -> float:
        enough = (scaled_errors[rows] for rows in (alike & of_signal, alike) if rows.sum() >= _MIN_FOR_BOUND)
        return conformal_bound(next(enough, scaled_errors))

    return max(bound(~swept), bound(swept)), bound(swept)


def fit(
    band: Band,
    table: Table,
    qf: Values,
    request: TrainingRequest,
    warm_start: Mapping[str, float] | None = None,
    progress: Callable[[int], None] = lambda candidates_done: None,
    spread: Map | None = None,
) -> Fit:
    """The result depends neither on the order of the points nor on where `spread` tries the candidates."""
    order = np.lexsort([qf, *table.T])
    table, qf, counter, (population, iterations) = table[order], qf[order], itertools.count(1), request.budget
    starts = np.array([np.zeros(len(tuning.SEARCH_SPACE)), *([tuning.position_of(warm_start)] if warm_start else [])])
    with ThreadPoolExecutor(os.cpu_count()) as pool, ThreadPoolExecutor(os.cpu_count()) as candidates:
        trainer = Trainer(band, table, qf, request, pool)
        each_candidate: Map = spread or candidates.map

        def objective(positions: Vector, to_beat: Vector) -> Vector:
            values = []
            for rmse in each_candidate(trainer.rmse, zip(positions, to_beat, strict=True)):
                values.append(rmse)
                progress(next(counter))
            return np.array(values)

        best = minimise(objective, starts, population, iterations, request.seed, 1 if request.paper else population)
        trial, split = trainer.trial(best.position), trainer.split
        predictor, blind = pool.map(
            lambda rows: trainer.predictor(best.position, trial, rows), (~split.test, split.folds >= 0)
        )
    predicted, unseen_errors = predictor(table).qf, None
    for fold, errors in zip(trainer.folds, trial.errors, strict=True):
        predicted[fold.rows] = fold.qf + errors
    if split.unseen.any():
        unseen_errors = evaluate(qf[split.unseen], guessed := blind(table[split.unseen]).qf)
        predicted[split.unseen & ~split.test] = guessed[~split.test[split.unseen]]
    errors_found, as_given = evaluate(qf[split.test], predicted[split.test]), np.argsort(order)
    hyperparameters = tuning.hyperparameters_at(best.position)
    return Fit(
        predictor,
        hyperparameters,
        best.convergence,
        split.test[as_given],
        predicted[as_given],
        errors_found,
        unseen_errors,
    )
