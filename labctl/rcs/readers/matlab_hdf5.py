"""MAT files of version 7.3, which are HDF5 after a header of 512 bytes."""

import contextlib
import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pyfive

from labctl.domain.errors import InputError
from labctl.rcs.readers.headings import LABELS, Heading

_NUMERIC = {"double", "single", "logical", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}
_HEADER_BYTES, _MOST_NAMES = 512, 10_000


class _Unmapped(io.BufferedReader):
    """pyfive maps a file that has a descriptor, and then reads from 512 bytes too early without any error."""

    def fileno(self) -> int:
        raise io.UnsupportedOperation


def is_version_7_3(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(128)[124:] in (b"\0\2IM", b"\2\0MI")


def sizes(path: Path, source: str) -> list[tuple[int, int, bool]]:
    """Of each array that `load` would read: its elements, their bytes, and whether they are complex."""
    with _opened(path, source) as file:
        found = []
        for _, _, dataset in _datasets(file, source):
            count = max(math.prod(dataset.shape), math.prod(dataset.chunks or ()))
            found.append((count, count * dataset.dtype.itemsize, dataset.dtype.kind in "cV"))
        return found


def load(path: Path, source: str) -> dict[str, NDArray[Any]]:
    """Numbers and text as SciPy gives those of earlier versions, with a struct's fields as `name.field`."""
    with _opened(path, source) as file:
        return {name: _array(kind, np.asarray(dataset[()])) for name, kind, dataset in _datasets(file, source)}


@contextlib.contextmanager
def _opened(path: Path, source: str) -> Iterator[Any]:
    with _Unmapped(io.FileIO(path)) as file:
        try:
            if _stated_bytes(file.read(_HEADER_BYTES + 48)[_HEADER_BYTES:]) > path.stat().st_size:
                raise ValueError("it is cut short")  # pyfive would only leave out the variables that it cannot find
            file.seek(0)
            yield pyfive.File(file)
        except InputError:
            raise
        except Exception as error:  # the parser raises many kinds
            raise InputError(f"{source}: is not a MAT file that can be read ({error})") from None


def _stated_bytes(superblock: bytes) -> int:
    """The address of the file's end, whose place depends on the superblock's version."""
    start = 28 if superblock[8] >= 2 else 40
    return int.from_bytes(superblock[start : start + 8], "little")


def _datasets(file: Any, source: str) -> Iterator[tuple[str, str, Any]]:
    """Each array of numbers or characters, with its name and its MATLAB class."""
    pending = [(name, file, name) for name in file if not name.startswith("#")]
    for name, group, key in pending:
        if len(pending) > _MOST_NAMES:
            raise InputError(
                f"{source}: has more than the limit of {_MOST_NAMES:,} variables and fields; "
                "save only the sweeps and their axes"
            )
        item = group[key]
        kind = item.attrs.get("MATLAB_class", b"")
        kind = kind.decode("ascii") if isinstance(kind, bytes) else str(kind)
        if isinstance(item, pyfive.Group):
            if kind == "struct":
                pending += [(f"{name}.{field}", item, field) for field in item]
        elif item.attrs.get("MATLAB_empty"):
            continue
        elif kind in _NUMERIC or kind == "char":
            yield name, kind, item
        elif Heading.parse(key).kind in LABELS:  # without it, different sweeps would be taken for one
            raise InputError(f"{source}: {name} is a {kind} array; make it a char array, or save with the option -v7")


def _array(kind: str, stored: NDArray[Any]) -> NDArray[Any]:
    values = stored.T  # HDF5 lists the dimensions in the opposite order
    if kind == "char":
        values = np.array(["".join(map(chr, row)) for row in np.atleast_2d(values).tolist()])
    elif values.dtype.names:
        values = values["real"] + 1j * values["imag"]
    return values.squeeze()
