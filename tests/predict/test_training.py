import itertools

import numpy as np
import pytest
from sklearn import metrics
from xgboost import XGBRegressor

from labctl.domain.errors import InputError
from labctl.domain.requests import TrainingRequest
from labctl.predict.evaluation import evaluate, interval_half_width
from labctl.predict.features import Inputs, assign_folds
from labctl.predict.predictor import Predictor
from labctl.predict.training import fit

QUICK = TrainingRequest(population=3, iterations=1)
GRID = [
    Inputs(code, delta_f * 1e8, code * 1e8, float(isr))
    for code, delta_f, isr in itertools.product((0, 1), range(-6, 7), range(0, 41, 5))
]


def truth(inputs):
    code, delta_f, _, isr, _ = np.array(inputs).T
    return 1 / (1 + np.exp((isr - 15 - 3 * code - (delta_f / 2e8) ** 2) / 5))


@pytest.fixture(scope="module")
def fitted():
    return fit(GRID, truth(GRID), QUICK, lambda done: None)


def test_errors_match_scikit_learn():
    true, predicted = np.random.default_rng(0).random((2, 50))
    errors = evaluate(true, predicted)
    assert errors.rmse == pytest.approx(metrics.root_mean_squared_error(true, predicted))
    assert errors.mae == pytest.approx(metrics.mean_absolute_error(true, predicted))
    assert errors.ed == pytest.approx(metrics.pairwise.euclidean_distances([true], [predicted]).item())
    assert errors.r2 == pytest.approx(metrics.r2_score(true, predicted))
    assert evaluate(np.ones(3), predicted[:3]).r2 is None


def test_the_interval_of_normal_errors_is_their_ninetieth_percentile():
    errors = np.random.default_rng(0).normal(size=20_000)
    assert interval_half_width(errors, 0 * errors) == pytest.approx(1.645, rel=0.02)


def test_a_tenth_is_held_out_and_stays_so_as_points_and_repeats_are_added():
    more = GRID + GRID + [inputs._replace(isr_db=inputs.isr_db + k) for inputs in GRID for k in (1, 2, 3, 4)]
    before, after = assign_folds(GRID), assign_folds(more)
    assert np.mean(after < 0) == pytest.approx(0.1, abs=0.025)
    assert np.array_equal(before < 0, after[: len(GRID)] < 0)
    assert np.array_equal(after[: len(GRID)], after[len(GRID) : 2 * len(GRID)])
    assert set(after) == {-1, 0, 1, 2, 3, 4}


def test_it_beats_the_papers_stock_xgboost_on_the_test_set(fitted):
    x, y, test = np.array(GRID), truth(GRID), fitted.held_out
    stock = XGBRegressor(
        learning_rate=0.1, max_depth=4, subsample=0.8, colsample_bytree=0.8, gamma=0.1, min_child_weight=5
    )
    assert fitted.errors.rmse == pytest.approx(metrics.root_mean_squared_error(y[test], fitted.predictor(x[test])[0]))
    assert (
        fitted.errors.rmse
        < metrics.root_mean_squared_error(y[test], stock.fit(x[~test], y[~test]).predict(x[test])) / 2
    )


def test_neither_the_test_points_nor_the_order_of_points_reach_the_model(fitted):
    spoilt = np.where(fitted.held_out, 0.123, truth(GRID))
    other = fit(GRID[::-1], spoilt[::-1], QUICK, lambda done: None)
    assert other.predictor.to_bytes() == fitted.predictor.to_bytes()
    assert other.errors.rmse > 0.2


def test_a_saved_model_predicts_well_between_grid_points(fitted):
    rng = np.random.default_rng(0)
    between = rng.uniform(Inputs(0, -6e8, 0, 0), Inputs(0, 6e8, 0, 40), (500, 5))
    qf, spread = Predictor.from_bytes(fitted.predictor.to_bytes())(between)
    assert np.abs(qf - truth(between)).max() < 0.04  # one 5 dB step is 0.24
    assert np.mean(np.abs(qf - truth(between)) <= fitted.interval_half_width + spread) >= 0.9


def test_too_few_settings_are_refused():
    with pytest.raises(InputError, match="at least 20 different settings, and there are 5"):
        fit(GRID[:5] * 10, [0.5] * 50, QUICK, lambda done: None)
