"""Levels in decibels, and the error between two sets of them."""

import numpy as np

from labctl.rcs.sweep import Echo, Reals

FLOOR_DB = -300.0  # stands for zero, so that every level is finite


def level_db(value: Echo | Reals | float) -> Reals:
    """dBsm, if the value is calibrated (equation 24)."""
    level: Reals = 20 * np.log10(np.maximum(np.abs(value), 10 ** (FLOOR_DB / 20)))
    return level


def error_db(predicted_db: Reals | float, measured: Echo) -> float:
    """The mean absolute difference (equations 28 and 29)."""
    return float(np.abs(predicted_db - level_db(measured)).mean())


def median_magnitude(mean: Echo, variance: Reals | float) -> Reals:
    """Of a complex Gaussian (Rice's distribution), to within 1%. The median has the least mean absolute error in dB."""
    power = np.abs(mean) ** 2
    share = 0.5 + (np.log(2) - 0.5) * np.exp(-1.6 * power / (variance + 1e-9 * power + 1e-300))
    magnitude: Reals = np.sqrt(power + share * variance)
    return magnitude
