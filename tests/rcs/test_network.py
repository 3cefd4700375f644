from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize

from labctl.domain.errors import InputError
from labctl.rcs import perceptron
from labctl.rcs.extrapolation import extrapolate
from labctl.rcs.network import Network, train
from labctl.rcs.sweep import Sweep
from tests.rcs.echoes import db, noisy, random_target

HZ = np.linspace(8e9, 12e9, 150)


def fading(seed):
    """A target whose level falls faster than any centre's can."""
    return noisy(random_target(HZ, 3, 4, seed) * (HZ / HZ[0]) ** -5, 25, seed)


@pytest.fixture(scope="module")
def network():
    return train([Sweep.at_aspect(HZ[:100], fading(seed)[:100]) for seed in range(60)])


def test_the_perceptron_learns_a_function_through_its_noise():
    rng = np.random.default_rng(0)
    inputs = rng.uniform(-2, 2, (900, 2))
    truth = np.sin(2 * inputs[:, 0]) * inputs[:, 1]
    targets = truth + rng.normal(0, 0.2, 900)
    weights = perceptron.fit(inputs[:700], targets[:700], rng)
    assert np.std(perceptron.output(weights, inputs[700:]) - truth[700:]) < 0.1


def test_the_jacobian_equals_finite_differences():
    rng = np.random.default_rng(0)
    weights, inputs = rng.normal(size=perceptron.weight_count(3)), rng.normal(size=(7, 3))
    slopes = optimize.approx_fprime(weights, perceptron.output, 1e-7, inputs)
    assert perceptron._jacobian(weights, inputs) == pytest.approx(slopes, abs=1e-5)


def test_a_network_corrects_the_trend_beyond_the_band_at_aspects_that_it_never_saw(network):
    def error_db(method):
        made = [(extrapolate(HZ[:100], v[:100], 0.5, method, network), v[100:]) for v in map(fading, range(100, 110))]
        return np.mean([np.abs(each.rcs_db - db(truth)) for each, truth in made])

    assert network.sweeps == 60 and network.test_error_db < network.gtd_test_error_db
    assert error_db("scm-ann") < 0.8 * error_db("gtd")


def test_a_network_survives_storage_and_anything_else_is_refused(network):
    assert Network.from_bytes(network.to_bytes()) == network
    for data in (b"", b"[]", b"\xff", replace(network, weights=(1.0,)).to_bytes()):
        with pytest.raises(InputError, match="train the model again"):
            Network.from_bytes(data)


def test_training_repeats_with_its_seed_and_leaves_out_what_cannot_be_fitted():
    good = Sweep.at_aspect(HZ[:30], fading(0)[:30])
    no_phase = replace(good, has_phase=False)
    assert train([good, no_phase], 3) == train([good], 3)
    with pytest.raises(InputError, match=r"no sweep to train on.*needs phase"):
        train([no_phase])
