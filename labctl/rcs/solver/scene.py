"""Tracing rays through a mesh. Points are in metres from the mesh's centre."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from labctl.rcs.solver.embree import Embree
from labctl.rcs.solver.meshes import Mesh
from labctl.rcs.solver.overlaps import Overlaps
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
        self.embree = Embree(mesh.vertices_m - mesh.centre_m, mesh.faces)
        self.overlaps = Overlaps(mesh, self.lift_m)
        self._heights_m = dot(mesh.normals, mesh.corners_m[:, 0])

    def cast(self, origin_m: Reals, direction: Reals) -> tuple[Indices, Indices, Reals]:
        """Which rays strike, their triangles, and how many of `direction` away, in double precision."""
        face = self.embree.first_face(origin_m, direction)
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
        kept = kept[~self.overlaps.is_covered(face[kept], point_m[kept])]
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
        seen: Flags = normal @ to_radar > GRAZING
        seen[seen] = self.embree.is_open((point_m + self.lift_m * normal)[seen], to_radar)
        return seen
