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
_STRIP_PIXELS = 2**14
_DOT_PIXELS = 10_000  # more would wake BLAS's threads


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


def check_comparable(reference: NDArray[Any], image: NDArray[Any]) -> None:
    if reference.shape != image.shape:
        raise InputError(f"the reference has shape {reference.shape} and the image {image.shape}; they must match")
    if min(reference.shape) < _WINDOW:
        raise InputError(f"the images have shape {reference.shape}; SSIM needs {_WINDOW} pixels each way")


def compare(reference: Grey, image: Grey) -> Metrics:
    check_comparable(reference, image)
    count = reference.size
    sum_x, sum_y, sum_xx, sum_yy, sum_xy = _sums(reference, image)
    variance_x, variance_y = (count * sum_xx - sum_x**2) / count**2, (count * sum_yy - sum_y**2) / count**2
    covariance = (count * sum_xy - sum_x * sum_y) / count**2
    squared_error = (sum_xx + sum_yy - 2 * sum_xy) / count
    return Metrics(
        pcc=covariance / math.sqrt(variance_x * variance_y) if variance_x and variance_y else 0.0,
        ssim=_mean_ssim(reference, image),
        ssim_global=_ssim(
            [((sum_x + sign * sum_y) / count) ** 2 for sign in (1, -1)],
            [variance_x + variance_y + sign * 2 * covariance for sign in (1, -1)],
        ),
        psnr_db=min(PSNR_CAP_DB, 10 * math.log10(255**2 / squared_error)) if squared_error else PSNR_CAP_DB,
    )


def _sums(reference: Grey, image: Grey) -> list[int]:
    """Of x, y, xx, yy and xy. They are exact, so a flat image has a variance of exactly 0."""
    totals, flat = np.zeros(5), (reference.ravel(), image.ravel())
    for start in range(0, reference.size, _DOT_PIXELS):
        x, y = (pixels[start : start + _DOT_PIXELS].astype(float) for pixels in flat)
        totals += x.sum(), y.sum(), x @ x, y @ y, x @ y
    return [int(total) for total in totals]


def _ssim(squared_means: Any, variances: Any) -> Any:
    """Equation 2, from the statistics of x + y and of x - y, in that order. This form needs four filters, not five."""
    luminance, structure = squared_means[0] + 2 * _C1, variances[0] + 2 * _C2
    agreement = (luminance - squared_means[1]) * (structure - variances[1])
    luminance += squared_means[1]
    structure += variances[1]
    return agreement / (luminance * structure)


def _mean_ssim(reference: Grey, image: Grey) -> float:
    """Wang's mean SSIM over every Gaussian window that fits, in strips that stay in the processor's cache."""
    rows, columns = (size - _WINDOW + 1 for size in reference.shape)
    height, width = max(1, _STRIP_PIXELS // columns // _TILE) * _TILE, -(-columns // _TILE) * _TILE
    terms = np.zeros((4, height + _WINDOW - 1, width + _WINDOW - 1), np.float32)
    smoothing, total = _Smoothing(terms), 0.0
    for top in range(0, rows, height):
        x, y = (grey[top : top + height + _WINDOW - 1].astype(np.int16) for grey in (reference, image))
        # Centring the sum keeps single precision from costing digits in its variance.
        terms[0, : len(x), : x.shape[1]], terms[1, : len(x), : x.shape[1]] = x + y - 255, x - y
        np.square(terms[:2], out=terms[2:])
        means, variances = np.split(smoothing(), 2)
        variances -= np.square(means)
        means[0] += 255
        ssim = _ssim(np.square(means, out=means), variances)
        total += float(ssim[: rows - top, :columns].sum())
    return total / int(rows * columns)


class _Smoothing:
    """The Gaussian filter of a stack of maps whose content changes between calls."""

    def __init__(self, maps: NDArray[np.float32]) -> None:
        count, height, width = maps.shape
        span, height = _BAND.shape[1], height - _WINDOW + 1
        self._row_tiles = sliding_window_view(maps, span, axis=1)[:, ::_TILE].swapaxes(2, 3)
        self._half = np.empty((count, height // _TILE, _TILE, width), np.float32)
        self._column_tiles = sliding_window_view(self._half.reshape(-1, width), span, axis=1)[:, ::_TILE].swapaxes(0, 1)
        self._out = np.empty((count, height, width - _WINDOW + 1), np.float32)
        self._out_tiles = self._out.reshape(count * height, -1, _TILE).swapaxes(0, 1)

    def __call__(self) -> NDArray[np.float32]:
        np.matmul(_BAND, self._row_tiles, out=self._half)
        np.matmul(self._column_tiles, _BAND.T, out=self._out_tiles)
        return self._out
