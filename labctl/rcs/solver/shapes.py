"""The built-in targets. A radar at theta 90, phi 0 faces the front of each."""

import itertools
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull

from labctl.domain.errors import InputError
from labctl.rcs.solver.meshes import Mesh
from labctl.rcs.sweep import Reals

_SQUARE = np.array([[0, 1, 2], [0, 2, 3]])
_LARGEST_M = 1000.0


def convex(points: ArrayLike) -> Mesh:
    hull = ConvexHull(points)
    return Mesh.of(hull.points, hull.simplices)


def sphere(vertices: int = 30_000) -> Mesh:
    """Of unit diameter. A Fibonacci lattice has no rings of facets whose errors could add in phase."""
    count = np.arange(vertices)
    z, turn = (2 * count + 1) / vertices - 1, np.pi * (3 - np.sqrt(5)) * count
    return convex(np.column_stack([np.sqrt(1 - z**2) * np.cos(turn), np.sqrt(1 - z**2) * np.sin(turn), z]) / 2)


def _plate() -> Mesh:
    return Mesh.of([[0, -0.5, -0.5], [0, 0.5, -0.5], [0, 0.5, 0.5], [0, -0.5, 0.5]], _SQUARE)


def _cylinder() -> Mesh:
    return convex(np.vstack([_ring(0, z, 1 / 6, 360) for z in (-0.5, 0.5)]))


def _dihedral() -> Mesh:
    x = np.sqrt(0.5)
    return Mesh.joined(*(Mesh.of([[0, 0, -0.5], [x, y, -0.5], [x, y, 0.5], [0, 0, 0.5]], _SQUARE) for y in (-x, x)))


def _trihedral() -> Mesh:
    turn = 2 * np.pi * np.arange(3) / 3
    tips = np.column_stack([np.ones(3), np.sqrt(2) * np.sin(turn), np.sqrt(2) * np.cos(turn)]) / np.sqrt(3)
    return Mesh.of(np.vstack([np.zeros(3), tips]), [[0, 1, 2], [0, 2, 3], [0, 3, 1]])


def _almond() -> Mesh:
    """NASA's: half an ellipsoid behind and an elliptic ogive ahead, three times as wide as it is high."""
    back = np.linspace(0, np.pi / 2, 60, endpoint=False)
    front = np.linspace(0, 0.583333, 70)
    x = np.r_[-0.416667 * np.cos(back), front]
    width = np.r_[0.193333 * np.sin(back), 4.83345 * (np.sqrt(1 - (front / 2.08335) ** 2) - 0.96)]
    width[-1] = 0  # the published constants leave the tip open by their rounding
    turn = np.linspace(0, 2 * np.pi, 96, endpoint=False)
    rings = np.broadcast_arrays(x[:, None], np.outer(width, np.cos(turn)), np.outer(width, np.sin(turn)) / 3)
    return convex(np.stack(rings, axis=-1).reshape(-1, 3))


def _ship() -> Mesh:
    """Its waterline is at z = 0. The sea is not modelled."""
    deck = 0.05
    taper = np.linspace(0, 1, 80)
    outline = [(-0.3 - 0.2 * t, 0.066 - 0.014 * t**2) for t in taper]
    outline += [(0.1 + 0.4 * t, 0.066 * (1 - t**2)) for t in taper]
    hull = [(x, side * y, deck) for x, y in outline for side in (-1, 1)]
    hull += [(0.95 * x - 0.015, side * 0.82 * y, 0) for x, y in outline for side in (-1, 1)]
    barrel = [(x, y, z + deck + 0.014) for x in (0.31, 0.38) for z, y, _ in _ring(0, 0, 0.0025, 24)]
    return Mesh.joined(
        convex(hull),
        _block(0.03, 0.3, 0.1, deck, 0.09, lean=0.006),  # deckhouse
        _block(0.115, 0.09, 0.074, 0.09, 0.125, lean=0.004),  # bridge
        _block(-0.26, 0.13, 0.084, deck, 0.085),  # hangar
        _block(0.22, 0.035, 0.04, deck, 0.064),  # launcher
        _block(-0.26, 0.03, 0.03, 0.085, 0.105),  # director
        _block(0.045, 0.006, 0.08, 0.185, 0.191),  # yard
        _tower(-0.06, 0.09, 0.14, 0.026, 0.02),  # funnel
        _tower(0.045, 0.09, 0.23, 0.011, 0.004),  # mast
        _tower(0.3, deck, 0.074, 0.023, 0.016),  # turret
        convex(barrel),
        sphere(1500).placed(0.028, (0.115, 0, 0.136)),  # radome
    )


def _ring(x: float, z: float, radius: float, sides: int) -> Reals:
    turn = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    return np.column_stack([x + radius * np.cos(turn), radius * np.sin(turn), np.full(sides, z)])


def _tower(x: float, foot: float, top: float, foot_radius: float, top_radius: float) -> Mesh:
    return convex(np.vstack([_ring(x, foot, foot_radius, 96), _ring(x, top, top_radius, 96)]))


def _block(x: float, length: float, width: float, foot: float, top: float, lean: float = 0.0) -> Mesh:
    corners = itertools.product((-1, 1), (-1, 1), ((foot, 0.0), (top, lean)))
    return convex([(x + i * (length / 2 - inset), j * (width / 2 - inset), z) for i, j, (z, inset) in corners])


# Each is built with a main dimension of 1, and has a default for it in metres.
_BUILT: dict[str, tuple[Callable[[], Mesh], float]] = {
    "sphere": (sphere, 0.3),
    "plate": (_plate, 0.3),
    "cylinder": (_cylinder, 0.45),
    "dihedral": (_dihedral, 0.3),
    "trihedral": (_trihedral, 0.3),
    "almond": (_almond, 9.936 * 0.0254),
    "ship": (_ship, 1.0),
}
SHAPES = tuple(_BUILT)


def shape(name: str, size_m: float | None = None) -> Mesh:
    """`size_m` is a sphere's diameter, the side or seam of a plate or corner, and the length of the others."""
    if name not in SHAPES:
        raise InputError(f"there is no shape {name!r}; choose from {', '.join(SHAPES)}")
    if size_m is not None and not 0 < size_m <= _LARGEST_M:
        raise InputError(f"the size is {size_m:g} m; it must be above 0 and at most {_LARGEST_M:g} m")
    return _unit_shape(name).placed(size_m or _BUILT[name][1])


@cache
def _unit_shape(name: str) -> Mesh:
    return _BUILT[name][0]()
