"""Solving a mesh over frequency, aspect and polarisation."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from labctl.domain.quantities import LIGHT_M_S
from labctl.rcs.solver.beams import Beams
from labctl.rcs.solver.diffraction import edge_paths
from labctl.rcs.solver.limits import checked_job
from labctl.rcs.solver.meshes import Mesh
from labctl.rcs.solver.optics import surface_paths
from labctl.rcs.solver.paths import CHANNELS, Paths
from labctl.rcs.solver.scene import Scene
from labctl.rcs.solver.spectrum import echo_of
from labctl.rcs.solver.vectors import radar_axes
from labctl.rcs.solver.wedges import find_wedges
from labctl.rcs.sweep import Reals, Sweep


class Target:
    """A mesh made ready for any aspect, at frequencies up to one."""

    def __init__(self, mesh: Mesh, highest_hz: float) -> None:
        self._scene, self._wavelength_m = Scene(mesh), LIGHT_M_S / highest_hz
        self._beams = Beams(self._scene, self._wavelength_m)
        self._wedges = find_wedges(self._scene, self._wavelength_m)

    def paths(self, to_radar: Reals, fields: Reals) -> Iterator[Paths]:
        for beams in self._beams.towards(to_radar):
            if len(beams[0]):
                yield from surface_paths(self._scene, beams, to_radar, fields, self._wavelength_m)
        for wedges in self._wedges:
            yield edge_paths(self._scene, wedges, to_radar, fields, self._wavelength_m)


def solve(
    mesh: Mesh, frequency_hz: ArrayLike, theta_deg: ArrayLike, phi_deg: ArrayLike, polarizations: Sequence[str]
) -> list[Sweep]:
    """A sweep for each theta, phi and polarisation, nested in that order, with range 0 at the mesh's origin.

    Raises InputError as `check` does.
    """
    job = checked_job(mesh, frequency_hz, theta_deg, phi_deg, polarizations)
    target, sweeps = Target(mesh, job.frequency_hz[-1]), []
    for theta, phi in itertools.product(job.theta_deg, job.phi_deg):
        to_radar, fields = radar_axes(theta, phi)
        echo = echo_of(target.paths(to_radar, fields), job.frequency_hz, -float(mesh.centre_m @ to_radar))
        angles = np.full(len(echo), theta), np.full(len(echo), phi)
        for name in job.polarizations:
            sweeps.append(Sweep(job.frequency_hz, echo[:, CHANNELS[name]].copy(), *angles, name, calibrated=True))
    return sweeps
