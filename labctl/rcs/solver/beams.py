"""Dividing the surface into beams: triangles over each of which the radar's rays all go the same way.

A beam's echo is integrated exactly whatever its size, so beams need be small only along the borders of shadows and of
reflections. Patches are four-sided while they are cut, because a long thin triangle then makes few of them.
"""

from collections.abc import Iterator

import numpy as np

from labctl.rcs.solver.pieces import BATCH, pieces
from labctl.rcs.solver.scene import GRAZING, Scene
from labctl.rcs.solver.vectors import Flags, Indices, dot, length
from labctl.rcs.sweep import Reals

WIDEST = 2.0  # wavelengths
_FINEST = 1 / 16
_UNCUT = 0.25  # a triangle of the mesh that is no longer than this is one beam
_INSET = 0.02  # of the way from a corner to the middle

Patches = tuple[Indices, Reals]  # the triangle of the mesh that each lies in, and its corners


class Beams:
    def __init__(self, scene: Scene, wavelength_m: float) -> None:
        self._scene, self._wavelength_m = scene, wavelength_m
        self._longest_m, self._base = scene.mesh.sides_m.max(axis=1), scene.mesh.sides_m.argmax(axis=1)

    def towards(self, to_radar: Reals) -> Iterator[Patches]:
        """Batches of triangles that cover all that the radar sees. Some of the smallest may be in shadow."""
        mesh = self._scene.mesh
        facing = np.flatnonzero(np.abs(mesh.normals @ to_radar) > GRAZING)
        for start in range(0, len(facing), BATCH):
            face = facing[start : start + BATCH]
            small = self._longest_m[face] <= _UNCUT * self._wavelength_m
            yield face[small], mesh.corners_m[face[small]]
            face = face[~small]
            fits = self._longest_m[face] <= WIDEST * self._wavelength_m
            whole = face[fits]
            lit, mixed = self._probe(whole, mesh.corners_m[whole], to_radar)
            yield whole[lit], mesh.corners_m[whole[lit]]
            for cut, size in ((whole[mixed], WIDEST / 2), (face[~fits], WIDEST)):
                yield from map(_triangles, self._refined(self._halves(cut), size, to_radar))

    def _halves(self, face: Indices) -> Patches:
        """The two right-angled parts of each triangle, as patches that have one corner twice."""
        order = (self._base[face, None] + np.arange(3)) % 3
        a, b, apex = self._scene.mesh.corners_m[face[:, None], order].swapaxes(0, 1)
        foot = a + (b - a) * (dot(apex - a, b - a) / dot(b - a, b - a))[:, None]
        return np.tile(face, 2), np.vstack([np.stack([tip, foot, apex, tip], axis=1) for tip in (a, b)])

    def _refined(self, patches: Patches, size: float, to_radar: Reals) -> Iterator[Patches]:
        size_m = size * self._wavelength_m
        for strips in _cut(patches, size_m):
            for face, corners_m in _cut(strips, size_m):
                if size <= _FINEST:
                    yield face, corners_m
                    continue
                lit, mixed = self._probe(face, corners_m, to_radar)
                yield face[lit], corners_m[lit]
                yield from self._refined((face[mixed], corners_m[mixed]), size / 2, to_radar)

    def _probe(self, face: Indices, corners_m: Reals, to_radar: Reals) -> tuple[Flags, Flags]:
        """Whether the rays to each patch's corners and middle all arrive and go on alike, and whether they differ."""
        sides = corners_m.shape[1]
        points_m = np.vstack([(1 - _INSET) * np.eye(sides) + _INSET / sides, np.full(sides, 1 / sides)]) @ corners_m
        count, each = points_m.shape[:2]
        ray, route = np.arange(count * each), np.zeros(count * each, np.int64)
        for bounce in self._scene.bounces(np.repeat(face, each), points_m.reshape(-1, 3), to_radar):
            ray = ray[bounce.kept]
            route[ray] = route[ray] * 1_000_000_007 + 2 * self._scene.mesh.joints.plane[bounce.face] + bounce.seen + 1
        routes = route.reshape(count, each)
        mixed = (routes != routes[:, :1]).any(axis=1)
        return ~mixed & (routes[:, 0] != 0), mixed


def _cut(patches: Patches, size_m: float) -> Iterator[Patches]:
    """Across the first and third sides. The corners come back turned by one, so that a second cut is the other way."""
    face, corners_m = patches
    starts_m = corners_m[:, [0, 3]]
    sides_m = corners_m[:, [1, 2]] - starts_m
    for whole, shares in pieces(length(sides_m).max(axis=1), size_m):
        ends_m = starts_m[whole, None] + shares[:, :, None, None] * sides_m[whole, None]
        yield face[whole], ends_m[:, [1, 1, 0, 0], [0, 1, 1, 0]]


def _triangles(patches: Patches) -> Patches:
    face, corners_m = patches
    return np.repeat(face, 2), corners_m[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3, 3)
