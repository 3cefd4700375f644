"""Finding the sharp edges of a mesh, and the angle of open space at each.

The angle is measured by walking rays round the edge, not read from the triangles' normals or neighbours. So it is
right for open sheets, for any winding, for cracks and T-junctions, and for solids that touch or pierce each other.
"""

from dataclasses import dataclass

import numpy as np

from labctl.rcs.solver.joints import SHARP_RAD
from labctl.rcs.solver.pieces import pieces
from labctl.rcs.solver.scene import Scene
from labctl.rcs.solver.vectors import Indices, dot, length, unit
from labctl.rcs.sweep import Reals

LONGEST = 0.25  # wavelengths; each piece of an edge is either lit or in shadow
_RADIUS = 1 / 30  # wavelengths; what is much thinner than this diffracts as one sheet
_WALK_RAD = np.linspace(0.1, 2 * np.pi - 0.1, 6)  # no stop is at a common wedge angle


@dataclass(frozen=True)
class Wedges:
    """Short pieces of edge, once for each of the two faces that border the open space."""

    ends_m: Reals
    inward: Reals  # from the edge along the face
    normal: Reals  # from the face into the open
    open_rad: Reals  # 2 pi at the rim of a sheet, and 3 pi / 2 on a box
    outside_m: Reals  # a point beside the middle, which the radar sees if it sees the piece


def find_wedges(scene: Scene, wavelength_m: float) -> list[Wedges]:
    joints, found = scene.mesh.joints, []
    radius_m = max(_RADIUS * wavelength_m, 100 * scene.lift_m)
    starts_m = joints.sharp_ends_m[:, 0]
    sides_m = joints.sharp_ends_m[:, 1] - starts_m
    for side, shares in pieces(length(sides_m), LONGEST * wavelength_m):
        face = joints.sharp_face[side]
        ends_m = starts_m[side, None] + shares[..., None] * sides_m[side, None]
        normal = scene.mesh.normals[face]
        inward = np.cross(normal, unit(sides_m[side]))
        own = np.flatnonzero(~scene.overlaps.is_covered(face, ends_m.mean(axis=1) + radius_m * inward))
        both = np.tile(own, 2)  # sides of the face
        face, ends_m, inward, normal = face[both], ends_m[both], inward[both], np.vstack([normal[own], -normal[own]])
        middle_m, x_m, y_m = ends_m.mean(axis=1), radius_m * inward, radius_m * normal
        open_rad = _walk(scene, face, middle_m, x_m, y_m)
        outside_m = middle_m + (np.cos(open_rad / 2)[:, None] * x_m + np.sin(open_rad / 2)[:, None] * y_m) / 2
        convex = open_rad > np.pi + SHARP_RAD  # the echo of a hollow corner is in its multiple bounces
        found.append(Wedges(ends_m[convex], inward[convex], normal[convex], open_rad[convex], outside_m[convex]))
    return found


def _walk(scene: Scene, face: Indices, centre_m: Reals, x_m: Reals, y_m: Reals) -> Reals:
    """The angle from x towards y at which a surface is next met; 0 where the face is not there to start from."""
    stops_m = centre_m + np.cos(_WALK_RAD)[:, None, None] * x_m + np.sin(_WALK_RAD)[:, None, None] * y_m
    surface, open_rad = scene.mesh.joints.surface, np.zeros(len(face))
    ray, below, share = scene.cast(stops_m[0], stops_m[-1] - stops_m[0])
    same = (surface[below] == surface[face[ray]]) | scene.overlaps.coincide(face[ray], below, (centre_m + x_m)[ray])
    walking = ray[(share <= 1) & same]
    for stop in range(len(_WALK_RAD) - 1):
        start_m = stops_m[stop, walking]
        step_m = stops_m[stop + 1, walking] - start_m
        ray, _, share = scene.cast(start_m, step_m)
        ray, share = ray[share <= 1], share[share <= 1]
        ended = walking[ray]
        met_m = start_m[ray] + share[:, None] * step_m[ray] - centre_m[ended]
        open_rad[ended] = np.arctan2(dot(met_m, y_m[ended]), dot(met_m, x_m[ended])) % (2 * np.pi)
        walking = np.delete(walking, ray)
    open_rad[walking] = 2 * np.pi
    return open_rad
