"""Extrapolating a sweep to higher frequencies, with an error band and a verdict from its back-test."""

import math
from dataclasses import dataclass
from typing import get_args

import numpy as np

from labctl.domain.choices import Method
from labctl.domain.errors import InputError
from labctl.rcs.backtest import FEWEST_POINTS, Forecast, Task, split
from labctl.rcs.blend import blend
from labctl.rcs.centres import checked_frequencies_hz, fit_centres
from labctl.rcs.levels import error_db, level_db
from labctl.rcs.network import Network, train
from labctl.rcs.sweep import Echo, Reals, Sweep

LARGEST_FRACTION = 2.0
_QUANTILE = 0.93  # conformal prediction's 0.9 (n + 1) / n, for a back-test of some 30 independent samples
_ALLOWANCE = 1.25  # a target may change above its band in ways that no back-test shows
_DEEPEST_FADE = math.sqrt(math.log(0.95) / math.log(0.5))  # the 5% point of Rayleigh fading, over its median


@dataclass(frozen=True)
class Extrapolation:
    frequency_hz: Reals  # the new ones only
    rcs_db: Reals  # dBsm, if the sweep is calibrated
    low_db: Reals  # the 90% band
    high_db: Reals
    backtest_error_db: float
    no_skill_error_db: float  # of guessing the median level, in the same back-test
    skilful: bool


def extrapolate(
    frequency_hz: Reals,
    value: Echo,
    fraction: float = 0.5,
    method: Method = "auto",
    network: Network | None = None,
    backtest_value: Echo | None = None,
) -> Extrapolation:
    """By `fraction` of the band, rounded up to a whole step. Without a network, `scm-ann` learns from this sweep.

    A gated sweep needs its `backtest_value`, or else the back-test flatters it.
    """
    if method not in get_args(Method):
        raise InputError(f"there is no method {method!r}; choose from {', '.join(get_args(Method))}")
    if not 0 < fraction <= LARGEST_FRACTION:
        raise InputError(f"the fraction is {fraction:g}; it must be above 0 and at most {LARGEST_FRACTION:g}")
    frequency_hz = checked_frequencies_hz(Sweep.at_aspect(frequency_hz, value), FEWEST_POINTS)
    steps = np.arange(1, 1 + max(1, math.ceil(fraction * (len(value) - 1) - 1e-6)))
    task = Task(frequency_hz, value, frequency_hz[-1] + steps * np.ptp(frequency_hz) / (len(value) - 1))
    test, answer = split(frequency_hz, value, backtest_value)
    if method == "auto":
        tested, forecast = blend(test, answer, task)
    elif method == "gtd":
        tested, forecast = _gtd(test), _gtd(task)
    else:
        network = network or train([Sweep.at_aspect(frequency_hz, value)])
        tested, forecast = (Forecast(network.magnitude(each), _widening(each)) for each in (test, task))
        # It may have been trained on this very back-test, so it gets no credit there for beating the trend.
        tested = max(tested, _gtd(test), key=lambda each: error_db(level_db(each.magnitude), answer))
    misses = np.abs(tested.magnitude - np.abs(answer)) / (tested.spread + 1e-100)
    # One back-test has few independent samples, so a method's own variance also counts.
    margin = _ALLOWANCE * forecast.spread * np.quantile(misses, _QUANTILE) ** (1 - forecast.trust)
    low = np.maximum(forecast.magnitude - margin, _DEEPEST_FADE * forecast.magnitude)
    tested_db, guess_db = level_db(tested.magnitude), float(np.median(level_db(test.value)))
    return Extrapolation(
        task.new_hz,
        level_db(forecast.magnitude),
        level_db(low),
        level_db(forecast.magnitude + margin),
        error_db(tested_db, answer),
        error_db(guess_db, answer),
        _is_skilful(tested_db, guess_db, answer),
    )


@dataclass(frozen=True)
class Extrapolator:
    """The options of `extrapolate`, as work that can be sent to another process."""

    fraction: float
    method: Method
    network: Network | None

    def __call__(self, sweep: Sweep) -> Extrapolation:
        frequency_hz = sweep.even_frequencies_hz()
        return extrapolate(frequency_hz, sweep.value, self.fraction, self.method, self.network, sweep.backtest_value)

    def each(self, sweeps: list[Sweep]) -> list[Extrapolation]:
        return list(map(self, sweeps))


def _gtd(task: Task) -> Forecast:
    return Forecast(fit_centres(task.frequency_hz, task.value).magnitude(task.new_hz), _widening(task))


def _widening(task: Task) -> Reals:
    """For methods that have no variance of their own: a fit error, and one that grows as a random walk."""
    return np.sqrt(0.1 + task.reach)


def _is_skilful(tested_db: Reals, guess_db: float, answer: Echo) -> bool:
    """Clearly better than the guess; or within 1 dB, as for a lone centre, whose level the guess has right too."""
    if error_db(tested_db, answer) < 1:
        return bool(answer.any())
    gain_db = np.abs(guess_db - level_db(answer)) - np.abs(tested_db - level_db(answer))
    runs_db = [run.mean() for run in np.array_split(gain_db, min(8, len(answer)))]  # neighbours are not independent
    chance_db = 1.5 * np.std(runs_db, ddof=1) / np.sqrt(len(runs_db))
    return bool(gain_db.mean() > max(chance_db, 0.1 * error_db(guess_db, answer)))
