"""Triangle meshes, and reading them from files."""

import gc
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from labctl.domain.errors import InputError
from labctl.rcs.solver import formats
from labctl.rcs.solver.counts import stated_counts
from labctl.rcs.solver.joints import Joints, find_joints
from labctl.rcs.solver.vectors import Indices, length
from labctl.rcs.sweep import Reals

UNITS_M = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
MOST_TRIANGLES = 2_000_000
MOST_VERTICES = 3 * MOST_TRIANGLES
MOST_BYTES = 500_000_000
_LONGEST_WITHOUT_UNIT = 50  # a longer mesh is more likely in millimetres than in metres
_LARGE = 100_000  # triangles
_WELD_STEPS = 2**20  # across the mesh; three such coordinates fit in one integer
_THINNEST = 1e-8  # of the mesh's extent; the normal of a thinner triangle is rounding error


@dataclass(frozen=True, eq=False)
class Mesh:
    """Conducting triangles. Both sides of each reflect, so the order of its corners means nothing."""

    vertices_m: Reals
    faces: Indices
    degenerate: int = 0  # how many triangles were left out for having no area
    repeated: int = 0  # and for being copies

    @classmethod
    def of(cls, vertices_m: ArrayLike, faces: ArrayLike) -> Mesh:
        """Welds vertices, and leaves out triangles that have no area or are copies."""
        vertices, corners = np.asarray(vertices_m, float), np.asarray(faces, np.intp)
        _check_arrays(vertices, corners)
        vertices, corners = _welded(vertices, corners)
        sides = vertices[corners[:, 1:]] - vertices[corners[:, :1]]
        thinnest_m = _THINNEST * np.ptp(vertices, axis=0).max()
        solid = corners[length(np.cross(sides[:, 0], sides[:, 1])) > thinnest_m * length(sides).max(axis=1)]
        if not len(solid):
            raise InputError(f"all {len(corners):,} of its triangles are degenerate: they have no area")
        solid = np.sort(solid, axis=1)
        solid = solid[np.lexsort(solid.T)]
        single = solid[np.r_[True, np.diff(solid, axis=0).any(axis=1)]]
        return cls(*_used(vertices, single), len(corners) - len(solid), len(solid) - len(single))

    @classmethod
    def joined(cls, *parts: Mesh) -> Mesh:
        starts = np.cumsum([0, *(len(part.vertices_m) for part in parts[:-1])])
        faces = [part.faces + start for part, start in zip(parts, starts, strict=True)]
        return cls.of(np.vstack([part.vertices_m for part in parts]), np.vstack(faces))

    def placed(self, scale: float = 1.0, offset_m: ArrayLike = 0.0) -> Mesh:
        return Mesh(self.vertices_m * scale + np.asarray(offset_m), self.faces, self.degenerate, self.repeated)

    @cached_property
    def centre_m(self) -> Reals:
        centre: Reals = (self.vertices_m.min(axis=0) + self.vertices_m.max(axis=0)) / 2
        return centre

    @cached_property
    def size_m(self) -> float:
        """The diameter of the sphere about the centre that holds it."""
        return float(2 * length(self.vertices_m - self.centre_m).max())

    @cached_property
    def corners_m(self) -> Reals:
        """Of each triangle, from the centre."""
        return (self.vertices_m - self.centre_m)[self.faces]

    @cached_property
    def sides_m(self) -> Reals:
        """From each corner to the next."""
        return length(np.roll(self.corners_m, -1, axis=1) - self.corners_m)

    @cached_property
    def normals(self) -> Reals:
        return self._area_vectors_m2 / self.areas_m2[:, None]

    @cached_property
    def areas_m2(self) -> Reals:
        return length(self._area_vectors_m2)

    @cached_property
    def joints(self) -> Joints:
        return find_joints(self.faces, self.corners_m, self.normals, 2 * self.areas_m2[:, None] / self.sides_m)

    @cached_property
    def _area_vectors_m2(self) -> Reals:
        a, b, c = self.corners_m.swapaxes(0, 1)
        return np.cross(b - a, c - a) / 2


def read_mesh(path: Path, name: str, unit: str | None = None) -> Mesh:
    """The format is the suffix of `name`. Materials and textures that the file names are never opened."""
    suffix = Path(name).suffix.lower().removeprefix(".")
    try:
        if unit is not None and unit not in UNITS_M:
            raise InputError(f"there is no unit {unit!r}; choose from {', '.join(UNITS_M)}")
        if suffix not in formats.SUFFIXES:
            raise InputError("a mesh must be an .stl, .obj or .ply file; export it as one of those")
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"it is larger than the limit of {MOST_BYTES / 1e6:.0f} MB; simplify it")
        content = path.read_bytes()
        stated = stated_counts(content, suffix, MOST_TRIANGLES)
        _check_count(stated.triangles)
        if stated.vertices > MOST_VERTICES:
            raise InputError(f"it has {stated.vertices:,} vertices, and the limit is {MOST_VERTICES:,}; simplify it")
        vertices, faces = formats.parse(content, suffix, stated.faces)
        if len(faces) > _LARGE:
            gc.collect()  # trimesh's copies refer to each other, and hold several times the file
        mesh = Mesh.of(vertices * UNITS_M[unit or "m"], faces)
        if unit is None and (longest := np.ptp(mesh.vertices_m, axis=0).max()) > _LONGEST_WITHOUT_UNIT:
            raise InputError(
                f"its longest side is {longest:g}, and the file states no unit; give one, as in --unit mm or --unit m"
            )
        if suffix != "stl" and len(faces) > stated.faces and mesh.joints.folded:  # trimesh cuts every polygon as a fan
            raise InputError("it has polygons that are concave or double-sided; export it with triangles only")
        return mesh
    except OSError as error:
        raise InputError(f"{name}: cannot read it: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _check_count(triangles: int) -> None:
    if triangles > MOST_TRIANGLES:
        raise InputError(f"it has {triangles:,} triangles or more, and the limit is {MOST_TRIANGLES:,}; simplify it")


def _check_arrays(vertices: Reals, faces: Indices) -> None:
    if not faces.size:
        raise InputError("it holds no triangles; it may be cut short, or have only points or lines")
    if vertices.shape[1:] != (3,) or faces.shape[1:] != (3,):
        raise InputError("each vertex needs three coordinates, and each face three vertices")
    _check_count(len(faces))
    if faces.min() < 0 or faces.max() >= len(vertices):
        raise InputError(f"a face names a vertex that is not among its {len(vertices):,}")
    if not (np.abs(vertices) < 1e9)[faces].all():
        raise InputError("a vertex has a coordinate that is not a number, or is beyond 1e9 m")


def _used(vertices: Reals, faces: Indices) -> tuple[Reals, Indices]:
    used = np.zeros(len(vertices), bool)
    used[faces] = True
    return vertices[used], (np.cumsum(used) - 1)[faces]


def _welded(vertices: Reals, faces: Indices) -> tuple[Reals, Indices]:
    vertices, faces = _used(vertices, faces)
    step_m = (np.ptp(vertices, axis=0).max() or 1.0) / _WELD_STEPS
    cells = np.rint((vertices - vertices.min(axis=0)) / step_m).astype(np.int64)
    _, first, welded = np.unique(cells @ (2 * _WELD_STEPS) ** np.arange(3), return_index=True, return_inverse=True)
    return vertices[first], welded[faces]
