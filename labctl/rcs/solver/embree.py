"""Embree's ray queries, which work in single precision."""

import numpy as np

from labctl.rcs.solver.extra import library
from labctl.rcs.solver.vectors import Flags, Indices
from labctl.rcs.sweep import Reals


class Embree:
    def __init__(self, vertices_m: Reals, faces: Indices) -> None:
        self._scene = library("embreex.rtcore_scene").EmbreeScene(robust=True)  # no ray slips between triangles
        add = library("embreex.mesh_construction").TriangleMesh
        add(self._scene, vertices_m.astype(np.float32), faces.astype(np.int32))

    def first_face(self, origin_m: Reals, direction: Reals) -> Indices:
        """-1 for a ray that strikes none."""
        return self._run(origin_m, direction, "INTERSECT")

    def is_open(self, origin_m: Reals, direction: Reals) -> Flags:
        return self._run(origin_m, direction, "OCCLUDED") < 0

    def _run(self, origin_m: Reals, direction: Reals, query: str) -> Indices:
        directions = np.empty(origin_m.shape, np.float32)
        directions[:] = direction
        return np.asarray(self._scene.run(origin_m.astype(np.float32), directions, query=query), np.intp)
