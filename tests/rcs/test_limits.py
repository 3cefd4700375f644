"""A file that is past a limit is refused by that limit's name, before memory is spent on it."""

import io
import struct
import tracemalloc
import zipfile
import zlib

import numpy as np
import pytest
import scipy.io

from labctl.domain.errors import InputError
from labctl.domain.rcs import ReadOptions
from labctl.rcs.readers import limits, manifest, read_sweeps, workbook
from labctl.rcs.solver import meshes

CELL, STRUCT, DOUBLE, COMPLEX = 1, 2, 6, 0x806
SAMPLES, NUMBERS, CELLS = "20,000,000 samples", "80,000,000 numbers", "3,000,000 cells and fields"


def element(kind, data, size=None):
    return struct.pack("<II", kind, len(data) if size is None else size) + data + bytes(-len(data) % 8)


def matrix(flags, shape, *inner, size=None):
    """The header of a MAT variable, with none of the data that it declares."""
    header = element(6, struct.pack("<II", flags, 0)) + element(5, struct.pack("<2i", *shape)) + element(1, b"x")
    return element(14, header + b"".join(inner), size)


def fields(count):
    return struct.pack("<HHi", 5, 4, 8) + element(1, b"".join(b"f%07d" % k for k in range(count)))


def mat(*variables):
    packed = [zlib.compress(variable) for variable in variables]
    return b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM" + b"".join(struct.pack("<II", 15, len(p)) + p for p in packed)


def saved_mat(**variables):
    scipy.io.savemat(file := io.BytesIO(), variables, do_compression=True)
    return file.getvalue()


def xlsx(sheet, declared_bytes=None):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
        book.writestr("xl/worksheets/sheet1.xml", sheet)
        book.infolist()[0].file_size = declared_bytes or len(sheet)
    return file.getvalue()


def citi(*counts, segment=3):
    axes = "".join(f"VAR {name} MAG {count}\n" for name, count in zip(("FREQ", "THETA", "PHI"), counts, strict=False))
    return f"CITIFILE A\n{axes}DATA S RI\nSEG_LIST_BEGIN\nSEG 1 2 {segment}\nSEG_LIST_END\n".encode()


def ply(form, vertices, faces):
    axes = "".join(f"property float {axis}\n" for axis in "xyz")
    faces = f"element face {faces}\nproperty list uchar int vertex_indices"
    return f"ply\nformat {form} 1.0\nelement vertex {vertices}\n{axes}{faces}\nend_header\n".encode()


@pytest.fixture(scope="module")
def _libraries_loaded(tmp_path_factory):
    """Their imports would count as a file's memory."""
    path = tmp_path_factory.mktemp("small") / "a"
    for name, header in (("a.csv", "freq_ghz re im"), ("a.s1p", "# GHz S RI")):
        path.write_bytes(table(header, [f"{f} 1 0" for f in range(99)]))
        read_sweeps(path, name, ReadOptions())


@pytest.fixture
def refused(tmp_path, _libraries_loaded):
    def check(name, content, limit, size=0):
        with (path := tmp_path / name).open("wb") as file:
            file.write(content)
            file.truncate(size or None)
        tracemalloc.start()
        try:
            with pytest.raises(InputError, match=f"^{name}.*{limit}"):
                if path.suffix in (".stl", ".obj", ".ply"):
                    meshes.read_mesh(path, name)
                else:
                    read_sweeps(path, name, ReadOptions())
            assert tracemalloc.get_traced_memory()[1] < 2**23
        finally:
            tracemalloc.stop()
            path.unlink()

    return check


@pytest.mark.parametrize(
    ("name", "most_bytes", "limit"),
    [
        *((name, 2**31, "2048 MiB") for name in ("a.csv", "a.ffe", "a.mat")),
        *((name, 2**27, "128 MiB") for name in ("a.s2p", "a.cti")),
        ("a.xlsx", 2**26, "64 MiB"),
        ("a.stl", 500_000_000, "500 MB"),
    ],
)
def test_a_file_that_is_too_large_is_not_read(refused, name, most_bytes, limit):
    refused(name, (b"CITIFILE" * (name == "a.cti")).ljust(2**14), f"limit of {limit}", most_bytes + 1)


DECLARED = {
    "real.mat": (mat(matrix(DOUBLE, (9000, 9000))), NUMBERS),
    "complex.mat": (mat(*[matrix(COMPLEX, (4000, 3000))] * 2), SAMPLES),
    "field.mat": (mat(matrix(STRUCT, (1, 1), fields(2), *[matrix(DOUBLE, (7000, 7000))] * 2)), NUMBERS),
    "nested.mat": (mat(matrix(CELL, (1, 1), matrix(CELL, (2**15, 2**15)))), CELLS),
    "structs.mat": (mat(matrix(STRUCT, (1000, 1000), fields(500))), CELLS),
    "unpacked.mat": (mat(matrix(DOUBLE, (1, 1), size=2**32 - 8)), "2048 MiB unpacked"),
    "version_4.mat": (struct.pack("<5i", 0, 9000, 9000, 0, 2) + b"x\0" + bytes(8), NUMBERS),
    "unpacked.xlsx": (xlsx("<a/>", 2**29 + 1), "512 MiB"),
    "ports.s100p": (b"# GHz S RI\n9 0 0\n", "99 ports"),
    "ports.ts": (b"[Version] 2.0\n# GHz S RI\n[Number of Ports] +50000\n9 0 0\n", "99 ports"),
    "axes.cti": (citi(9000, 9000, 9000), SAMPLES),
    "segment.cti": (citi(3, segment=20_000_001), SAMPLES),
    "short.cti": (citi(3, segment=19_999_999), "cut short: it declares 19,999,999"),
    "titles.csv": (b"title\n" * 501 + b"freq_ghz,db\n9,1\n", "limit of 500 lines"),
    "vertices.ply": (ply("ascii", 10**12, 1), "limit is 6,000,000"),
    "faces.ply": (ply("binary_little_endian", 3, 2_000_001), "limit is 2,000,000"),
    "fans.ply": (ply("binary_little_endian", 3, 10_000) + bytes(36) + b"\xff", "limit is 2,000,000"),
}


@pytest.mark.parametrize("name", DECLARED)
def test_a_small_file_that_declares_too_much_is_refused_by_its_headers(refused, name):
    refused(name, *DECLARED[name])


def table(header, lines):
    return "\n".join([header, *lines, ""]).encode()


# The first three would be refused for a bad line instead, if they were parsed.
PAST_LOWERED_LIMITS = {
    "rows.csv": (table("freq_ghz,db", ["9,1"] * 101 + ["9,x"]), "100 samples"),
    "rows.ffe": (table("##File Type: Far field", ["90 0 1"] * 51), "100 samples"),
    "rows.s2p": (table("# GHz S RI", ["9" + " 0" * 8] * 26 + ["x"]), "100 samples"),
    "wide.csv": (table("freq_ghz,hh_db,vv_db,hv_db", [f"{f},1,1,1" for f in range(34)]), "100 samples"),
    "real.mat": (saved_mat(dbsm=np.ones((10, 11)), freq_ghz=np.arange(10), phi=np.arange(11)), "100 samples"),
    "cells.xlsx": (xlsx("<c><v>1</v></c>" * 101), "100 cells"),
    "aspects.csv": (table("freq_ghz,phi,re,im", [f"{f},{p},1,1" for f in range(8) for p in range(11)]), "10 sweeps"),
    "blocks.csv": (table("", ["freq_ghz,db\r\n9,1\r\n\r\n10,1"] * 11), "10 blocks"),
    "repeats.csv": (table("freq_ghz,db", ["9,1", "10,1"] * 11), "10 sweeps"),
    "labels.csv": (table("freq_ghz,trace,db", [f"9,t{k},1" for k in range(11)]), "10 sweeps"),
    "remarks.csv": (table("freq_ghz,db", ["9,1"] + ["# remark"] * 501), "500 lines"),
    "faces.stl": (bytes(80) + struct.pack("<I", 11) + bytes(550), "is 10;"),
    "text.stl": (b"endfacet\n" * 11, "is 10;"),
    "quads.obj": (table("", ["f 1 2 3 4"] * 6), "is 10;"),
    "vertices.obj": (table("", ["v 0 0 0"] * 31), "is 30;"),
    "quads.ply": (ply("ascii", 1, 6) + table("0 0 0", ["4 0 1 2 3"] * 6), "is 10;"),
}


@pytest.mark.parametrize("name", PAST_LOWERED_LIMITS)
def test_a_file_that_holds_too_much_is_refused(refused, monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_SAMPLES", 100)
    monkeypatch.setattr(limits, "MAX_SWEEPS", 10)
    monkeypatch.setattr(workbook, "MAX_CELLS", 100)
    monkeypatch.setattr(meshes, "MOST_TRIANGLES", 10)
    monkeypatch.setattr(meshes, "MOST_VERTICES", 30)
    content, limit = PAST_LOWERED_LIMITS[name]
    refused(name, content, f"limit (of )?{limit}")


def test_a_file_at_the_limits_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SAMPLES", 100)
    monkeypatch.setattr(limits, "MAX_SWEEPS", 10)
    blocks = ["".join(f"{f},{phi},1,0,0\r\n\r\n" for f in range(10)) for phi in range(10)]
    (tmp_path / "a.csv").write_bytes(table("", [f"freq_ghz,phi,re,im,dbsm\r\n{rows}" for rows in blocks]))
    assert len(read_sweeps(tmp_path / "a.csv", "a.csv", ReadOptions())) == 10


@pytest.mark.parametrize("rows", [20_001, 600_000])
def test_a_manifest_that_is_too_long_is_refused(rows):
    with pytest.raises(InputError, match="limit of 20,000 rows"):
        manifest.read_manifest(b"file,phi\n" + b"a.s2p,1\n" * rows, "m.csv")
