"""One RCS sweep, on the one scale and phase convention."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from labctl.domain.errors import InputError
from labctl.domain.quantities import LIGHT_M_S, format_hz
from labctl.domain.states import Origin

Reals = NDArray[np.float64]
Echo = NDArray[np.complex128]
ARRAYS = ("frequency_hz", "value", "theta_deg", "phi_deg")  # a sweep's fields that have an entry for each sample


@dataclass(frozen=True)
class Sweep:
    """A sweep over frequency at one aspect, or a cut over one angle at one frequency. Every array has one length.

    A scatterer at range r has the phase exp(-j 4 pi f r / c). Once calibrated, abs(value)^2 is sigma in square metres.
    """

    frequency_hz: Reals  # rising, or constant in a cut
    value: Echo  # the magnitude alone where there is no phase
    theta_deg: Reals  # NaN where it is unknown
    phi_deg: Reals
    polarization: str = ""  # HH, HV, VH or VV; empty where it is unknown
    trace: str = ""  # what its file calls it, such as S21
    has_phase: bool = True
    calibrated: bool = False
    # Of a gated sweep: its first two thirds, gated on their own, since a gate mixes each sample into the others.
    backtest_value: Echo | None = None
    origin: Origin | None = None  # measured or simulated, where the file that it was imported from says so

    @classmethod
    def at_aspect(cls, frequency_hz: Reals, value: Echo, theta_deg: float = np.nan, phi_deg: float = np.nan) -> Sweep:
        return cls(frequency_hz, value, np.full(len(value), theta_deg), np.full(len(value), phi_deg))

    @property
    def along(self) -> Literal["frequency", "theta", "phi"]:
        if np.ptp(self.frequency_hz) or len(self.value) == 1:
            return "frequency"
        return "theta" if np.ptp(self.theta_deg) > 0 else "phi"

    @property
    def unambiguous_range_m(self) -> float:
        """Ranges repeat after this. Raises InputError as `even_frequencies_hz` does."""
        return float(LIGHT_M_S / (2 * np.diff(self.even_frequencies_hz()[:2])[0]))

    def even_frequencies_hz(self) -> Reals:
        """The even grid that the frequencies were rounded from. Raises InputError where ranges cannot be found."""
        if not self.has_phase:
            raise InputError("it holds only magnitudes, and this needs phase; export real and imaginary parts")
        if self.along != "frequency" or len(self.value) < 2:
            raise InputError("it has one frequency, and this needs a sweep over frequency")
        count = np.arange(len(self.value))
        step_hz, start_hz = np.polyfit(count, self.frequency_hz, 1)
        even: Reals = start_hz + step_hz * count
        if np.abs(even - self.frequency_hz).max() > 0.1 * step_hz:
            steps_hz = np.diff(self.frequency_hz)
            spread = f"{format_hz(steps_hz.min())} to {format_hz(steps_hz.max())}"
            raise InputError(f"its frequency steps are uneven ({spread}), and this needs a linear sweep")
        return even
