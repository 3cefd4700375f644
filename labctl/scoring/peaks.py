"""The loss at a scene's brightest targets, which Qf cannot see, since its grey scale clips them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labctl.scoring.registration import Shift

_PIXELS = 25
_MOST_DB = 100.0


class Peaks:
    def __init__(self, reference: NDArray[Any]) -> None:
        count = min(_PIXELS, reference.size)
        self._rows, self._columns = np.unravel_index(np.argpartition(reference, -count, None)[-count:], reference.shape)
        self._power = np.square(reference[self._rows, self._columns], dtype=float)

    def loss_db(self, image: NDArray[Any], shift: Shift) -> float:
        """The power of the reference's brightest pixels over that of the same ground in the image."""
        rows, columns = self._rows + shift[0], self._columns + shift[1]
        shown = (rows >= 0) & (rows < image.shape[0]) & (columns >= 0) & (columns < image.shape[1])
        before, after = self._power[shown].sum(), np.square(image[rows[shown], columns[shown]], dtype=float).sum()
        return min(_MOST_DB, 10 * math.log10(before / after)) if before and after else _MOST_DB
