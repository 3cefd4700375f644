"""How much a mesh file holds, found without parsing it, which is slow and takes many times its size in memory."""

import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

STL_HEADER, STL_FACE, _PLY_HEADER = 84, 50, 2**20  # bytes
_OBJ_FACE = re.compile(rb"\n[ \t]*f[ \t]([^\r\n#\\]{0,%d})" % 2**26)
_PLY_LAYOUT = re.compile(
    rb"element +vertex +\d+\s+(?P<vertex>(?:property +\w+ +\w+\s+)+)"
    rb"element +face +\d+\s+property +list +(?P<count>\w+)"
)
# Any other type has 4.
_PLY_BYTES = dict.fromkeys((b"char", b"uchar", b"int8", b"uint8"), 1)
_PLY_BYTES |= dict.fromkeys((b"short", b"ushort", b"int16", b"uint16"), 2)
_PLY_BYTES |= dict.fromkeys((b"double", b"float64", b"int64", b"uint64"), 8)


@dataclass(frozen=True)
class Counts:
    vertices: int
    faces: int
    triangles: int  # at the least


def stated_counts(content: bytes, suffix: str, most_triangles: int) -> Counts:
    """The triangles of polygons are counted only until they pass the most."""
    if suffix == "stl":
        faces = binary_stl_faces(content) or content.count(b"endfacet")
        return Counts(3 * faces, faces, faces)
    if suffix == "obj":
        vertices, faces = (content.count(b"\n%b " % key) + content.count(b"\n%b\t" % key) for key in (b"v", b"f"))
        corners: Iterator[int] = (len(line[1].split(None, most_triangles + 2)) for line in _OBJ_FACE.finditer(content))
    else:
        header = found[0] if (found := re.match(rb"(?s).*?end_header.*?\n", content[:_PLY_HEADER])) else b""
        elements = dict(re.findall(rb"element +(\w+) +(\d{1,18})", header))
        vertices, faces = int(elements.get(b"vertex", 0)), int(elements.get(b"face", 0))
        corners = _ply_corners(content, header, vertices, faces)
    seen = triangles = 0
    for count in corners if faces <= most_triangles else ():
        seen, triangles = seen + 1, triangles + max(count - 2, 0)
        if triangles > most_triangles:
            break
    return Counts(vertices, max(faces, seen), max(faces, triangles))  # `seen` has an OBJ's indented faces too


def _ply_corners(content: bytes, header: bytes, vertices: int, faces: int) -> Iterator[int]:
    """Of each face, if the faces follow the vertices and begin with their corners, as is usual."""
    if not (layout := _PLY_LAYOUT.search(header)) or vertices > len(content):
        return
    if b"format ascii" in header:
        (lines := io.BytesIO(content)).seek(len(header))
        for line in itertools.islice(lines, vertices, vertices + faces):
            if (count := line[:24].split()[:1]) and count[0].isdigit():
                yield int(count[0])
    elif _PLY_BYTES.get(layout["count"]) == 1:
        first = len(header) + vertices * sum(_PLY_BYTES.get(kind, 4) for kind in layout["vertex"].split()[1::3])
        yield from itertools.repeat(sum(content[first : first + 1]), faces)  # trimesh needs them all alike


def binary_stl_faces(content: bytes) -> int:
    """0 unless the length agrees with the header's count, give or take some padding."""
    count = int.from_bytes(content[STL_HEADER - 4 : STL_HEADER], "little")
    return count if (len(content) - STL_HEADER) // STL_FACE == count else 0
