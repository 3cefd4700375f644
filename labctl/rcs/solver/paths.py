"""Echoes in a form that holds at every frequency: real weights at ranges.

    echo = j / (2 sqrt(pi) k) * sum(weight * exp(-2 j k range))

The integral of exp(-2 j k range) along a line or over a triangle is a divided difference of it at the corners (Hermite
and Genocchi). Edge currents fall as 1 / k and surface currents do not, so both come to this one form.
"""

from dataclasses import dataclass

import numpy as np

from labctl.rcs.sweep import Reals

CHANNELS = {"HH": 0, "VV": 1, "HV": 2, "VH": 2}
_CLOSEST = 1e-4  # wavelengths; corners at one range are moved this far apart, so that their difference can be divided


@dataclass(frozen=True)
class Paths:
    range_m: Reals  # from the mesh's centre
    weight: Reals  # a column for each channel


def of_lines(range_m: Reals, strength_m: Reals, wavelength_m: float) -> Paths:
    """Lines whose echo is the mean of strength exp(-2 j k range) / sqrt(pi), given the ranges of their ends."""
    middle_m = (range_m[:, 0] + range_m[:, 1]) / 2
    span_m = np.maximum(np.abs(range_m[:, 1] - range_m[:, 0]), _CLOSEST * wavelength_m)
    weight = _channels(strength_m) / span_m[:, None]
    return Paths(np.r_[middle_m - span_m / 2, middle_m + span_m / 2], np.vstack([-weight, weight]))


def of_triangles(range_m: Reals, strength_m2: Reals, wavelength_m: float) -> Paths:
    """Triangles whose echo is the mean of -j k strength exp(-2 j k range) / sqrt(pi), given their corners' ranges."""
    near_m, middle_m, far_m = np.sort(range_m, axis=1).T
    before_m, after_m = np.maximum([middle_m - near_m, far_m - middle_m], _CLOSEST * wavelength_m)
    divisors_m2 = np.array([before_m * (before_m + after_m), -before_m * after_m, after_m * (before_m + after_m)])
    weight = _channels(strength_m2) / divisors_m2[..., None]
    return Paths(np.r_[middle_m - before_m, middle_m, middle_m + after_m], weight.reshape(-1, 3))


def _channels(matrix: Reals) -> Reals:
    """Reciprocity makes HV equal VH. Ray methods only come near that, so both get the mean."""
    return np.column_stack([matrix[:, 0, 0], matrix[:, 1, 1], (matrix[:, 0, 1] + matrix[:, 1, 0]) / 2])
