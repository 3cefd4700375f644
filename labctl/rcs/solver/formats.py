"""STL, OBJ and PLY, through trimesh."""

import io
import logging
import re

import numpy as np

from labctl.domain.errors import InputError
from labctl.rcs.solver.counts import STL_FACE, STL_HEADER, binary_stl_faces
from labctl.rcs.solver.extra import library
from labctl.rcs.solver.vectors import Indices
from labctl.rcs.sweep import Reals

SUFFIXES = ("stl", "obj", "ply")

logging.getLogger("trimesh").addHandler(logging.NullHandler())  # or it prints tracebacks for what it can read past


def parse(content: bytes, suffix: str, stated: int) -> tuple[Reals, Indices]:
    """The vertices and triangles, of which there must be at least `stated`."""
    trimesh = library("trimesh")
    damaged = f"it is damaged or cut short, or is not {suffix.upper()}"
    try:
        if suffix != "ply":
            content = _plain_obj(content) if suffix == "obj" else _plain_stl(content)
        # A stream has no folder in which to look for the materials and textures that it names.
        mesh = trimesh.load_mesh(io.BytesIO(content), suffix, process=False, skip_materials=True)
    except Exception as error:  # its parsers raise whatever a damaged file leads to
        raise InputError(f"{damaged} ({str(error)[:100]}); export it again") from error
    if len(mesh.faces) < stated:
        raise InputError(f"{damaged} ({len(mesh.faces):,} of its {stated:,} faces can be read); export it again")
    return np.asarray(mesh.vertices), np.asarray(mesh.faces)


def _plain_stl(content: bytes) -> bytes:
    if count := binary_stl_faces(content):
        return content[: STL_HEADER + STL_FACE * count]
    return content.decode("ascii", "ignore").encode()  # its name may be in any encoding


def _plain_obj(content: bytes) -> bytes:
    """Only vertices and faces. A negative index counts back from its own line, but trimesh counts from the last."""
    vertices: list[bytes] = []
    faces: list[bytes] = []
    for line in re.sub(rb"\\\r?\n", b" ", content.removeprefix(b"\xef\xbb\xbf")).splitlines():
        match line.partition(b"#")[0].split():
            case [b"v", *coordinates]:
                vertices.append(b" ".join([b"v", *coordinates[:3]]))
            case [b"f", *corners]:
                numbers = [int(corner.partition(b"/")[0]) for corner in corners]
                numbers = [number + (len(vertices) + 1) * (number < 0) for number in numbers]
                if min(numbers) < 1:
                    raise ValueError("a face names a vertex before the first")
                faces.append(b"f" + b" %d" * len(numbers) % tuple(numbers))
    return b"\n".join(vertices + faces)
