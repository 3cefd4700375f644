"""Tracing rays through a mesh with Embree. Points are in metres from the mesh's centre."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from labctl.rcs.solver.extra import library
from labctl.rcs.solver.meshes import Mesh
from labctl.rcs.solver.vectors import Flags, Indices, dot, mirrored
from labctl.rcs.sweep import Reals

MOST_BOUNCES = 8
GRAZING = 1e-6  # the cosine of incidence below which a surface is edge-on
_LIFT = 1e-6  # of the size: well clear of the rounding of Embree's single precision


@dataclass(frozen=True)
class Bounce:
    """Where the rays that are still among the surfaces strike next."""

    kept: Indices  # which of the previous bounce's rays these are; at the first, which of those given
    face: Indices
    point_m: Reals
    normal: Reals  # on the side that is struck
    arriving: Reals  # the direction of travel
    seen: Flags  # whether the radar sees that side of the point


class Scene:
    def __init__(self, mesh: Mesh) -> None:
        self.mesh, self.lift_m = mesh, _LIFT * mesh.size_m
        self._embree = library("embreex.rtcore_scene").EmbreeScene(robust=True)
        vertices = (mesh.vertices_m - mesh.centre_m).astype(np.float32)
        library("embreex.mesh_construction").TriangleMesh(self._embree, vertices, mesh.faces.astype(np.int32))
        self._heights_m = dot(mesh.normals, mesh.corners_m[:, 0])

    def is_open(self, origin_m: Reals, direction: Reals) -> Flags:
        return self._run(origin_m, direction, "OCCLUDED") < 0

    def cast(self, origin_m: Reals, direction: Reals) -> tuple[Indices, Indices, Reals]:
        """Which rays strike, their triangles, and how many of `direction` away, in double precision."""
        face = self._run(origin_m, direction, "INTERSECT")
        ray = np.flatnonzero(face >= 0)
        face = face[ray]
        normal = self.mesh.normals[face]
        closing = dot(direction[ray], normal)
        square = np.abs(closing) > 1e-12
        gap_m = self._heights_m[face] - dot(origin_m[ray], normal)
        return ray[square], face[square], gap_m[square] / closing[square]

    def bounces(self, face: Indices, point_m: Reals, to_radar: Reals) -> Iterator[Bounce]:
        """Follows the radar's rays to these points of these triangles, if they get there, and onwards."""
        normal = self.mesh.normals[face]
        normal *= np.sign(normal @ to_radar)[:, None]
        kept = np.flatnonzero(self._is_seen(point_m, normal, to_radar))
        face, point_m, normal = face[kept], point_m[kept], normal[kept]
        arriving = np.broadcast_to(-to_radar, point_m.shape)
        yield Bounce(kept, face, point_m, normal, arriving, np.ones(len(kept), bool))
        for _ in range(MOST_BOUNCES - 1):
            leaving = mirrored(arriving, normal)
            kept, face, distance_m = self.cast(point_m + self.lift_m * normal, leaving)
            if not len(kept):
                return
            arriving, lifted_m, normal = leaving[kept], self.lift_m * normal[kept], self.mesh.normals[face]
            closing = dot(arriving, normal)
            distance_m += dot(lifted_m, normal) / closing  # as from the surface itself
            point_m = point_m[kept] + distance_m[:, None] * arriving
            normal *= -np.sign(closing)[:, None]
            yield Bounce(kept, face, point_m, normal, arriving, self._is_seen(point_m, normal, to_radar))

    def _is_seen(self, point_m: Reals, normal: Reals, to_radar: Reals) -> Flags:
        return (normal @ to_radar > GRAZING) & self.is_open(point_m + self.lift_m * normal, to_radar)

    def _run(self, origin_m: Reals, direction: Reals, query: str) -> Indices:
        directions = np.empty(origin_m.shape, np.float32)
        directions[:] = direction
        return np.asarray(self._embree.run(origin_m.astype(np.float32), directions, query=query), np.intp)
