"""The one mapping from amplitude to the 8-bit grey that is scored and shown."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from labctl.domain.errors import InputError

Grey = NDArray[np.uint8]


@dataclass(frozen=True)
class GreyScale:
    """Fixed by the reference alone: scaling each image by its own maximum would hide a loss of gain."""

    white: float

    @classmethod
    def of(cls, reference: NDArray[Any]) -> Self:
        """White at the 99.5th percentile, or at the maximum where fewer pixels than that are lit."""
        if reference.dtype == np.uint8:
            return cls(255.0)
        white = float(np.percentile(reference, 99.5)) or float(reference.max())
        if not white > 0:
            raise InputError("the reference image is blank, so nothing can be scored against it")
        return cls(white)

    def __call__(self, amplitude: NDArray[Any]) -> Grey:
        if amplitude.dtype == np.uint8 and self.white == 255:
            return amplitude
        levels = np.divide(amplitude, self.white / 255, dtype=np.float32)
        grey: Grey = np.rint(np.clip(levels, 0, 255, out=levels), out=levels).astype(np.uint8)
        return grey
