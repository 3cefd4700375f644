"""The whole-pixel shift between an image and its reference, by phase correlation."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Shift = tuple[int, int]  # rows and columns by which the scene has moved, towards higher indices

MAX_SHIFT_PIXELS = 16
_SMALLEST_SIDE = 11  # that can be scored
_LARGEST_SIDE = 1024  # the middle of a larger image says as much, sooner
# A match is clear when its peak stands this many standard deviations high, and this many above no shift at all,
# and is this many times any rival, such as a ghost of the scene.
_PEAK_SIGMAS, _LEAD_SIGMAS, _RIVAL_RATIO = 6, 3, 1.5


class Registration:
    def __init__(self, reference: NDArray[Any]) -> None:
        """It works on amplitudes, whose strong scatterers still show when the grey image is plain white."""
        self._middle = tuple(slice(k := max(0, (n - _LARGEST_SIDE) // 2), k + _LARGEST_SIDE) for n in reference.shape)
        self._taper = np.outer(*map(_taper, reference[self._middle].shape))
        self._reference = self._spectrum(reference).conj()
        reaches = [min(MAX_SHIFT_PIXELS, max(0, side - _SMALLEST_SIDE) // 6) for side in reference.shape]
        self._rows, self._columns = (np.arange(-reach, reach + 1) for reach in reaches)
        height, self._width = reference[self._middle].shape
        # Only these few rows of the correlation are wanted, which a small matrix gives sooner than a transform.
        self._inverse = np.exp(2j * np.pi * np.outer(self._rows, np.fft.fftfreq(height))).astype(np.complex64) / height
        self._sigma = math.sqrt(np.sum(self._taper**4)) / float(np.sum(self._taper**2))

    def __call__(self, image: NDArray[Any]) -> Shift | None:
        """None unless the match is clear."""
        cross = self._spectrum(image)
        cross *= self._reference
        cross *= 1 / np.maximum(np.abs(cross), 1e-6)
        surface = np.fft.irfft(self._inverse @ cross, self._width)[:, self._columns] / self._sigma
        row, column = np.unravel_index(surface.argmax(), surface.shape)
        peak, unshifted = surface[row, column], surface[len(self._rows) // 2, len(self._columns) // 2]
        surface[max(0, row - 1) : row + 2, max(0, column - 1) : column + 2] = 0
        if peak < max(_PEAK_SIGMAS, _RIVAL_RATIO * surface.max()):
            return None
        return (int(self._rows[row]), int(self._columns[column])) if peak - unshifted >= _LEAD_SIGMAS else (0, 0)

    def _spectrum(self, image: NDArray[Any]) -> NDArray[Any]:
        middle = np.divide(image[self._middle], image[self._middle].mean() or 1, dtype=np.float32)
        middle -= 1
        middle *= self._taper
        return np.fft.rfft2(middle, norm="ortho")


def _taper(length: int) -> NDArray[np.float32]:
    """Tukey's window. In a smooth image the frame's own edges would otherwise match best."""
    from_edge = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
    return np.asarray(np.sin(np.pi / 2 * np.minimum(1, from_edge / (length / 10))) ** 2, np.float32)


def overlap(reference: NDArray[Any], image: NDArray[Any], shift: Shift) -> tuple[NDArray[Any], NDArray[Any]]:
    """The parts of the two that show the same ground."""
    spans = list(zip(shift, reference.shape, strict=True))
    return (
        reference[tuple(slice(max(0, -step), side - max(0, step)) for step, side in spans)],
        image[tuple(slice(max(0, step), side - max(0, -step)) for step, side in spans)],
    )
