"""The echo of surfaces: geometrical optics carries each beam on, and physical optics radiates from every bounce."""

from collections.abc import Iterator

import numpy as np

from labctl.rcs.solver import paths
from labctl.rcs.solver.beams import Patches
from labctl.rcs.solver.scene import Scene
from labctl.rcs.solver.vectors import dot, length, mirrored
from labctl.rcs.sweep import Reals

_SHALLOWEST = 0.01  # a cosine; a reflected beam that lands flatter than this may reach far past the triangle it strikes


def surface_paths(
    scene: Scene, beams: Patches, to_radar: Reals, fields: Reals, wavelength_m: float
) -> Iterator[paths.Paths]:
    face, corners_m = beams
    point_m = (corners_m[:, 0] + corners_m[:, 1] + corners_m[:, 2]) / 3
    bounces = scene.bounces(face, point_m, to_radar)
    first = next(bounces)
    corners_m, normal = corners_m[first.kept], first.normal
    area_m2 = length(np.cross(corners_m[:, 1] - corners_m[:, 0], corners_m[:, 2] - corners_m[:, 0])) / 2
    section_m2 = area_m2 * (normal @ to_radar)
    travelled_m = -dot(corners_m, to_radar)
    yield paths.of_triangles(travelled_m, section_m2[:, None, None] * np.eye(2), wavelength_m)

    field = np.broadcast_to(fields, (len(normal), 2, 3))
    for bounce in bounces:
        kept, arriving = bounce.kept, bounce.arriving
        field = -mirrored(field[kept], normal[kept, None])  # a conductor cancels the part along its surface
        normal, section_m2, corners_m = bounce.normal, section_m2[kept], corners_m[kept]
        cosine = -dot(arriving, normal)
        steps_m = dot(corners_m - bounce.point_m[:, None], normal[:, None]) / cosine[:, None]
        corners_m, travelled_m = corners_m + steps_m[..., None] * arriving[:, None], travelled_m[kept] + steps_m
        seen = np.flatnonzero(bounce.seen & (cosine > _SHALLOWEST))
        # n x (d x E) of equation 1, times the area struck
        slant = dot(field[seen], normal[seen, None]) / cosine[seen, None]
        current = (field[seen] + slant[..., None] * arriving[seen, None]) * section_m2[seen, None, None]
        range_m = (travelled_m[seen] - dot(corners_m[seen], to_radar)) / 2
        yield paths.of_triangles(range_m, dot(current[:, :, None], fields), wavelength_m)
