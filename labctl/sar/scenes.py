"""Scenes: amplitude maps of the image's size, drawn here or taken from a user's image."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from labctl.domain.choices import Scale
from labctl.domain.errors import InputError
from labctl.sar.arrays import Real
from labctl.sar.images import amplitude_conversion, read_pixels, strips

Scene = NDArray[np.float32]
Shape = tuple[int, int]


def from_file(path: Path, name: str, scale: Scale, shape: Shape) -> Scene:
    """The image, stretched to `shape`. It is narrowed a strip at a time, so no floating-point copy of it is made."""
    amplitude = amplitude_conversion(pixels := read_pixels(path, name), scale, name)
    if not (peak := max(amplitude(strip).max() for strip in strips(pixels))) > 0:
        raise InputError(f"{name}: is blank, so it would return no echo")
    bilinear, columns = Image.Resampling.BILINEAR, shape[1]
    if pixels.shape[1] <= columns:
        return _resized(amplitude(pixels) / peak, shape, bilinear)
    narrowed = [_resized(amplitude(strip) / peak, (len(strip), columns), bilinear) for strip in strips(pixels)]
    return _resized(np.concatenate(narrowed), shape, bilinear)


def built_in(name: str, shape: Shape) -> Scene:
    return BUILT_IN[name](shape).astype(np.float32)


def _resized(values: Real, shape: Shape, resampling: Image.Resampling) -> Scene:
    return np.asarray(Image.fromarray(values.astype(np.float32)).resize(shape[::-1], resampling))


class _Canvas:
    """A unit square to draw on, with its own fixed randomness."""

    def __init__(self, shape: Shape, seed: int) -> None:
        self.shape, self.rng = shape, np.random.default_rng(seed)
        self.y, self.x = np.meshgrid(*(np.linspace(0, 1, n) for n in shape), indexing="ij")

    def texture(self, *cells: int) -> Real:
        """Smooth random relief of about unit spread, with one octave for each count of cells across."""
        octaves = [_resized(self.rng.standard_normal((n, n)), self.shape, Image.Resampling.BICUBIC) for n in cells]
        return np.asarray(sum(octave / 1.5**k for k, octave in enumerate(octaves)))

    def turned(self, x: float, y: float, degrees: float) -> tuple[Real, Real]:
        """Coordinates along and across a heading, from the point (x, y)."""
        z = ((self.x - x) + 1j * (self.y - y)) * np.exp(-1j * np.radians(degrees))
        return z.real, z.imag

    def speckled(self, amplitude: Real, looks: int = 4) -> Real:
        return amplitude * np.sqrt(self.rng.gamma(looks, 1 / looks, self.shape))


def _harbour(shape: Shape) -> Real:
    """A channel between a built-up quay and wooded hills, with piers and ships."""
    canvas = _Canvas(shape, 1)
    x, y = canvas.x, canvas.y
    hills = x + 0.05 * canvas.texture(4, 9, 30) > 0.82 - 0.1 * y
    scene = np.where(hills, 0.42 * np.exp(0.3 * canvas.texture(14, 40, 110)), 0.09 + 0.008 * canvas.texture(6, 50))
    along, across = canvas.turned(0.2, 0.5, 82)
    roofs = canvas.rng.uniform(0.25, 0.8, (32, 32))[(along // 0.075).astype(int), (across // 0.055).astype(int)]
    streets = (along % 0.075 < 0.012) | (across % 0.055 < 0.012)
    scene = np.where(across > 0, np.where(streets, 0.16, roofs), scene)
    scene[(across <= 0) & (across > -0.11) & (along % 0.3 < 0.022)] = 0.7
    ships = [(0.44, 0.3, 68, 0.16), (0.57, 0.68, 104, 0.12), (0.28, 0.57, -8, 0.05), (0.66, 0.17, 30, 0.03)]
    for ship_x, ship_y, heading, half_length in ships:
        along, across = (coordinate / half_length for coordinate in canvas.turned(ship_x, ship_y, heading))
        hull = (along > -1) & (np.abs(across) < 0.17 * np.minimum(1, 2.5 * (1 - along)))
        scene[hull] = np.where((along % 0.25 < 0.18) & (np.abs(across) < 0.11), 1.0, 0.7)[hull]
    return canvas.speckled(scene)


def _farmland(shape: Shape) -> Real:
    """Fields of differing roughness, with hedges and a river."""
    canvas = _Canvas(shape, 2)
    along, across = canvas.turned(0.5, 0.5, 17)
    strip = (across // 0.13).astype(int)
    along = along + canvas.rng.uniform(0, 0.2, 32)[strip]
    scene = canvas.rng.uniform(0.15, 0.7, (32, 32))[strip, (along // 0.2).astype(int)]
    scene[(across % 0.13 < 0.007) | (along % 0.2 < 0.007)] = 0.9
    scene[np.abs(canvas.y - 0.6 + 0.12 * np.sin(7 * canvas.x) + 0.02 * canvas.texture(6)) < 0.022] = 0.04
    return canvas.speckled(scene)


def _reflectors(shape: Shape) -> Real:
    """A five-by-five grid of corner reflectors on grass."""
    scene = _Canvas(shape, 3).speckled(np.full(shape, 0.03))
    scene[np.ix_(*(np.arange(1, 10, 2) * n // 10 for n in shape))] = 1
    return scene


BUILT_IN: dict[str, Callable[[Shape], Real]] = {"harbour": _harbour, "farmland": _farmland, "reflectors": _reflectors}
