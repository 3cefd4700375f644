import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labctl.predict.nrbo import minimise

# NRBO is drawn to the origin, so only shifted optima test it.
SHIFT = np.array([0.6, -0.4, 0.3, -0.7, 0.5])
FUNCTIONS = {
    "sphere": lambda x: np.sum((x - SHIFT) ** 2),
    "ellipsoid": lambda x: np.sum(np.arange(1, 6) ** 2 * (x - SHIFT) ** 2),
    "corner": lambda x: np.sum(np.abs(x - np.sign(SHIFT))),
}


def each(function):
    return lambda positions, to_beat: np.array([function(x) for x in positions])


@pytest.mark.parametrize("batch", [1, 30])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_it_beats_random_search_tenfold_on_shifted_functions(name, batch):
    function = FUNCTIONS[name]
    found = [minimise(each(function), np.zeros((1, 5)), 30, 100, seed, batch).value for seed in range(5)]
    drawn = [min(map(function, np.random.default_rng(seed).uniform(-1, 1, (3030, 5)))) for seed in range(5)]
    assert np.median(found) < np.median(drawn) / 10


@given(st.integers(1, 6), st.integers(3, 8), st.integers(1, 6), st.integers(0, 1000), st.booleans())
def test_it_keeps_to_its_cube_and_its_budget_and_returns_the_best_that_it_saw(size, population, iterations, seed, flat):
    seen = []

    def objective(x):
        seen.append((0.0 if flat else float(np.sum(np.sin(9 * x))), x.copy()))
        return seen[-1][0]

    with np.errstate(all="raise", under="ignore"):
        best = minimise(each(objective), np.zeros((1, size)), population, iterations, seed, 1 + seed % 4)
    assert len(seen) == population * (iterations + 1)
    assert not seen[0][1].any()
    assert all(np.abs(x).max() <= 1 for _, x in seen)
    assert best.value == min(value for value, _ in seen) == objective(best.position)
    assert best.convergence == sorted(best.convergence, reverse=True)
