"""Whether a radar has rescaled an image to fill its range, which hides how much brighter the interference made it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_SAMPLED_PIXELS = 20_000
_BRIGHT_SHARE = 0.02
_DIMMED = 0.85
_SAME_LEVEL = 0.02
_FULL_SCALES = (1, 2**15 - 1, 2**16 - 1)


def is_autoscaled(reference: NDArray[Any], image: NDArray[Any]) -> bool:
    """Interference only adds power, so at a fixed gain the scene's bright points get no dimmer on average.

    In a rescaled image they do, although its peak, its bright end or its mean is just the reference's.
    """
    if _peak_at_full_scale(reference) and _peak_at_full_scale(image) and not np.array_equal(reference, image):
        return True
    stride = max(1, round((reference.size / _SAMPLED_PIXELS) ** 0.5))
    x, y = (pixels[::stride, ::stride].astype(float).ravel() for pixels in (reference, image))
    bright = x >= np.quantile(x, 1 - _BRIGHT_SHARE)
    if y[bright].mean() + 3 * y[bright].std() / np.sqrt(bright.sum()) >= _DIMMED * x[bright].mean():
        return False
    # An image that saturates at a fixed gain has the same peak too, but more pixels at it.
    at_peak_x, at_peak_y = (np.count_nonzero(pixels == pixels.max()) for pixels in (reference, image))
    if at_peak_y > at_peak_x + 4 * np.sqrt(at_peak_x) + 3:
        return False
    return bool(np.isclose(_levels(reference, x), _levels(image, y), rtol=_SAME_LEVEL, atol=0).any())


def _peak_at_full_scale(pixels: NDArray[Any]) -> bool:
    """Saturation would put more than one pixel there."""
    peak = pixels.max()
    return any(abs(peak / scale - 1) < 1e-6 for scale in _FULL_SCALES) and np.count_nonzero(pixels == peak) == 1


def _levels(whole: NDArray[Any], sample: NDArray[Any]) -> list[float]:
    """What a display might hold constant."""
    mean, deviation = float(whole.mean(dtype=float)), float(whole.std(dtype=np.float32))
    return [float(whole.max()), np.percentile(sample, 99), mean, np.hypot(mean, deviation), mean + 3 * deviation]
