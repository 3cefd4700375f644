"""The `auto` method: several models of the echo, weighted by how each did in the back-test."""

from collections.abc import Iterator

import numpy as np

from labctl.rcs import linear_prediction as linear
from labctl.rcs.backtest import Forecast, Task
from labctl.rcs.centres import fit_centres
from labctl.rcs.levels import error_db, level_db, median_magnitude
from labctl.rcs.sweep import Echo, Reals

_MOST_ROWS = 256  # for the models whose time is cubic
_HIGHEST_ORDER = 3000  # of Burg's, whose time would be quadratic
_SHARPNESS = 2.5  # a model with twice the back-test error has a sixth of the weight
_UNEXPLAINED = 0.9  # of the models' mean variance, as their errors partly cancel in the blend
_DOUBT, _TRUST = 0.5, 0.6


def blend(test: Task, answer: Echo, task: Task) -> tuple[Forecast, Forecast]:
    """The forecasts for the back-test and for the task."""
    tested, final = _models(test), _models(task)
    errors_db = np.array([error_db(level_db(magnitude), answer) for magnitude in median_magnitude(*tested)])
    weights = (errors_db + 1e-9) ** -_SHARPNESS
    # A model may suit the whole band better or worse than it did two thirds, and its own variance tells which.
    before, after = (variances.mean(axis=1) + 1e-100 for _, variances in (tested, final))
    return _blended(weights, *tested), _blended(weights * before / after, *final)


def _blended(weights: Reals, means: Echo, variances: Reals) -> Forecast:
    weights = weights / weights.sum()
    mean, variance = weights @ means, weights @ variances
    spread = np.sqrt(variance + weights @ np.abs(means - mean) ** 2)
    # Where the models are unsure, part of what they predict is noise that they fitted, whose phase is random.
    power = np.abs(mean) ** 2
    kept = 1 / (1 + _DOUBT * variance / (variance + power.mean() + 1e-300))
    return Forecast(median_magnitude(kept * mean, _UNEXPLAINED * variance + (1 - kept**2) * power), spread, _TRUST)


def _models(task: Task) -> tuple[Echo, Reals]:
    """The mean and the variance at each new frequency, in a row for each model."""
    count, model = len(task.new_hz), fit_centres(task.frequency_hz, task.value)
    # Antennas and targets change too much over more than 3:1 for the lower frequencies to help.
    near = task.frequency_hz >= task.frequency_hz[-1] / 3
    ratio, value = task.frequency_hz[near] / task.frequency_hz[-1], task.value[near]
    exponent, scale = _envelope_exponent(ratio, value), np.abs(value).max()
    envelope = scale * (task.new_hz / task.frequency_hz[-1]) ** exponent
    # A dither at the level of rounding errors keeps the matrices of constant and empty sweeps regular.
    level = value / (scale or 1) / ratio**exponent + 1e-13 * np.random.default_rng(0).standard_normal(len(value))
    means, variances = [model(task.new_hz)], [np.full(count, model.unexplained_power)]
    with np.errstate(over="ignore", invalid="ignore"):  # least squares can give an unstable model
        for mean, variance in _continuations(level, count):
            magnitude = np.fmin(np.abs(mean), 2 * np.abs(level).max())
            means.append(envelope * (magnitude * np.exp(1j * np.nan_to_num(np.angle(mean)))).ravel()[:count])
            variance = np.fmin(variance, np.mean(np.abs(level) ** 2))
            variances.append(envelope**2 * np.repeat(variance, mean.shape[1])[:count])
    return np.array(means), np.array(variances)


def _envelope_exponent(ratio: Reals, value: Echo) -> float:
    """The type of the target as a whole (Table 1), drawn towards 0 as far as fading leaves it uncertain."""
    blocks = np.array_split(np.arange(len(value)), min(8, len(value)))
    across = np.array([level_db(ratio[block]).mean() for block in blocks])
    up = level_db(np.array([np.sqrt(np.mean(np.abs(value[block]) ** 2)) for block in blocks]))
    across, up = across - across.mean(), up - up.mean()
    scatter = (up @ up - (across @ up) ** 2 / (across @ across)) / (len(blocks) - 2)
    return float(np.clip(across @ up / (across @ across + scatter), -1, 1))


def _continuations(value: Echo, count: int) -> Iterator[linear.Continuation]:
    orders = min(len(value) // 3, _HIGHEST_ORDER), min(len(value) // 2, _HIGHEST_ORDER)
    yield from linear.burg(value[:, None], count, orders)
    echoes, rows = _interleaved(value, count)
    for share in (1 / 4, 1 / 3, 2 / 5, 1 / 2):
        yield linear.covariance(echoes, rows, int(share * len(echoes)))
    yield linear.wiener(echoes, rows, linear.sparse_profile(echoes), coherence=2)
    for part in (value, value[len(value) // 2 :]):  # the upper half follows a target that changes with frequency
        echoes, rows = _interleaved(part, count)
        power = linear.iaa_profile(echoes)
        yield linear.wiener(echoes, rows, power)
        yield linear.wiener(echoes, rows, power, coherence=2)


def _interleaved(value: Echo, count: int) -> tuple[Echo, int]:
    """A long sweep as several with a coarser step, which share one folded range profile; and the rows to add."""
    columns = -(-len(value) // _MOST_ROWS)
    return value[len(value) % columns :].reshape(-1, columns), -(-count // columns)
