"""The paper's network: sigmoid neurons and a linear output, by Levenberg-Marquardt with Bayesian regularisation."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from labctl.rcs.sweep import Reals

NEURONS = 20
_ITERATIONS = 1000
_PATIENCE = 10  # iterations without a better validation error
_FOLDS = 6  # of the 85% that is not for testing, so that 70% train and 15% validate, as in the paper
_STUCK = 1e10


def weight_count(inputs: int) -> int:
    return NEURONS * (inputs + 2) + 1


def output(weights: Reals, inputs: Reals) -> Reals:
    outputs: Reals = _hidden(weights, inputs) @ weights[-NEURONS - 1 : -1] + float(weights[-1])
    return outputs


def fit(inputs: Reals, targets: Reals, generator: np.random.Generator) -> Reals:
    """Each run of consecutive samples validates in turn, and training stops where their summed error is least.

    One small validation set would often stop it at the start, or far too late.
    """
    start = generator.normal(0, 0.5, weight_count(inputs.shape[1]))
    start[-NEURONS - 1 :] = 0
    folds = np.array_split(np.arange(len(targets)), _FOLDS)
    paths = [_steps(start, np.delete(inputs, fold, axis=0), np.delete(targets, fold)) for fold in folds]
    least, best = np.inf, 0
    for iteration in range(_ITERATIONS):
        predicted = [output(next(path), inputs[fold]) for path, fold in zip(paths, folds, strict=True)]
        if (error := np.abs(np.concatenate(predicted) - targets).sum()) < 0.999 * least:
            least, best = error, iteration
        elif iteration > best + _PATIENCE:
            break
    return next(itertools.islice(_steps(start, inputs, targets), best, None))


def _steps(weights: Reals, inputs: Reals, targets: Reals) -> Iterator[Reals]:
    """The weights before each iteration, without end."""
    decay, damping = 0.01, 1.0  # the decay is alpha / beta in equation 26
    while damping < _STUCK:
        yield weights
        jacobian, residual = _jacobian(weights, inputs), targets - output(weights, inputs)
        curvature, axes = np.linalg.eigh(jacobian.T @ jacobian)
        # Equation 27's optimum (MacKay 1992), from the number of weights that the data determine.
        determined = np.sum(np.abs(curvature) / (np.abs(curvature) + decay))
        noise = residual @ residual / max(len(targets) - determined, 1)
        decay = float(np.clip(determined * noise / (weights @ weights), 1e-9, 1e9))
        gradient = axes.T @ (jacobian.T @ residual - decay * weights)
        objective = residual @ residual + decay * weights @ weights
        while damping < _STUCK:
            trial = weights + axes @ (gradient / (curvature + decay + damping))
            if np.sum((output(trial, inputs) - targets) ** 2) + decay * trial @ trial < objective:
                weights, damping = trial, max(damping / 10, 1e-9)
                break
            damping *= 10
    yield from itertools.repeat(weights)


def _hidden(weights: Reals, inputs: Reals) -> Reals:
    layer = weights[: -NEURONS - 1].reshape(-1, NEURONS)
    hidden: Reals = expit(inputs @ layer[:-1] + layer[-1])
    return hidden


def _jacobian(weights: Reals, inputs: Reals) -> Reals:
    hidden, ones = _hidden(weights, inputs), np.ones((len(inputs), 1))
    slope = hidden * (1 - hidden) * weights[-NEURONS - 1 : -1]
    return np.hstack([(inputs[:, :, None] * slope[:, None]).reshape(len(inputs), -1), slope, hidden, ones])
