"""Mesh files, shapes, and the jobs that the solver refuses or warns of."""

import subprocess
import sys

import numpy as np
import pytest

from labctl.domain.errors import InputError
from labctl.rcs.solver import Mesh, check, solve
from labctl.rcs.solver.meshes import read_mesh
from labctl.rcs.solver.shapes import SHAPES, shape, sphere

pytest.importorskip("embreex", reason="the solver extra is not installed")
trimesh = pytest.importorskip("trimesh", reason="the solver extra is not installed")

JOB = {"frequency_hz": 10e9, "theta_deg": 90, "phi_deg": 0, "polarizations": ["HH"]}
BOX = trimesh.creation.box((1, 2, 3))
FILES = {
    "binary.STL": BOX.export(file_type="stl"),
    "padded.stl": BOX.export(file_type="stl") + b"\0\0",
    "text.stl": BOX.export(file_type="stl_ascii").replace("solid", "solid pi\xe8ce", 1).encode("latin-1"),
    "box.obj": BOX.export(file_type="obj").replace(" ", "\t").replace("\n", "\r\n").encode(),
    "binary.ply": BOX.export(file_type="ply"),
    "text.ply": BOX.export(file_type="ply", encoding="ascii"),
}
TRIANGLE = b"v 0 0 0\nv 1 0 0\nv 0 1 0\n"
COMB = Mesh.of(
    [(x + dx, y, 0) for x in range(200) for dx, y in ((0, 0), (0.01, 0), (0, 100))], np.arange(600).reshape(-1, 3)
)


@pytest.fixture
def read(tmp_path):
    def stored(content, name, unit="m"):
        (tmp_path / "upload").write_bytes(content)
        return read_mesh(tmp_path / "upload", name, unit)

    return stored


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_welded_box(read, name):
    mesh = read(FILES[name], name)
    assert (len(mesh.vertices_m), len(mesh.faces), mesh.areas_m2.sum()) == (8, 12, pytest.approx(22))


@pytest.mark.parametrize(("unit", "metres"), [("cm", 0.01), ("mm", 0.001), ("in", 0.0254), ("ft", 0.3048)])
def test_units_become_metres(read, unit, metres):
    mesh = read(FILES["binary.ply"], "a.ply", unit)
    assert np.ptp(mesh.vertices_m, axis=0) == pytest.approx(np.array([1, 2, 3]) * metres)


def test_relative_obj_indices_count_back_from_their_own_line(read):
    content = TRIANGLE + b"f -3 -2 -1\no b\nusemtl b\nv 0 0 1\nv 2 0 1\nv 2 2 1\nv 0 2 1\nf -4/1 -3/1 -2/1 -1/1\n"
    assert read(content, "a.obj").areas_m2.sum() == pytest.approx(4.5)


def test_files_that_a_mesh_names_are_not_opened(read, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (named := tmp_path / "named.mtl").write_text("newmtl a\n")
    opened = []
    sys.addaudithook(lambda event, args: event == "open" and named.name in str(args[0]) and opened.append(args))
    textured = FILES["text.ply"].replace(b"element", b"comment TextureFile named.mtl\nelement", 1)
    assert len(read(b"mtllib named.mtl\nusemtl a\n" + TRIANGLE + b"f 1 2 3\n", "a.obj").faces) == 1
    assert len(read(textured, "a.ply").faces) == 12
    assert not opened


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (b"", "a.stl", "no triangles"),
        (FILES["binary.STL"], "a.step", r"\.stl, \.obj or \.ply"),
        (FILES["binary.STL"], "a.ply", "is not PLY"),
        *((content[:-33], name, "cut short") for name, content in FILES.items()),
        (TRIANGLE, "a.obj", "only points"),
        (TRIANGLE + b"f 1 2 9\n", "a.obj", "damaged"),
        (TRIANGLE + b"f -1 -2 -4\n", "a.obj", "before the first"),
        (TRIANGLE + b"v nan 0 0\nf 1 2 4\n", "a.obj", "not a number"),
        (TRIANGLE + b"v 2 0 0\nf 1 2 4\n", "a.obj", "degenerate"),
        (b"v 2 1 0\nv 1 1 0\nv 1 2 0\nv 0 2 0\nv 0 0 0\nv 2 0 0\nf 1 2 3 4 5 6\n", "a.obj", "concave"),
        (FILES["binary.ply"].replace(b"face 12", b"face 9000000"), "a.ply", "9,000,000 triangles.*2,000,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_by_name_and_cause(read, content, name, cause):
    with pytest.raises(InputError, match=f"^{name}: .*{cause}"):
        read(content, name)


def test_an_unknown_unit_shape_or_size_is_refused(read):
    with pytest.raises(InputError, match="m, cm, mm, in, ft"):
        read(FILES["box.obj"], "a.obj", "yd")
    with pytest.raises(InputError, match="choose from sphere"):
        shape("cube")
    for size_m in (0, -1, np.nan, np.inf):
        with pytest.raises(InputError, match="above 0"):
            shape("plate", size_m)


@pytest.mark.parametrize("name", SHAPES)
def test_each_default_shape_has_no_warning_from_10_to_12_ghz(name):
    assert check(shape(name), [10e9, 12e9], 90, 0, ["HH"]) == []


@pytest.mark.parametrize(("name", "axis"), [("sphere", 0), ("plate", 1), ("cylinder", 2), ("almond", 0), ("ship", 0)])
def test_the_size_is_the_main_dimension(name, axis):
    assert np.ptp(shape(name, 7).vertices_m[:, axis]) == pytest.approx(7, rel=1e-3)


@pytest.mark.parametrize("work", [check, solve])
@pytest.mark.parametrize(
    ("size_m", "changes", "cause"),
    [
        (0.3, {"frequency_hz": [1e9, 10e9]}, "1.42 wavelengths at 1 GHz, and too small for ray methods"),
        (300, {}, "limit is 10,000; check the mesh's unit"),
        (200, {}, "patches at each aspect"),
        (30, {"phi_deg": np.arange(3600)}, "over its 3,600 aspects"),
        (0.3, {"frequency_hz": np.linspace(9e9, 10e9, 100_002)}, "100,002 frequencies"),
        (0.3, {"theta_deg": np.arange(1000), "phi_deg": np.arange(1000)}, "1,000,000 sweeps"),
        (0.3, {"frequency_hz": np.linspace(9e9, 10e9, 10_000), "phi_deg": np.arange(3600)}, "36,000,000 samples"),
        (30, {"mesh": COMB}, "pieces of sharp edge, and the limit is 4,000,000"),
        (0.3, {"frequency_hz": 0}, "above 0"),
        (0.3, {"frequency_hz": []}, "frequency needs one or more"),
        (0.3, {"theta_deg": np.nan}, "theta needs"),
        (0.3, {"polarizations": ["RL"]}, "HH, HV, VH, VV"),
    ],
)
def test_a_job_out_of_range_is_refused_with_the_reason(work, size_m, changes, cause):
    with pytest.raises(InputError, match=cause):
        work(**JOB | {"mesh": shape("plate", size_m)} | changes)


@pytest.mark.parametrize(
    ("mesh", "cause"),
    [
        (shape("plate", 0.1), "several dB out"),
        (sphere(200), "finer mesh"),
        (Mesh.of([[0, 0, 0], [1, 0, 0], [0, 0.002, 0]], [[0, 1, 2]]), "wires"),
        (Mesh.of(np.eye(3), [[0, 1, 2], [0, 1, 1]]), "degenerate"),
        (Mesh.of(np.eye(3), [[0, 1, 2], [2, 1, 0]]), "repeat"),
    ],
)
def test_a_doubtful_job_gets_one_warning(mesh, cause):
    [warning] = check(mesh, **JOB)
    assert cause in warning


def test_a_missing_extra_says_how_to_install_it(read, monkeypatch):
    for name in ("trimesh", "embreex", "embreex.rtcore_scene"):
        monkeypatch.setitem(sys.modules, name, None)
    for work in (lambda: check(shape("plate"), **JOB), lambda: read(FILES["box.obj"], "a.obj")):
        with pytest.raises(InputError, match=r"pip install 'sar-labctl\[solver\]'"):
            work()


def test_importing_the_solver_loads_neither_library():
    code = "import sys, labctl.rcs.solver.shapes; print({'trimesh', 'embreex'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_mesh_that_is_over_50_long_needs_its_unit(read):
    def plate(length):
        return f"v 1000 0 0\nv 1000 {length} 0\nv 1000 0 40\nf 1 2 3\n".encode()

    with pytest.raises(InputError, match=r"a\.obj: its longest side is 300, .*--unit mm"):
        read(plate(300), "a.obj", None)
    meshes = read(plate(50), "a.obj", None), read(plate(300), "a.obj", "mm"), read(plate(300), "a.obj", "m")
    assert [mesh.vertices_m[:, 1].max() for mesh in meshes] == pytest.approx([50, 0.3, 300])
