"""An RCS range as a network analyser sees it: two antennas, cables, a room, and a target on the turntable."""

import functools
from dataclasses import dataclass

import numpy as np

from labctl.domain.errors import InputError
from labctl.domain.quantities import LIGHT_M_S
from labctl.rcs.mie import sphere_echo
from labctl.rcs.sweep import Echo, Reals
lazy from labctl.rcs import solver
lazy from labctl.rcs.solver.shapes import SHAPES, shape

# The type, range and amplitude of each centre in Table 2 of the RCS paper, whose f0 is 10 GHz.
TABLE_2 = ((0, -2.5, 5.6), (0.5, -1.5, 7.5), (-1, 0.0, 4.2), (1, 1.8, 6.3), (-0.5, 1.93, 3.8), (1, 2.4, 7.0))
_F0_HZ = 10e9
_EXACT = ("empty", "sphere", "table-2")  # the targets that need no solver
_CABLES_M, _TURNTABLE_M = 1.8, 4.0  # the cables' delay as a range; and from the antennas
_GAIN, _CABLE_DB_PER_ROOT_GHZ = 0.05, 3.0  # for a target of 1 m2
_CLUTTER = ((-1.1, 0.3), (0.15, 0.1j), (3.4, -1.5))  # floor, support and back wall: range from the turntable, amplitude
_COUPLING, _MISMATCH = 0.01, 0.1


@dataclass(frozen=True)
class Target:
    name: str = "table-2"
    diameter_m: float = 0.0
    theta_deg: float = 90.0
    phi_deg: float = 0.0
    polarization: str = "HH"

    @property
    def is_mesh(self) -> bool:
        return self.name not in _EXACT

    def check(self, start_hz: float, stop_hz: float) -> None:
        """Raises InputError, as it does for a shape if the solver's extra is missing or the band is beyond it."""
        if self.is_mesh:
            if self.name not in SHAPES:
                names = ", ".join(dict.fromkeys((*_EXACT, *SHAPES)))
                raise InputError(f"there is no target {self.name!r}; choose from {names}")
            solver.check(shape(self.name), [start_hz, stop_hz], self.theta_deg, self.phi_deg, [self.polarization])
        elif self.name == "sphere" and not self.diameter_m:
            raise InputError("a sphere needs its diameter")


def table_2_echo(frequency_hz: Reals) -> Echo:
    """Equation 3."""
    ratio = 1j * frequency_hz / _F0_HZ
    return np.asarray(sum(size * ratio**alpha * _at(range_m, frequency_hz) for alpha, range_m, size in TABLE_2))


def s_parameter(target: Target, start_hz: float, stop_hz: float, points: int, reflection: bool) -> Echo:
    """With no noise. A reflection has one antenna's mismatch where a transmission has the coupling between the two."""
    hz = np.linspace(start_hz, stop_hz, points)
    cables = 10 ** (-_CABLE_DB_PER_ROOT_GHZ * np.sqrt(hz / 1e9) / 20) * _at(_CABLES_M, hz) * (1 + 0.05 * _at(0.06, hz))
    room = _echo(target, start_hz, stop_hz, points) + sum(size * _at(range_m, hz) for range_m, size in _CLUTTER)
    measured: Echo = cables * ((_MISMATCH if reflection else _COUPLING) + _GAIN * _at(_TURNTABLE_M, hz) * room)
    return measured


def _at(range_m: float, frequency_hz: Reals) -> Echo:
    return np.exp(-4j * np.pi * frequency_hz * range_m / LIGHT_M_S)


@functools.lru_cache(8)
def _echo(target: Target, start_hz: float, stop_hz: float, points: int) -> Echo:
    hz = np.linspace(start_hz, stop_hz, points)
    if target.is_mesh:
        [sweep] = solver.solve(shape(target.name), hz, target.theta_deg, target.phi_deg, [target.polarization])
        return sweep.value
    if target.name == "empty" or target.polarization in ("HV", "VH"):
        return np.zeros(points, complex)
    return sphere_echo(hz, target.diameter_m) if target.name == "sphere" else table_2_echo(hz)
