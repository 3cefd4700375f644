"""Choosing one of the faces that lie on each other, as in a double-sided export or where two solids are flush.

Neither shadows the other, so both would echo. In a copy of the mesh each plane is raised by its own small amount, and
at any point only the topmost counts.
"""

import numpy as np

from labctl.rcs.solver.embree import Embree
from labctl.rcs.solver.meshes import Mesh
from labctl.rcs.solver.vectors import Flags, Indices, dot
from labctl.rcs.sweep import Reals

_UP = np.array([1, np.e, np.pi])  # no likely plane holds this direction, so it picks a side of each
_GOLDEN = (np.sqrt(5) - 1) / 2  # its multiples, less their whole parts, stay well apart
_HIGHEST = 300  # tolerances


class Overlaps:
    def __init__(self, mesh: Mesh, tolerance_m: float) -> None:
        self._mesh, self._tolerance_m, plane = mesh, tolerance_m, mesh.joints.plane
        self._at_risk = np.isin(plane, plane[mesh.joints.sharp_face])  # the others are within a smooth skin
        self._faces = np.flatnonzero(self._at_risk)
        if len(self._faces):
            raised_m = mesh.corners_m[self._faces] + self._raised(self._faces)[1][:, None]
            self._copy = Embree(raised_m.reshape(-1, 3), np.arange(3 * len(raised_m)).reshape(-1, 3))

    def is_covered(self, face: Indices, point_m: Reals) -> Flags:
        """Whether another face counts in place of each of these, at a point of it."""
        covered, ray = np.zeros(len(face), bool), np.flatnonzero(self._at_risk[face])
        if len(ray):
            up, rise_m = self._raised(face[ray])
            above = self._copy.first_face(point_m[ray] + rise_m + self._tolerance_m / 4 * up, up)
            ray, above = ray[above >= 0], self._faces[above[above >= 0]]
            plane = self._mesh.joints.plane
            covered[ray] = (plane[above] != plane[face[ray]]) & self.coincide(face[ray], above, point_m[ray])
        return covered

    def coincide(self, face: Indices, other: Indices, point_m: Reals) -> Flags:
        normal = self._mesh.normals[other]
        gap_m = dot(point_m - self._mesh.corners_m[other, 0], normal)
        return (np.abs(gap_m) < self._tolerance_m) & (np.abs(dot(self._mesh.normals[face], normal)) > 0.999)

    def _raised(self, face: Indices) -> tuple[Reals, Reals]:
        """Which way is up for each face, and how it is moved in the copy."""
        normal = self._mesh.normals[face]
        up = normal * np.copysign(1, normal @ _UP)[:, None]
        return up, up * (self._mesh.joints.plane[face] * _GOLDEN % 1 * _HIGHEST * self._tolerance_m)[:, None]
