"""Whether two images show the same thing, wherever in the frame."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def best_correlation(first: NDArray[Any], second: NDArray[Any]) -> float:
    """The highest Pearson correlation over all circular shifts; 0 if either is blank."""
    if not (np.ptp(first) and np.ptp(second)):
        return 0.0
    x, y = (image - image.mean(dtype=float) for image in (first, second))
    products = np.fft.irfft2(np.fft.rfft2(x) * np.fft.rfft2(y).conj(), x.shape)
    return float(products.max() / (np.linalg.norm(x) * np.linalg.norm(y)))
