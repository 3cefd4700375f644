"""A scene's echo, synthesised once."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from labctl.sar.arrays import Complex, Real
from labctl.sar.echo import ColumnResponses, Echo, rough_surface, synthesise
from labctl.sar.geometry import Capture
from labctl.store.cache import MAX_BYTES, ArrayCache, cache_key
from labctl.store.store import Store


def echo_of(store: Store, capture: Capture, scene_artefact: str) -> tuple[str, Echo]:
    """The echo and a name that stands for its samples."""
    return cached_echo(store.cache, capture, scene_artefact, lambda: store.artefacts.array(scene_artefact))


def cached_echo(
    cache: ArrayCache, capture: Capture, scene_artefact: str, scene: Callable[[], Real]
) -> tuple[str, Echo]:
    # The receiver and the working band play no part in the echo.
    radar = capture.profile.model_dump_json(exclude={"receiver", "stated_working_band_hz"})
    name = cache_key(radar, scene_artefact)

    def responses() -> Iterable[Complex]:
        fresh = ColumnResponses(capture)
        if 8 * math.prod(fresh.shape) > MAX_BYTES / 4:  # a strong squint's would crowd out the echoes
            return fresh
        return cache.get(f"radar-{cache_key(radar)}", fresh.shape, np.complex64, lambda: fresh)

    def make() -> list[np.typing.NDArray[np.int16]]:
        return [synthesise(capture, rough_surface(scene()), responses()).samples]

    return name, Echo(cache.get(f"echo-{name}", (*capture.shape, 2), np.int16, make))
