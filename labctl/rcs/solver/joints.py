"""How the triangles of a mesh meet: in planes, in curved surfaces, or at sharp and open edges."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from labctl.rcs.solver.vectors import Indices, dot
from labctl.rcs.sweep import Reals

SHARP_RAD = np.radians(25)  # a gentler bend stands for a curved surface
_FLAT_RAD = 1e-4


@dataclass(frozen=True)
class Joints:
    plane: Indices  # of each triangle; those that join with no bend share a number
    surface: Indices  # likewise, with no sharp bend
    sharp_face: Indices  # the triangle of each side that no other continues smoothly
    sharp_ends_m: Reals  # in the order of the triangle's corners
    sag_m: Reals  # how far each triangle lies from the curved surface that it stands for
    folded: bool  # whether any triangle doubles back over its neighbour


def find_joints(faces: Indices, corners_m: Reals, normals: Reals, widths_m: Reals) -> Joints:
    """Side 3 f + i runs from corner i of triangle f to the next. `widths_m` are the heights over the sides."""
    one, other = _shared_sides(faces)
    # Two triangles that are wound alike run along their shared side in opposite directions.
    alike = np.where(faces.ravel()[one] == faces.ravel()[other], -1, 1)
    bend_rad = np.arccos(np.clip(alike * dot(normals[one // 3], normals[other // 3]), -1, 1))
    smooth, folded = bend_rad < SHARP_RAD, bool((bend_rad > np.pi - _FLAT_RAD).any())
    one, other, bend_rad = one[smooth], other[smooth], bend_rad[smooth]
    sharp = np.ones(faces.size, bool)
    sharp[one] = sharp[other] = False
    face, corner = np.divmod(np.flatnonzero(sharp), 3)
    ends_m = np.stack([corners_m[face, corner], corners_m[face, (corner + 1) % 3]], axis=1)
    pairs = np.array([one, other]) // 3
    plane, surface = _groups(pairs[:, bend_rad < _FLAT_RAD], len(faces)), _groups(pairs, len(faces))
    sag_m = np.zeros(faces.size)  # a chord of width w, at an angle b to the next, lies w b / 8 inside their arc
    sag_m[one] = sag_m[other] = np.minimum(widths_m.ravel()[one], widths_m.ravel()[other]) * bend_rad / 8
    return Joints(plane, surface, face, ends_m, sag_m.reshape(-1, 3).max(axis=1), folded)


def _shared_sides(faces: Indices) -> tuple[Indices, Indices]:
    """The pairs of sides that make an edge of exactly two triangles."""
    start, end = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    edge = np.minimum(start, end) * (faces.max() + 1) + np.maximum(start, end)
    order = np.argsort(edge)
    bounds = np.flatnonzero(np.diff(edge[order], prepend=-1, append=-1))
    first = bounds[:-1][np.diff(bounds) == 2]
    return order[first], order[first + 1]


def _groups(pairs: Indices, count: int) -> Indices:
    links = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1], np.intp)
