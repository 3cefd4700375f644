"""The Newton-Raphson-based optimiser (Sowmya et al. 2024): equations 8 to 28 of the SAR paper.

Where the authors' code differs from the printed equations, this follows the code. Unlike that code, it keeps the worst
point up to date and guards its divisions. The search is drawn towards the origin, so it runs in the cube [-1, 1],
whose centre the caller should map to a good default.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
# From positions, and the value that each has to beat, to their values. It may give up on one that will not.
Objective = Callable[[Vector, Vector], Vector]

_TRAP_AVOIDANCE_RATE = 0.6  # DF
_SMALLEST_DIVISOR = 1e-12


@dataclass(frozen=True)
class Optimum:
    position: Vector
    value: float
    convergence: list[float]  # the best value at the start and after each iteration


def minimise(
    objective: Objective, starts: Vector, population: int, iterations: int, seed: int, batch: int = 1
) -> Optimum:
    """Tries population x (iterations + 1) positions, the rows of `starts` first.

    The authors move one member at a time. With a larger `batch`, that many are proposed together, to be tried at once.
    """
    rng = np.random.default_rng(seed)
    positions = rng.uniform(-1, 1, (population, starts.shape[1]))  # equation 8
    positions[: len(starts)] = starts
    values = objective(positions, np.full(population, np.inf))
    convergence = [float(values.min())]
    for iteration in range(1, iterations + 1):
        delta = (1 - 2 * iteration / iterations) ** 5  # equation 12
        for members in np.split(np.arange(population), range(batch, population, batch)):
            candidates = np.array([_propose(positions[n], positions, values, delta, rng) for n in members])
            better = (found := objective(candidates, values[members])) < values[members]
            positions[members[better]], values[members[better]] = candidates[better], found[better]
        convergence.append(float(values.min()))
    return Optimum(positions[values.argmin()], convergence[-1], convergence)


def _propose(x: Vector, positions: Vector, values: Vector, delta: float, rng: np.random.Generator) -> Vector:
    best, worst = positions[values.argmin()], positions[values.argmax()]
    first, second = positions[rng.choice(len(positions), 2, replace=False)]
    rho = rng.random() * (best - x) + rng.random() * (first - second)  # equation 15
    candidate = _search(x, best, worst, rho, delta, rng)
    if rng.random() < _TRAP_AVOIDANCE_RATE:
        candidate = _avoid_trap(candidate, x, best, positions.mean(axis=0), delta, rng)
    return np.clip(candidate, -1, 1)


def _newton_step(x: Vector, best: Vector, worst: Vector, dx: Vector, rng: np.random.Generator) -> Vector:
    """Equations 11 and 17."""
    divisor = 2 * (worst + best - 2 * x)
    return rng.normal() * (worst - best) * dx / np.copysign(np.maximum(np.abs(divisor), _SMALLEST_DIVISOR), divisor)


def _search(x: Vector, best: Vector, worst: Vector, rho: Vector, delta: float, rng: np.random.Generator) -> Vector:
    """The Newton-Raphson search rule."""
    dx = rng.random(x.size) * np.abs(best - x)  # equation 13
    middle = np.mean(x - _newton_step(x, best, worst, dx, rng) + rng.random() * rho + x)  # equation 20
    y_worst = rng.random() * (middle + rng.random() * dx)  # equation 18
    y_best = rng.random() * (middle - rng.random() * dx)  # equation 19
    move = rho - _newton_step(x, y_best, y_worst, dx, rng)
    x1, x2 = x + move, best + move  # equations 21 and 22
    x3 = x - delta * (x2 - x1)  # equation 24
    a1, a2 = rng.random((2, x.size))
    return np.asarray(a1 * (a1 * x1 + (1 - a2) * x2) + (1 - a2) * x3)  # equation 23


def _avoid_trap(
    candidate: Vector, x: Vector, best: Vector, mean: Vector, delta: float, rng: np.random.Generator
) -> Vector:
    """Equations 25 to 28."""
    theta1, theta2 = rng.uniform(-1, 1), rng.uniform(-0.5, 0.5)
    mu1, mu2 = (3 * rng.random(), rng.random()) if rng.random() < 0.5 else (1.0, 1.0)
    return (
        (candidate if mu1 < 0.5 else best) + theta1 * (mu1 * best - mu2 * x) + theta2 * delta * (mu1 * mean - mu2 * x)
    )
