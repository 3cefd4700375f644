import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from labctl.domain.errors import InputError
from labctl.domain.rcs import Processing, ReadOptions
from labctl.rcs import esprit
from labctl.rcs.calibration import process
from labctl.rcs.centres import fit_centres
from labctl.rcs.levels import median_magnitude
from labctl.rcs.profile import range_profile
from labctl.rcs.readers import read_sweeps
from tests.rcs.echoes import PAPER_HZ, TABLE_2, C, equation_3, noisy


def found(frequency_hz, value, centre_m=0.0):
    """Type, range and amplitude, by rising range."""
    centres = sorted(fit_centres(frequency_hz, value, centre_m).centres, key=lambda centre: centre.range_m)
    return [(centre.alpha, centre.range_m, centre.amplitude) for centre in centres]


def is_table_2(centres):
    return len(centres) == 6 and all(
        alpha == row[0] and abs(range_m - row[1]) < 1e-3 and abs(abs(amplitude) / row[2] - 1) < 0.005
        for (alpha, range_m, amplitude), row in zip(centres, TABLE_2, strict=True)
    )


def test_table_2_is_recovered_with_its_phases_and_rebuilds_the_echo_beyond_the_band():
    echo = equation_3(PAPER_HZ, TABLE_2)
    assert np.array(found(PAPER_HZ, echo)) == pytest.approx(np.array(TABLE_2), abs=1e-3)
    model, higher_hz = fit_centres(PAPER_HZ, echo), PAPER_HZ + 1.6e9
    assert model(higher_hz) == pytest.approx(equation_3(higher_hz, TABLE_2, 10e9), abs=1e-3)
    assert model.fit_error_db < 1e-3


def test_table_2_is_recovered_in_95_of_100_trials_at_40_db():
    echo = equation_3(PAPER_HZ, TABLE_2)
    assert sum(is_table_2(found(PAPER_HZ, noisy(echo, 40, seed))) for seed in range(100)) >= 95


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(1, 12), st.integers(150, 700), st.floats(-6, 6))
def test_any_resolved_centres_are_recovered_at_any_scale(seed, count, points, log_scale):
    rng, hz = np.random.default_rng(seed), np.linspace(8e9, 12e9, points)
    cells = np.sort(rng.choice(np.arange(-60, 60, 3), count, replace=False)) + rng.random(count)
    sizes = 10 ** (log_scale + rng.uniform(-1, 0, count)) * np.exp(2j * np.pi * rng.random(count))
    centres = list(zip(rng.integers(-2, 3, count) / 2, cells * C / 8e9, sizes, strict=True))
    alphas, ranges_m, amplitudes = zip(*found(hz, noisy(equation_3(hz, centres), 60, seed)), strict=True)
    assert list(alphas) == [centre[0] for centre in centres]
    assert ranges_m == pytest.approx(cells * C / 8e9, abs=1e-4)
    assert np.abs(amplitudes) == pytest.approx(np.abs(sizes), rel=0.01, abs=0)


@pytest.mark.parametrize("phase", np.arange(6))
def test_two_centres_a_quarter_of_a_cell_apart_are_told_apart_at_any_phase(phase):
    centres = [(0, 1.0, 1), (0, 1.0 + C / 3.2e9 / 4, 0.8 * np.exp(1j * phase))]
    ranges_m = [range_m for _, range_m, _ in found(PAPER_HZ, noisy(equation_3(PAPER_HZ, centres), 60, 0))]
    assert ranges_m == pytest.approx([centre[1] for centre in centres], abs=1e-3)


def test_a_scatterer_that_is_no_gtd_centre_is_not_split_into_some_that_cancel():
    value = equation_3(PAPER_HZ, [(0, 1.0, 1)]) * np.sinc((PAPER_HZ - 10.8e9) / 3e9) * (PAPER_HZ / 10.8e9) ** 3
    first, *others = fit_centres(PAPER_HZ, value).centres
    assert first.range_m == pytest.approx(1.0, abs=0.02) and first.level_db == pytest.approx(-1, abs=2)
    assert all(other.level_db < first.level_db - 10 for other in others)


def test_noise_and_silence_have_no_centres():
    noises = np.random.default_rng(0).standard_normal((30, 2000)).view(complex)
    assert not any(fit_centres(PAPER_HZ, value).centres for value in (*noises, np.zeros(1000, complex)))
    assert fit_centres(PAPER_HZ, noises[0]).unexplained_power == pytest.approx(2, rel=0.1)


def test_ranges_beyond_the_unambiguous_range_are_given_about_a_chosen_centre():
    value = equation_3(PAPER_HZ, [(0.5, 201.0, 2)])
    assert found(PAPER_HZ, value)[0][1] == pytest.approx(201 - 2 * C / 3.2e6)
    assert found(PAPER_HZ, value, 200)[0] == pytest.approx((0.5, 201, 2), abs=1e-3)


def test_a_lone_centre_peaks_in_the_range_profile_at_its_range_and_level():
    profile = range_profile(PAPER_HZ, equation_3(PAPER_HZ, [(0, -3.3, 0.1)]))
    assert profile.range_m[profile.level_db.argmax()] == pytest.approx(-3.3, abs=0.006)
    assert profile.level_db.max() == pytest.approx(-20, abs=0.05)


def test_esprit_finds_the_poles_of_damped_exponentials():
    poles = np.array([0.99 * np.exp(-2j), np.exp(0.3j), 1.002 * np.exp(0.35j)])
    found = esprit.poles((poles ** np.arange(300)[:, None]).sum(axis=1), 20)
    assert sorted(found, key=np.angle) == pytest.approx(poles, abs=1e-6)


@pytest.mark.parametrize("mean", [0, 0.3, 1, 2, 10])
def test_the_likely_magnitude_is_the_median_of_rices_distribution(mean):
    median = stats.rice.median(mean * np.sqrt(2), scale=np.sqrt(0.5))
    assert median_magnitude(np.array([mean + 0j]), 1.0) == pytest.approx(median, rel=0.01)


@pytest.mark.parametrize(
    ("hz", "value", "cause"),
    [
        (np.geomspace(1e9, 9e9, 50), np.ones(50), "uneven"),
        (PAPER_HZ[:3], np.ones(3), "at least 4"),
        (PAPER_HZ[:5], np.array([1, 1, np.nan, 1, 1]), "1 of its 5 values are not finite"),
    ],
)
def test_a_sweep_that_cannot_be_fitted_is_refused(hz, value, cause):
    with pytest.raises(InputError, match=cause):
        fit_centres(hz, value + 0j)


def test_the_hfss_spheres_are_the_two_strongest_centres(reference_data):
    sweeps = read_sweeps(reference_data / "rcs/spheres_hh.csv", "spheres.csv", ReadOptions())
    ahead = min(sweeps, key=lambda sweep: abs(sweep.phi_deg[0]))
    first, second, third, *_ = fit_centres(ahead.frequency_hz, ahead.value).centres
    assert (first.range_m, second.range_m) == pytest.approx((-0.305, -3.197), abs=0.02)
    assert (first.level_db, second.level_db) == pytest.approx((-6.5, -8.7), abs=0.5) and third.level_db < -20


@pytest.mark.parametrize("band", [None, "2.055GHz:6.5GHz"])
@pytest.mark.parametrize(("name", "range_m"), [("vna_20.S2P", 0.411), ("vna_40.S2P", 0.609)])
def test_a_measured_target_is_the_strongest_centre(reference_data, name, range_m, band):
    [target], [empty] = (
        read_sweeps(reference_data / "rcs" / n, n, ReadOptions(trace="S21")) for n in (name, "vna_MC.S2P")
    )
    sweep = process(target, Processing(band=band), empty)
    assert fit_centres(sweep.frequency_hz, sweep.value).centres[0].range_m == pytest.approx(range_m, abs=0.02)
