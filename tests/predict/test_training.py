import itertools
import json

import numpy as np
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from labctl.domain.errors import InputError
from labctl.domain.requests import TrainingRequest
from labctl.predict import features, rivals
from labctl.predict.evaluation import conformal_bound, evaluate
from labctl.predict.features import Inputs, likely_bandwidth_hz
from labctl.predict.predictor import Predictor
from labctl.predict.training import Split, fit

BAND = (-500e6, 500e6)
QUICK = TrainingRequest(population=3, iterations=1)


def signal(code, delta_f_hz, isr_db):
    half_hz = code * 50e6
    overlap_hz = max(0, min(BAND[1], delta_f_hz + half_hz) - max(BAND[0], delta_f_hz - half_hz))
    return Inputs(code, delta_f_hz, overlap_hz, isr_db, 0, 2 * half_hz)


GRID = np.array([signal(*s) for s in itertools.product((0, 1), np.arange(-6, 7) * 1e8, range(0, 41, 5))], float)


def truth(table, noise=0.0):
    code, delta_f, _, isr, *_ = table.T
    clean = 0.05 + 0.9 / (1 + np.exp((isr - 15 - 3 * code - (delta_f / 2e8) ** 2) / 5))
    return clean + noise * np.random.default_rng(len(table)).normal(size=len(table))


def between(count):
    rng = np.random.default_rng(0)
    return np.array([signal(k % 2, rng.uniform(-6e8, 6e8), rng.uniform(0, 40)) for k in range(count)])


@pytest.fixture(scope="module")
def fitted():
    return fit(BAND, GRID, truth(GRID), QUICK)


def test_errors_match_scikit_learn():
    true, predicted = np.random.default_rng(0).random((2, 50))
    errors = evaluate(true, predicted)
    assert errors.rmse == pytest.approx(metrics.root_mean_squared_error(true, predicted))
    assert errors.mae == pytest.approx(metrics.mean_absolute_error(true, predicted))
    assert errors.ed == pytest.approx(metrics.pairwise.euclidean_distances([true], [predicted]).item())
    assert errors.r2 == pytest.approx(metrics.r2_score(true, predicted))
    assert evaluate(np.ones(3), predicted[:3]).r2 is None


def test_the_bound_on_normal_errors_is_their_ninetieth_percentile():
    assert conformal_bound(np.random.default_rng(0).normal(size=20_000)) == pytest.approx(1.645, rel=0.02)


def test_a_tenth_is_held_out_and_stays_so_as_points_and_repeats_are_added():
    more = np.vstack([GRID, GRID, *(GRID + k * np.eye(6)[features.ISR] for k in (1, 2, 3, 4))])
    before, after = Split.of(GRID), Split.of(more)
    assert after.test.mean() == pytest.approx(0.1, abs=0.025)
    assert np.array_equal(before.test, after.test[: len(GRID)])
    assert np.array_equal(before.unseen, after.unseen[: len(GRID)])
    assert np.array_equal(after.folds[: len(GRID)], after.folds[len(GRID) : 2 * len(GRID)])
    assert np.array_equal(after.folds < 0, after.test | after.unseen)
    seen, unseen = ({tuple(tone) for tone in features.tones(more[rows])} for rows in (~after.unseen, after.unseen))
    assert unseen and not seen & unseen


def test_it_has_under_a_third_of_the_error_of_the_papers_stock_xgboost(fitted):
    x, y, test = GRID[:, :4], truth(GRID), fitted.held_out
    stock = xgboost.XGBRegressor(
        learning_rate=0.1, max_depth=4, subsample=0.8, colsample_bytree=0.8, gamma=0.1, min_child_weight=5
    )
    guessed = stock.fit(x[~test], y[~test]).predict(x[test])
    assert fitted.errors.rmse == pytest.approx(
        metrics.root_mean_squared_error(y[test], fitted.predictor(GRID[test]).qf)
    )
    assert fitted.errors.rmse < 0.3 * metrics.root_mean_squared_error(y[test], guessed)
    assert rivals.stock_xgboost(x[~test], y[~test], 0)(x[test]) == pytest.approx(guessed, abs=0.06)


def test_neither_the_test_points_nor_the_order_of_points_reach_the_model(fitted):
    other = fit(BAND, GRID[::-1], np.where(fitted.held_out, 0.123, truth(GRID))[::-1], QUICK)
    assert other.predictor.to_bytes() == fitted.predictor.to_bytes()
    assert other.errors.rmse > 0.2


def test_a_saved_model_predicts_well_between_grid_points(fitted):
    qf = Predictor.from_bytes(fitted.predictor.to_bytes())(table := between(500)).qf
    assert np.abs(qf - truth(table)).max() < 0.02  # one 5 dB step is 0.22
    assert np.array_equal(qf, fitted.predictor(table).qf)


def test_the_intervals_hold_about_nine_in_ten_of_noisy_points():
    found = fit(BAND, GRID, truth(GRID, 0.015), QUICK).predictor(table := between(2000))
    assert 0.85 <= np.mean((found.low <= (true := truth(table, 0.015))) & (true <= found.high)) <= 0.96


def test_the_trees_learn_what_the_physical_part_cannot():
    qf = np.where((GRID[:, features.DELTA_F] == 2e8) & (GRID[:, features.ISR] > 12), 0.95, truth(GRID))
    found = fit(BAND, GRID, qf, QUICK).predictor(GRID)
    assert evaluate(qf, found.qf).rmse < 0.7 * evaluate(qf, found.features[:, -1]).rmse


@given(st.integers(0, 1), st.floats(-9e9, 9e10), st.floats(-200, 200))
def test_qf_stays_within_its_interval_and_within_0_and_1(fitted, code, delta_f_hz, isr_db):
    found = fitted.predictor(np.array([signal(code, delta_f_hz, isr_db)]))
    assert 0 <= found.low[0] <= found.qf[0] <= found.high[0] <= 1


def test_the_papers_model_is_plain_xgboost_on_its_four_features():
    found = fit(BAND, GRID, truth(GRID), QUICK.model_copy(update={"paper": True})).predictor
    booster = xgboost.Booster(model_file=bytearray(content := found.to_bytes("json")))
    assert json.loads(content)["learner"]["feature_names"] == ["signal_code", "delta_f_hz", "overlap_hz", "isr_db"]
    assert booster.num_boosted_rounds() == 100
    assert booster.inplace_predict(GRID[:, :4]).clip(0, 1) == pytest.approx(found(GRID).qf)


def test_a_warm_start_begins_no_worse_than_the_last_search_ended(fitted):
    again = fit(BAND, GRID, truth(GRID), QUICK.model_copy(update={"seed": 0}), fitted.hyperparameters)
    assert again.convergence[0] <= fitted.convergence[-1] * 1.001


@given(st.integers(-14, 14), st.sampled_from([50e6, 300e6, 1e9, 3e9]))
def test_a_bandwidth_that_is_inferred_gives_back_the_overlap(step, width_hz):
    def overlap(width_hz):
        return max(0, min(BAND[1], step * 5e7 + width_hz / 2) - max(BAND[0], step * 5e7 - width_hz / 2))

    assert overlap(likely_bandwidth_hz(BAND, step * 5e7, overlap(width_hz), ())) == pytest.approx(overlap(width_hz))
    assert likely_bandwidth_hz(BAND, step * 5e7, overlap(width_hz), [width_hz]) == width_hz


@pytest.mark.parametrize("qf", [0.0, 0.7, 1.0])
def test_one_signal_with_one_qf_still_gives_a_model(qf):
    table = np.array([signal(0, 0, isr_db) for isr_db in range(20)], float)
    found = fit(BAND, table, np.full(20, qf), QUICK)
    assert found.predictor(table).qf == pytest.approx(qf, abs=0.01)
    assert found.errors.r2 is found.unseen_errors is None


def test_too_few_settings_are_refused():
    with pytest.raises(InputError, match="at least 20 different settings, and there are 5"):
        fit(BAND, np.tile(GRID[:5], (10, 1)), np.full(50, 0.5), QUICK)


@pytest.mark.parametrize("name", ["DNN", "LSTM", "SVR"])
def test_each_rival_learns_a_smooth_curve(name):
    if name in rivals.unavailable():
        pytest.skip("PyTorch is not installed")
    x, y = GRID[::2, :4], truth(GRID[::2])
    assert metrics.r2_score(truth(GRID[1::2]), rivals.RIVALS[name](x, y, 0)(GRID[1::2, :4])) > 0.9
