"""PCC, SSIM and PSNR of two 8-bit images: equations 1 to 3 of the SAR paper."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from labctl.domain.errors import InputError
from labctl.scoring.grey import Grey

PSNR_CAP_DB = 100.0
_C1, _C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
_WINDOW, _SIGMA = 11, 1.5
_TILE = 16
_STRIP_PIXELS = 2**15


def _banded_gaussian() -> NDArray[np.float32]:
    """Smooths `_TILE` samples at once. As a matrix product the filter runs several times faster than as a loop."""
    weights = np.exp(-0.5 * ((np.arange(_WINDOW) - _WINDOW // 2) / _SIGMA) ** 2)
    return np.array([np.pad(weights / weights.sum(), (k, _TILE - 1 - k)) for k in range(_TILE)], np.float32)


_BAND = _banded_gaussian()


@dataclass(frozen=True)
class Metrics:
    pcc: float
    ssim: float
    ssim_global: float
    psnr_db: float


def compare(reference: Grey, image: Grey) -> Metrics:
    if reference.shape != image.shape:
        raise InputError(f"the reference has shape {reference.shape} and the image {image.shape}; they must match")
    if min(reference.shape) < _WINDOW:
        raise InputError(f"the images have shape {reference.shape}; SSIM needs {_WINDOW} pixels each way")
    # Whole-number sums are exact, so a flat image has a variance of exactly 0.
    count = reference.size
    x, y = reference.astype(np.uint16), image.astype(np.uint16)
    sum_x, sum_y, sum_xx, sum_yy, sum_xy = (int(term.sum(dtype=np.uint64)) for term in (x, y, x * x, y * y, x * y))
    variance_x, variance_y = (count * sum_xx - sum_x**2) / count**2, (count * sum_yy - sum_y**2) / count**2
    covariance = (count * sum_xy - sum_x * sum_y) / count**2
    squared_error = (sum_xx + sum_yy - 2 * sum_xy) / count
    return Metrics(
        pcc=covariance / math.sqrt(variance_x * variance_y) if variance_x and variance_y else 0.0,
        ssim=_mean_ssim(reference, image),
        ssim_global=_ssim(
            sum_x / count, sum_y / count, variance_x + variance_y, squared_error - ((sum_x - sum_y) / count) ** 2
        ),
        psnr_db=min(PSNR_CAP_DB, 10 * math.log10(255**2 / squared_error)) if squared_error else PSNR_CAP_DB,
    )


def _ssim(mean_x: Any, mean_y: Any, variances: Any, difference_variance: Any) -> Any:
    """Equation 2, with twice the covariance written as the sum of the variances less that of the difference."""
    luminance = 1 - (mean_x - mean_y) ** 2 / (mean_x**2 + mean_y**2 + _C1)
    return luminance * (1 - difference_variance / (variances + _C2))


def _mean_ssim(reference: Grey, image: Grey) -> float:
    """Wang's mean SSIM over every Gaussian window that fits, in strips that stay in the processor's cache."""
    rows, columns = (size - _WINDOW + 1 for size in reference.shape)
    height, width = max(1, _STRIP_PIXELS // columns // _TILE) * _TILE, -(-columns // _TILE) * _TILE
    terms = np.zeros((4, height + _WINDOW - 1, width + _WINDOW - 1), np.float32)
    total = 0.0
    for top in range(0, rows, height):
        valid_rows = min(height, rows - top)
        strip = slice(top, top + valid_rows + _WINDOW - 1)
        x, y, squares, difference = terms[:, : valid_rows + _WINDOW - 1, : reference.shape[1]]
        # Centring keeps single precision from costing digits in the variances.
        x_centre, y_centre = (np.float32(round(grey[strip][::4, ::4].mean())) for grey in (reference, image))
        np.subtract(reference[strip], x_centre, out=x)
        np.subtract(image[strip], y_centre, out=y)
        np.add(x * x, y * y, out=squares)
        np.square(x - y, out=difference)
        mean_x, mean_y, squares, difference = _smooth_and_turn(_smooth_and_turn(terms))
        variances, difference_variance = squares - mean_x**2 - mean_y**2, difference - (mean_x - mean_y) ** 2
        ssim = _ssim(mean_x + x_centre, mean_y + y_centre, variances, difference_variance)
        total += float(ssim[:valid_rows, :columns].sum(dtype=float))
    return total / int(rows * columns)


def _smooth_and_turn(maps: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each map, filtered along its first axis and transposed."""
    count, length, width = maps.shape
    tiles = sliding_window_view(maps, _BAND.shape[1], axis=1)[:, ::_TILE]
    turned = np.empty((count, width, length - _WINDOW + 1), np.float32)
    np.matmul(tiles, _BAND.T, out=turned.reshape(count, width, -1, _TILE).swapaxes(1, 2))
    return turned
