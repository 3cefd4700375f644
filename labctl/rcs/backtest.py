"""Back-testing: fitting the first two thirds of a sweep, and predicting the last third."""

from dataclasses import dataclass

import numpy as np

from labctl.rcs.centres import CentreModel, checked_frequencies_hz, fit_centres
from labctl.rcs.levels import error_db, level_db
from labctl.rcs.sweep import Echo, Reals, Sweep

FEWEST_POINTS = 12


@dataclass(frozen=True)
class Task:
    """All that a method may know: a measured band, and the frequencies above it that it is to predict."""

    frequency_hz: Reals
    value: Echo
    new_hz: Reals

    @property
    def reach(self) -> Reals:
        """How far each new frequency lies beyond the band, as a fraction of the band."""
        return np.arange(1, len(self.new_hz) + 1) / len(self.value)


@dataclass(frozen=True)
class Forecast:
    magnitude: Reals
    spread: Reals  # in proportion to the error to expect in each magnitude; the back-test gives it its scale
    trust: float = 0.0  # how far the spread is a standard deviation as it stands, from 0 to 1


def split(frequency_hz: Reals, value: Echo, backtest_value: Echo | None = None) -> tuple[Task, Echo]:
    """The back-test of a sweep, and its right answer. `backtest_value` is as in a `Sweep`."""
    cut = 2 * len(value) // 3
    known = value[:cut] if backtest_value is None else backtest_value
    return Task(frequency_hz[:cut], known, frequency_hz[cut:]), value[cut:]


@dataclass(frozen=True)
class SweepScore:
    model: CentreModel  # with its fit error
    backtest_error_db: float


def score_sweep(
    frequency_hz: Reals, value: Echo, backtest_value: Echo | None = None, centre_m: float = 0.0
) -> SweepScore:
    """How well scattering centres describe a sweep, and how well they predict it, for the price of two fits."""
    frequency_hz = checked_frequencies_hz(Sweep.at_aspect(frequency_hz, value), FEWEST_POINTS)
    model, (test, answer) = fit_centres(frequency_hz, value, centre_m), split(frequency_hz, value, backtest_value)
    predicted = fit_centres(test.frequency_hz, test.value).magnitude(test.new_hz)
    return SweepScore(model, error_db(level_db(predicted), answer))
