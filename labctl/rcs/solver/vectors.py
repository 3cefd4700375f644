"""Arrays of vectors, with x, y and z along the last axis."""

import numpy as np
from numpy.typing import NDArray

from labctl.rcs.sweep import Reals

Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]


def dot(a: Reals, b: Reals) -> Reals:
    product: Reals = np.einsum("...i,...i->...", a, b)
    return product


def length(a: Reals) -> Reals:
    return np.sqrt(dot(a, a))


def unit(a: Reals) -> Reals:
    return a / length(a)[..., None]


def mirrored(a: Reals, normal: Reals) -> Reals:
    return a - 2 * dot(a, normal)[..., None] * normal


def radar_axes(theta_deg: float, phi_deg: float) -> tuple[Reals, Reals]:
    """The direction towards the radar, and the electric fields of H and V: the unit vectors of phi and theta."""
    theta, phi = np.radians([theta_deg, phi_deg])
    outward, up = np.array([np.cos(phi), np.sin(phi), 0]), np.array([0, 0, 1.0])
    fields = np.array([np.cross(up, outward), np.cos(theta) * outward - np.sin(theta) * up])
    return np.sin(theta) * outward + np.cos(theta) * up, fields
