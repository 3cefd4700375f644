"""The echo of edges, by the physical theory of diffraction (equations 1 and 2).

The fringe current is the exact current on a face of an infinite wedge, less that of physical optics. As in Michaeli's
equivalent edge currents, it is integrated along the diffracted ray that grazes the face, which keeps it finite.
"""

import numpy as np

from labctl.rcs.solver import paths
from labctl.rcs.solver.scene import Scene
from labctl.rcs.solver.vectors import dot, length
from labctl.rcs.solver.wedges import Wedges
from labctl.rcs.sweep import Reals

_GRAZING_RAD = 1e-4  # an edge that is seen along itself, or across its own face, is in shadow
_POLE_RAD = 1e-4


def edge_paths(scene: Scene, wedges: Wedges, to_radar: Reals, fields: Reals, wavelength_m: float) -> paths.Paths:
    x, y = wedges.inward @ to_radar, wedges.normal @ to_radar
    phi, sine = np.arctan2(y, x) % (2 * np.pi), np.hypot(x, y)
    lit = np.flatnonzero((np.minimum(phi, wedges.open_rad - phi) > _GRAZING_RAD) & (sine > _GRAZING_RAD))
    lit = lit[scene.embree.is_open(wedges.outside_m[lit], to_radar)]

    ends_m, inward, sine = wedges.ends_m[lit], wedges.inward[lit], sine[lit, None]
    along = np.cross(inward, wedges.normal[lit])
    cosine = (along @ to_radar)[:, None]
    soft, hard, mixed = fringe(phi[lit, None], cosine / sine, wedges.open_rad[lit, None] / np.pi)
    electric, magnetic = along @ fields.T, along @ np.cross(fields, to_radar).T
    current_along, current_inward = (soft * electric + mixed * cosine * magnetic) / sine**2, hard * magnetic / sine
    received = current_along[..., None] * electric[:, None] + current_inward[..., None] * (inward @ fields.T)[:, None]
    strength_m = received * length(ends_m[:, 1] - ends_m[:, 0])[:, None, None]
    return paths.of_lines(-dot(ends_m, to_radar), strength_m, wavelength_m)


def fringe(phi: Reals, cot_beta: Reals, n: Reals) -> tuple[Reals, Reals, Reals]:
    """One face's current: along the edge from E along it, across the edge from H along it, and along it from H.

    The radar is at phi from the face and at beta from the edge, and the open angle is n pi.
    """
    mu = np.cos(phi) - 2 * cot_beta**2
    angle = np.arccos(-mu.astype(complex))  # imaginary far from the cone of diffracted rays
    # The exact and the optical currents have the same pole at angle = phi, and the ratio of sines is 0 / 0 at 0.
    for pole in (0.0, phi):
        angle = np.where(np.abs(angle - pole) < _POLE_RAD, pole + _POLE_RAD, angle)
    mu, lit = -np.cos(angle).real, phi < np.pi
    exact = 1 / (n * (np.cos(phi / n) - np.cos(angle / n).real))
    optical = np.divide(1, np.cos(phi) + mu, out=np.zeros_like(mu), where=lit)
    hard = exact * (np.sin(angle / n) / np.sin(angle)).real - optical
    return exact * np.sin(phi / n) - optical * np.sin(phi), hard, 1 / n - lit - mu * hard
