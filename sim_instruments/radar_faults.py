"""The ways in which the simulated radar can misbehave as real ones do."""

import numpy as np
from numpy.typing import NDArray

from labctl.domain.quantities import amplitude_of
from sim_instruments.rf.world import RadarInput

CONDITIONS = ("drift", "shift", "autoscale", "blind", "latch-up", "frozen", "lag")
_DRIFT_DB_PER_CAPTURE, _LATCHED_DB = 0.1, 20.0
_MAX_SHIFT_PIXELS = 2
_OVERWHELMING_ISR_DB = 19.5


class RadarFaults:
    def __init__(self, conditions: set[str]) -> None:
        self._conditions, self._drift_db, self._latched = conditions, 0.0, False
        self._held: NDArray[np.float32] | None = None  # what a radar that is frozen or lags hands over next

    def gain(self, signals: RadarInput) -> float | None:
        """Of the capture that starts now, or None if it yields nothing."""
        loop, echo = signals.interference, signals.echo
        overwhelmed = bool(loop and echo and loop.power_mw > echo.power_mw * 10 ** (_OVERWHELMING_ISR_DB / 10))
        self._drift_db = self._drift_db + _DRIFT_DB_PER_CAPTURE if "drift" in self._conditions else 0.0
        self._latched = "latch-up" in self._conditions and (self._latched or overwhelmed)
        if overwhelmed and "blind" in self._conditions:
            return None
        return amplitude_of(-self._drift_db - _LATCHED_DB * self._latched)

    def present(self, image: NDArray[np.float32], gain: float, tag: int) -> NDArray[np.float32]:
        """The image as the radar's processor hands it over."""
        if "shift" in self._conditions:
            shift = np.random.default_rng([tag, 2]).integers(-_MAX_SHIFT_PIXELS, _MAX_SHIFT_PIXELS + 1, 2)
            image = np.roll(image, tuple(shift), (0, 1))
        if "autoscale" in self._conditions:
            gain = 1 / float(image.max())
        image = image if gain == 1 else image * np.float32(gain)
        held = image if self._held is None or self._held.shape != image.shape else self._held
        if "frozen" in self._conditions:
            self._held = held
            return held
        self._held = image
        return held if "lag" in self._conditions else image
