"""The paper's network: sigmoid neurons and a linear output, by Levenberg-Marquardt with Bayesian regularisation."""

import numpy as np
from scipy.special import expit

from labctl.rcs.sweep import Reals

NEURONS = 20
_ITERATIONS = 1000
_PATIENCE = 25  # iterations without a better validation error

Samples = tuple[Reals, Reals]  # a row of inputs for each target


def weight_count(inputs: int) -> int:
    return NEURONS * (inputs + 2) + 1


def output(weights: Reals, inputs: Reals) -> Reals:
    return _hidden(weights, inputs) @ weights[-NEURONS - 1 : -1] + float(weights[-1])


def fit(training: Samples, validation: Samples, generator: np.random.Generator) -> Reals:
    """The weights with the least validation error on the way."""
    inputs, targets = training
    weights = generator.normal(0, 0.5, weight_count(inputs.shape[1]))
    weights[-NEURONS - 1 :] = 0
    decay, damping, best = 0.01, 1.0, (np.inf, 0, weights)  # the decay is alpha / beta in equation 26

    def squared_error(weights: Reals, samples: Samples) -> float:
        return float(np.sum((output(weights, samples[0]) - samples[1]) ** 2))

    for iteration in range(_ITERATIONS):
        if (error := squared_error(weights, validation)) < 0.999 * best[0]:
            best = error, iteration, weights
        elif iteration > best[1] + _PATIENCE:
            break
        jacobian, residual = _jacobian(weights, inputs), targets - output(weights, inputs)
        curvature, axes = np.linalg.eigh(jacobian.T @ jacobian)
        # Equation 27's optimum (MacKay 1992), from the number of weights that the data determine.
        determined = np.sum(np.abs(curvature) / (np.abs(curvature) + decay))
        noise = residual @ residual / max(len(targets) - determined, 1)
        decay = float(np.clip(determined * noise / (weights @ weights), 1e-9, 1e9))
        gradient = axes.T @ (jacobian.T @ residual - decay * weights)
        objective = residual @ residual + decay * weights @ weights
        while damping < 1e10:
            trial = weights + axes @ (gradient / (curvature + decay + damping))
            if squared_error(trial, training) + decay * trial @ trial < objective:
                break
            damping *= 10
        else:
            break
        weights, damping = trial, max(damping / 10, 1e-9)
    return best[2]


def _hidden(weights: Reals, inputs: Reals) -> Reals:
    layer = weights[: -NEURONS - 1].reshape(-1, NEURONS)
    hidden: Reals = expit(inputs @ layer[:-1] + layer[-1])
    return hidden


def _jacobian(weights: Reals, inputs: Reals) -> Reals:
    hidden, ones = _hidden(weights, inputs), np.ones((len(inputs), 1))
    slope = hidden * (1 - hidden) * weights[-NEURONS - 1 : -1]
    return np.hstack([(inputs[:, :, None] * slope[:, None]).reshape(len(inputs), -1), slope, hidden, ones])
