"""What a MAT file would unpack to. SciPy allocates whatever a header declares, at any depth of cells and structs."""

import contextlib
import io
import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

lazy from scipy.io import whosmat

from labctl.domain.errors import InputError
from labctl.domain.rcs import MAX_SAMPLES
from labctl.rcs.readers import matlab_hdf5
from labctl.rcs.readers.limits import check_samples

MAX_NUMBERS, MAX_CELLS, MAX_UNPACKED_BYTES = 4 * MAX_SAMPLES, 3_000_000, 2**31
_HEADER_BYTES, _BLOCK_BYTES, _MOST_DIMENSIONS = 128, 2**18, 32
_MATRIX, _COMPRESSED = 14, 15  # kinds of element
_CELL, _STRUCT, _OBJECT, _FUNCTION, _OPAQUE = 1, 2, 3, 16, 17  # classes of matrix that hold others
_COMPLEX = 0x800


def unpacked_bytes(path: Path, source: str) -> int:
    """Refuses a file that is past a limit. Damage is left for the parser to find."""
    tally = _Tally(source)
    if matlab_hdf5.is_version_7_3(path):
        for count, size_bytes, is_complex in matlab_hdf5.sizes(path, source):
            tally.add_array(count, is_complex)
            tally.add_bytes(size_bytes)
        return tally.unpacked_bytes
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
        if not (order := {b"\0\1IM": "<", b"\1\0MI": ">"}.get(header[-4:])):
            tally.add_version_4(file)
            return path.stat().st_size
        with contextlib.suppress(struct.error, zlib.error, IndexError):
            for variable in _variables(file, order):
                tally.add(_Elements(variable, order))
    return tally.unpacked_bytes


def _variables(file: IO[bytes], order: str) -> Iterator[IO[bytes]]:
    while tag := file.read(8):
        (kind, size), start = struct.unpack(f"{order}II", tag), file.tell()
        if kind == _COMPRESSED:
            yield io.BufferedReader(_Inflated(file))
        else:
            file.seek(start - 8)
            yield file
        file.seek(start + size)


class _Inflated(io.RawIOBase):
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._inflater = file, zlib.decompressobj()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or self._file.read(2**12)
            if (data := self._inflater.decompress(packed, len(buffer))) or not packed:
                buffer[: len(data)] = data
                return len(data)
        return 0


class _Elements:
    """Reads one variable's elements in turn, as far as its own tag says that it goes."""

    def __init__(self, stream: IO[bytes], order: str) -> None:
        self._stream, self._order, self._tag = stream, order, struct.Struct(f"{order}II")
        self.left = self._tag.unpack(stream.read(8))[1]

    def tag(self) -> tuple[int, int]:
        self.left -= 8
        kind, size = self._tag.unpack(self._stream.read(8))
        return kind, size

    def skip(self, size: int) -> None:
        size += -size % 8
        self.left -= size
        while size > 0 and self.left > 0:
            size -= len(self._stream.read(min(size, _BLOCK_BYTES))) or size

    def integers(self) -> tuple[int, ...]:
        kind, size = self.tag()
        if kind >> 16:  # a small element lies within its tag
            return (size,)
        self.left -= len(data := self._stream.read(min(size + -size % 8, 4 * _MOST_DIMENSIONS)))
        return struct.unpack_from(f"{self._order}{size // 4}I", data)

    def text_bytes(self) -> int:
        kind, size = self.tag()
        self.skip(0 if kind >> 16 else size)
        return kind >> 16 or size


class _Tally:
    def __init__(self, source: str) -> None:
        self._source = source
        self.unpacked_bytes = self._numbers = self._complex_numbers = self._cells = 0

    def add(self, elements: _Elements) -> None:
        """The matrices in a cell or a struct follow its own header, so no recursion is needed."""
        self.add_bytes(elements.left)
        self._add_matrix(elements, elements.left)
        while elements.left > 0:
            kind, size = elements.tag()
            if kind == _MATRIX and size:
                self._add_matrix(elements, size)
            elif not kind >> 16:
                elements.skip(size)

    def add_bytes(self, size: int) -> None:
        self.unpacked_bytes += size
        self._check(self.unpacked_bytes, MAX_UNPACKED_BYTES, f"{MAX_UNPACKED_BYTES >> 20} MiB unpacked")

    def add_array(self, count: int, is_complex: bool) -> None:
        if is_complex:
            self._complex_numbers += count
            check_samples(self._complex_numbers, self._source)
        self._add_numbers(count * (2 if is_complex else 1))

    def add_version_4(self, file: IO[bytes]) -> None:
        """A whole file, since that version has neither compression nor cells."""
        try:
            shapes = [shape for _, shape, _ in whosmat(file)]
        except Exception:  # the parser raises many kinds
            return
        self._add_numbers(sum(math.prod(map(int, shape)) for shape in shapes))

    def _add_matrix(self, elements: _Elements, size: int) -> None:
        """It stops at the first matrix within this one, or else at its end."""
        left_after, flags = elements.left - size, elements.integers()[0]
        if (kind := flags & 0xFF) in (_FUNCTION, _OPAQUE):
            return
        count = math.prod(elements.integers())
        if kind in (_CELL, _STRUCT, _OBJECT):
            self._cells += count * (1 if kind == _CELL else _fields(elements, kind))
            self._check(self._cells, MAX_CELLS, f"{MAX_CELLS:,} cells and fields")
            return
        self.add_array(count, bool(flags & _COMPLEX))
        elements.skip(max(elements.left - left_after, 0))

    def _add_numbers(self, count: int) -> None:
        self._numbers += count
        self._check(self._numbers, MAX_NUMBERS, f"{MAX_NUMBERS:,} numbers")

    def _check(self, count: int, most: int, limit: str) -> None:
        if count > most:
            raise InputError(f"{self._source}: has more than the limit of {limit}; save only the sweeps and their axes")


def _fields(elements: _Elements, kind: int) -> int:
    """Their names come after the variable's own and its class's, and all have one length."""
    for _ in range(1 + (kind == _OBJECT)):
        elements.text_bytes()
    length = elements.integers()[0]
    return max(elements.text_bytes() // max(length, 1), 1)
