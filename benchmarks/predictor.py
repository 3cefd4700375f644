"""The predictor on the survey: its errors and intervals, its speed, and its search against two others."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import optuna
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from xgboost import XGBRegressor

from benchmarks.harness import seconds
from benchmarks.survey import BAND, off_grid, survey
from labctl.domain.requests import TrainingRequest
from labctl.predict import rivals, tuning
from labctl.predict.evaluation import evaluate
from labctl.predict.features import BANDWIDTH, DELTA_F, PAPER_FEATURES, SIGNAL, Table, Values
from labctl.predict.training import Trainer, fit

_SEEDS, _PAPER_EVALUATIONS, _TIMED_EVALUATIONS = 5, 30 * 100, 20


def accuracy() -> dict[str, float]:
    """Each of ten outer folds is predicted by a whole default training on the other nine."""
    table, qf = survey()
    tones, figures = table[:, [SIGNAL, DELTA_F, BANDWIDTH]], {}
    splits = {"random": KFold(10, shuffle=True, random_state=0).split(table)}
    for name, keys in (("groups", tones), ("mirrored", np.abs(tones))):
        groups = np.unique(keys, axis=0, return_inverse=True)[1]
        splits[name] = GroupKFold(10, shuffle=True, random_state=0).split(table, groups=groups)
    for name, folds in splits.items():
        (ours, low, high, stock), x = np.empty((4, len(qf))), table[:, : len(PAPER_FEATURES)]
        for train, test in folds:
            ours[test], low[test], high[test], _ = fit(BAND, table[train], qf[train], TrainingRequest()).predictor(
                table[test]
            )
            stock[test] = np.clip(rivals.stock_xgboost(x[train], qf[train], 0)(x[test]), 0, 1)
        figures |= _judged(name, qf, ours, low, high) | {f"{name}_stock_rmse": evaluate(qf, stock).rmse}
        figures[f"{name}_share_of_stock"] = figures[f"{name}_rmse"] / figures[f"{name}_stock_rmse"]
    fresh, fresh_qf = off_grid()
    return figures | _judged("off_grid", fresh_qf, *fit(BAND, table, qf, TrainingRequest()).predictor(fresh)[:3])


def _judged(name: str, true: Values, qf: Values, low: Values, high: Values) -> dict[str, float]:
    errors, covered = evaluate(true, qf), float(np.mean((low <= true) & (true <= high)))
    return {f"{name}_rmse": errors.rmse, f"{name}_unexplained": 1 - (errors.r2 or 0), f"{name}_coverage": covered}


def training() -> dict[str, float]:
    """Each search has the same folds and features. Its error is on the test points and the off-grid ones together."""
    (table, qf), (fresh, fresh_qf), rng = survey(), off_grid(), np.random.default_rng(0)
    order = np.lexsort([qf, *table.T])
    table, qf, times = table[order], qf[order], []
    errors: dict[str, list[tuple[float, float]]] = {"nrbo": [], "tpe": [], "random_search": []}
    for seed in range(_SEEDS):
        start = time.perf_counter()
        ours = fit(BAND, table, qf, request := TrainingRequest(seed=seed))
        times.append(time.perf_counter() - start)
        x, true = np.vstack([table[ours.held_out], fresh]), np.concatenate([qf[ours.held_out], fresh_qf])
        errors["nrbo"].append((evaluate(true, ours.predictor(x).qf).rmse, ours.convergence[-1]))
        for name, sampler in (("tpe", optuna.samplers.TPESampler), ("random_search", optuna.samplers.RandomSampler)):
            predicted, validated = _searched(table, qf, request, sampler(seed=seed), times[-1], x)
            errors[name].append((evaluate(true, predicted).rmse, validated))

    def plain_evaluation() -> None:
        model = XGBRegressor(n_estimators=tuning.PAPER_TREES, **tuning.hyperparameters_at(rng.uniform(-1, 1, 8)))
        cross_val_score(model, table[:, : len(PAPER_FEATURES)], qf, cv=KFold(5, shuffle=True, random_state=0))

    plain_s = seconds(lambda: [plain_evaluation() for _ in range(_TIMED_EVALUATIONS)])
    plain_s *= _PAPER_EVALUATIONS / _TIMED_EVALUATIONS
    figures = {"training_s": np.median(times), "plain_nrbo_s": plain_s, "training_speedup": plain_s / np.median(times)}
    for name, found in errors.items():
        figures[f"{name}_rmse"], figures[f"{name}_validated_rmse"] = np.mean(found, axis=0)
    return figures


def _searched(
    table: Table, qf: Values, request: TrainingRequest, sampler: optuna.samplers.BaseSampler, limit_s: float, x: Table
) -> tuple[Values, float]:
    """It searches until the time that all of NRBO's training took is up, and then has its last fit for free."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    deadline, study = time.perf_counter() + limit_s, optuna.create_study(sampler=sampler)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        trainer = Trainer(BAND, table, qf, request, pool)

        def objective(trial: optuna.Trial) -> float:
            return trainer.trial(np.array([trial.suggest_float(name, -1, 1) for name in tuning.SEARCH_SPACE])).rmse

        study.enqueue_trial(dict.fromkeys(tuning.SEARCH_SPACE, 0.0))
        study.optimize(objective, timeout=max(0.1, deadline - time.perf_counter()))
        position = np.array([study.best_params[name] for name in tuning.SEARCH_SPACE])
        return trainer.predictor(position, trainer.trial(position), ~trainer.split.test)(x).qf, study.best_value
