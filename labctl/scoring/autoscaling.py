"""Whether a radar has rescaled an image to fill its range, which hides how much brighter the interference made it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_SAMPLED_PIXELS = 20_000
_SAME_LEVEL = 0.02
_LOWEST_POWER_GAIN = 0.7


def is_autoscaled(reference: NDArray[Any], image: NDArray[Any]) -> bool:
    """Interference only adds power. So at a fixed gain the scene stays as strong, and the image gets brighter.

    A rescaled image has a weaker scene, although its peak, its bright end or its mean is just the reference's.
    """
    stride = max(1, round((reference.size / _SAMPLED_PIXELS) ** 0.5))
    x, y = (pixels[::stride, ::stride].astype(float).ravel() for pixels in (reference, image))
    power_x, power_y = x**2 - np.mean(x**2), y**2 - np.mean(y**2)
    if not (spread := np.sum(power_x**2)):
        return False
    gain = np.sum(power_x * power_y) / spread
    if gain + 4 * np.sqrt(np.sum((power_x * (power_y - gain * power_x)) ** 2)) / spread > _LOWEST_POWER_GAIN:
        return False
    # An image that saturates at a fixed gain has the same peak too, but far more pixels at it.
    at_peak_x, at_peak_y = (np.count_nonzero(pixels == pixels.max()) for pixels in (reference, image))
    if at_peak_y > 1.5 * at_peak_x + 3:
        return False
    return bool(np.isclose(_levels(reference, x), _levels(image, y), rtol=_SAME_LEVEL, atol=0).any())


def _levels(whole: NDArray[Any], sample: NDArray[Any]) -> list[float]:
    """What a display might hold constant."""
    return [float(whole.max()), np.percentile(sample, 99), sample.mean(), np.sqrt(np.mean(sample**2))]
