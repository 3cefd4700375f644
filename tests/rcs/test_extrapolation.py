import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, signal

from labctl.domain.errors import InputError
from labctl.domain.rcs import Processing, ReadOptions
from labctl.rcs import linear_prediction as linear
from labctl.rcs.backtest import score_sweep
from labctl.rcs.calibration import process
from labctl.rcs.extrapolation import extrapolate
from labctl.rcs.readers import read_sweeps
from labctl.rcs.sweep import Sweep
from tests.rcs.echoes import PAPER_HZ, TABLE_2, db, equation_3, noisy, random_target

HZ = np.linspace(8e9, 11e9, 181)
KNOWN = 121  # half of its band again ends at the last of HZ


def judged(value, method="auto", hz=HZ):
    """The error in dB over the last third, and the share of it that the band covers."""
    known = 2 * (len(value) - 1) // 3 + 1
    made = extrapolate(hz[:known], value[:known], (len(value) - known) / (known - 1), method)
    truth_db = db(value[known:])
    return np.abs(made.rcs_db - truth_db).mean(), np.mean((made.low_db <= truth_db) & (truth_db <= made.high_db))


def clutter(seed):
    return np.random.default_rng(seed).standard_normal(2 * len(HZ)).view(complex)


@pytest.mark.parametrize("method", ["auto", "gtd", "scm-ann"])
def test_table_2_is_carried_on_by_half_its_band_on_the_same_step(method):
    made = extrapolate(PAPER_HZ, equation_3(PAPER_HZ, TABLE_2), 0.5, method)
    assert made.frequency_hz == pytest.approx(10e9 + 1.6e6 * np.arange(1000, 1500), abs=1)
    assert np.abs(made.rcs_db - db(equation_3(made.frequency_hz, TABLE_2, 10e9))).mean() < 0.02
    assert made.skilful and made.backtest_error_db < 0.02 < 3 < made.no_skill_error_db


def test_auto_beats_gtd_on_crowded_targets_and_its_band_covers_about_90_percent():
    targets = [noisy(random_target(HZ, 25, 3, seed), 30, seed) for seed in range(20)]
    (auto_db, covered), (gtd_db, gtd_covered) = (np.mean([judged(v, m) for v in targets], 0) for m in ("auto", "gtd"))
    assert auto_db < 0.9 * gtd_db
    assert 0.8 < covered < 0.97 and 0.8 < gtd_covered < 0.97


def test_clutter_shows_no_skill_and_is_predicted_nearly_as_well_as_by_its_true_median():
    made = [extrapolate(HZ, clutter(seed)) for seed in range(10)]
    assert not any(each.skilful for each in made)
    truth_db = db([clutter(seed)[:90] for seed in range(10, 20)])
    least_db = np.abs(truth_db - 10 * np.log10(2 * np.log(2))).mean()
    assert np.abs([each.rcs_db for each in made] - truth_db).mean() < 1.1 * least_db


def test_a_gate_does_not_let_the_back_test_see_its_answer():
    gating = Processing(gate=(-0.2, 0.2))
    sweeps = [process(Sweep.at_aspect(HZ, clutter(seed)), gating) for seed in range(12)]
    other_end = process(Sweep.at_aspect(HZ, np.r_[clutter(0)[:120], clutter(1)[120:]]), gating)
    assert np.array_equal(other_end.backtest_value, sweeps[0].backtest_value)
    honest = np.mean([extrapolate(HZ, s.value, backtest_value=s.backtest_value).backtest_error_db for s in sweeps])
    assert honest > 1.3 * np.mean([extrapolate(HZ, sweep.value).backtest_error_db for sweep in sweeps])


def test_the_score_tells_a_target_that_changes_in_its_last_third():
    value = equation_3(PAPER_HZ, TABLE_2)
    steady, changed = score_sweep(PAPER_HZ, value), score_sweep(PAPER_HZ, value * np.where(np.arange(1000) < 666, 1, 2))
    assert len(steady.model.centres) == 6 and steady.model.fit_error_db + steady.backtest_error_db < 0.01
    assert changed.backtest_error_db == pytest.approx(6.02, abs=0.01)


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.floats(-120, 120), st.sampled_from(["auto", "gtd"]))
def test_a_gain_only_shifts_the_result(seed, gain_db, method):
    value = noisy(random_target(HZ, 4, 4, seed), 30, seed)[:KNOWN]
    plain, scaled = (extrapolate(HZ[:KNOWN], value * 10 ** (g / 20), 0.5, method) for g in (0, gain_db))
    assert scaled.rcs_db == pytest.approx(plain.rcs_db + gain_db, abs=0.01)
    assert scaled.high_db == pytest.approx(plain.high_db + gain_db, abs=0.01)


SHAPES = {
    "noise": lambda n: np.random.default_rng(n).standard_normal(2 * n).view(complex),
    "zeros": lambda n: np.zeros(n, complex),
    "constant": lambda n: np.ones(n, complex),
    "first alone": lambda n: np.eye(1, n, dtype=complex)[0],
    "last alone": lambda n: np.eye(1, n, n - 1, dtype=complex)[0],
    "alternating": lambda n: (-1 + 0j) ** np.arange(n),
    "growing": lambda n: np.geomspace(1e-9, 1e9, n) + 0j,
}


@pytest.mark.parametrize("method", ["auto", "gtd"])
@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=8)
@given(st.integers(12, 80), st.sampled_from([0, 1e5, 9e9]), st.floats(0.001, 2))
def test_any_sweep_gives_finite_levels_within_their_band(method, shape, points, start_hz, fraction):
    made = extrapolate(start_hz + 1e7 * np.arange(points), SHAPES[shape](points), fraction, method)
    assert np.isfinite([made.low_db, made.high_db]).all()
    assert (made.low_db <= made.rcs_db).all() and (made.rcs_db <= made.high_db).all()
    assert 0 <= len(made.rcs_db) - fraction * (points - 1) + 1e-5 < 1.001


@pytest.mark.parametrize(
    ("points", "fraction", "method", "cause"),
    [
        (11, 0.5, "auto", "at least 12"),
        (50, 2.1, "auto", "at most 2"),
        (50, np.nan, "gtd", "above 0"),
        (50, 1, "x", "choose"),
    ],
)
def test_what_cannot_be_extrapolated_is_refused(points, fraction, method, cause):
    with pytest.raises(InputError, match=cause):
        extrapolate(HZ[:points], clutter(0)[:points], fraction, method)


def test_burg_and_least_squares_find_a_known_autoregression_and_its_variance():
    pole = 0.9 * np.exp(1j)
    echo = signal.lfilter([1], [1, -pole], np.random.default_rng(0).standard_normal(40_000).view(complex))[:, None]
    for mean, variance in (*linear.burg(echo, 3, (1,)), linear.covariance(echo, 3, 1)):
        assert mean[:, 0] == pytest.approx(echo[-1] * pole ** np.arange(1, 4), rel=0.2)
        assert variance == pytest.approx(2 * np.cumsum(0.81 ** np.arange(3)), rel=0.1)


def test_iaa_and_wiener_prediction_equal_their_definitions_in_dense_matrices():
    echo = clutter(0)[:16, None]
    steering = np.exp(2j * np.pi * np.outer(np.arange(20), np.arange(128)) / 128)
    known, power = steering[:16], np.full(128, np.mean(np.abs(echo) ** 2) / 128)
    for _ in range(10):
        filters = linalg.solve((known * power) @ known.conj().T, known).conj()
        power = np.abs(echo[:, 0] @ filters / (filters * known).sum(axis=0)) ** 2 * 16 / 128
    assert linear.iaa_profile(echo) == pytest.approx(power, rel=1e-5)
    covariance = (steering * power) @ steering.conj().T
    gain = covariance[16:, :16] @ linalg.inv(covariance[:16, :16])
    mean, variance = linear.wiener(echo, 4, power)
    assert mean == pytest.approx(gain @ echo)
    assert variance == pytest.approx((covariance[16:, 16:] - gain @ covariance[:16, 16:]).diagonal().real)


@pytest.mark.parametrize(("name", "options"), [("spheres_hh.csv", {}), ("boat.ffe", {"polarization": "VV"})])
def test_auto_beats_gtd_on_public_sweeps(reference_data, name, options):
    sweeps = read_sweeps(reference_data / "rcs" / name, name, ReadOptions(**options))
    auto_db, gtd_db = (np.mean([judged(s.value, m, s.frequency_hz)[0] for s in sweeps]) for m in ("auto", "gtd"))
    assert auto_db < 0.9 * gtd_db
