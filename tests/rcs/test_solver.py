"""The solver against exact series, closed forms, symmetries and public references."""

import itertools

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.spatial.transform import Rotation
from scipy.special import fresnel

from benchmarks.solver import austin, direct_sum, three_spheres
from labctl.domain.quantities import LIGHT_M_S
from labctl.rcs.levels import level_db
from labctl.rcs.mie import sphere_echo
from labctl.rcs.solver import Mesh, solve
from labctl.rcs.solver.diffraction import fringe
from labctl.rcs.solver.paths import Paths, of_triangles
from labctl.rcs.solver.shapes import convex, shape
from labctl.rcs.solver.spectrum import echo_of

pytest.importorskip("embreex", reason="the solver extra is not installed")

X_HZ = 10e9
WAVELENGTH_M = LIGHT_M_S / X_HZ
K = 2 * np.pi / WAVELENGTH_M
BAND_HZ = np.linspace(9e9, X_HZ, 9)


def echoes(mesh, theta=90, phi=0, frequency_hz=X_HZ, polarizations=("HH", "VV", "HV")):
    return np.array([sweep.value for sweep in solve(mesh, frequency_hz, theta, phi, polarizations)]).squeeze()


def difference(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def turned(mesh, axes, angles_deg):
    return Mesh(Rotation.from_euler(axes, angles_deg, degrees=True).apply(mesh.vertices_m), mesh.faces)


def box(x, y, z):
    return convex(list(itertools.product(x, y, z)))


def sheet(*corners):
    return Mesh.of(corners, [[0, 1, 2], [0, 2, 3]])


def strip(low, high):
    """A part of the default plate."""
    return sheet([0, low, -0.15], [0, high, -0.15], [0, high, 0.15], [0, low, 0.15])


def test_a_sphere_gives_the_mie_series_in_level_and_phase():
    frequency_hz = np.linspace(30, 120, 181) * LIGHT_M_S / (np.pi * 0.3)
    hh, vv, hv = echoes(shape("sphere"), 63, 21, frequency_hz)
    for value in (hh, vv):
        ratio = value / sphere_echo(frequency_hz, 0.3)
        assert np.abs(level_db(ratio)).max() < 0.5
        assert np.abs(np.angle(ratio)).max() < 0.06
    assert np.abs(hv).max() < 1e-6


@pytest.mark.parametrize(
    ("name", "size_m", "sigma"),
    [
        ("plate", 0.3, lambda a, wavelength: 4 * np.pi * a**4 / wavelength**2),
        ("dihedral", 0.3, lambda a, wavelength: 8 * np.pi * a**4 / wavelength**2),
        ("trihedral", 0.6, lambda a, wavelength: 4 * np.pi * a**4 / (3 * wavelength**2)),
        ("cylinder", 0.45, lambda a, wavelength: 2 * np.pi * (a / 6) * a**2 / wavelength),
    ],
)
def test_peaks_match_their_closed_forms_across_x_band(name, size_m, sigma):
    frequency_hz = np.linspace(8e9, 12e9, 81)
    found_db = level_db(echoes(shape(name, size_m), frequency_hz=frequency_hz)[:2])
    assert np.abs(found_db - 10 * np.log10(sigma(size_m, LIGHT_M_S / frequency_hz))).max() < 0.5


def test_a_dihedral_off_its_axis_echoes_from_the_width_that_both_faces_share():
    sigma = 16 * np.pi * (0.6**2 * np.sin(np.radians(45 - 20)) / WAVELENGTH_M) ** 2
    assert level_db(echoes(shape("dihedral", 0.6), phi=20)[:2]) == pytest.approx(10 * np.log10(sigma), abs=0.5)


def test_a_dihedral_rolled_by_45_degrees_swaps_the_polarisations():
    upright = echoes(shape("dihedral"))
    hh, vv, hv, vh = echoes(turned(shape("dihedral"), "x", 45), polarizations=("HH", "VV", "HV", "VH"))
    assert upright[0] / upright[1] == pytest.approx(-1, abs=0.1)
    assert abs(hv) == pytest.approx(np.sqrt(8 * np.pi) * 0.3**2 / WAVELENGTH_M, rel=0.03)
    assert vh == hv
    assert max(abs(hh), abs(vv)) < 0.05 * abs(hv)


def test_a_plate_seen_edge_on_echoes_only_the_field_along_its_edge():
    hh, vv, _ = echoes(shape("plate"), phi=90)
    assert abs(vv) ** 2 == pytest.approx(0.3**2 / np.pi, rel=1e-3)
    assert abs(hh) < 1e-3 * abs(vv)


def test_a_cone_seen_nose_on_gives_kellers_echo_of_its_rim():
    radius_m, half_angle, turn = 0.15, np.radians(15), np.linspace(0, 2 * np.pi, 240, endpoint=False)
    rim = radius_m * np.column_stack([0 * turn, np.cos(turn), np.sin(turn)])
    n = 1.5 + half_angle / np.pi
    sigma = 4 * np.pi * (radius_m * np.sin(np.pi / n) / n / (np.cos(np.pi / n) - np.cos(2 * half_angle / n))) ** 2
    found = echoes(convex([*rim, [radius_m / np.tan(half_angle), 0, 0]]))
    assert level_db(found[:2]) == pytest.approx(10 * np.log10(sigma), abs=0.2)


def test_the_edges_of_a_long_box_give_kellers_wedge_coefficients():
    """At phi 30 three edges show. Each is at `angle` from one of its faces."""
    phi, n, length_m, expected = np.radians(30), 1.5, 3.0, np.zeros(2, complex)
    for x, y, angle in ((0.2, 0.1, np.pi / 2 + phi), (0.2, -0.1, np.pi / 2 - phi), (-0.2, 0.1, phi)):
        incident, reflected = 1 / (np.cos(np.pi / n) - 1), 1 / (np.cos(np.pi / n) - np.cos(2 * angle / n))
        phase = np.exp(2j * K * (x * np.cos(phi) + y * np.sin(phi)))
        expected += np.array([-incident - reflected, incident - reflected]) * np.sin(np.pi / n) / n * phase
    found = echoes(box((-0.2, 0.2), (-0.1, 0.1), (0, length_m)), phi=30)[:2]
    assert difference(found, expected * length_m / np.sqrt(np.pi)) < 0.02


@pytest.mark.parametrize(("phi", "cot_beta"), [(0.7, 0.4), (2.0, 0.3), (4.0, 0.9), (2.5, 2.0)])
def test_fringe_currents_off_the_cone_are_the_integral_of_sommerfelds_half_plane(phi, cot_beta):
    def fringe_current(x):
        """On the face, less its optical part, and without its phase exp(-j x)."""
        root = np.sqrt(2 * x) * np.cos(phi / 2)
        sine, cosine = fresnel(abs(root) * np.sqrt(2 / np.pi))
        return -np.sign(root) * (1 + 1j) * (0.5 - cosine - 1j * (0.5 - sine)) * np.exp(1j * root**2)

    rate = 1 - np.cos(phi) + 2 * cot_beta**2
    cosine, sine = (
        quad(fringe_current, 0, np.inf, weight=weight, wvar=rate, complex_func=True, epsabs=1e-6)[0]
        for weight in ("cos", "sin")
    )
    _, hard, _ = fringe(np.array([phi]), np.array([cot_beta]), np.array([2.0]))
    assert 2j * hard[0] == pytest.approx(cosine - 1j * sine, abs=1e-4)


def test_the_echo_does_not_jump_as_a_slanted_face_turns_into_shadow():
    pyramid = convex([[0, -0.1, -0.15], [0, 0.2, 0.02], [0, -0.1, 0.1], [-0.2, 0, 0]])
    from_the_tip = turned(pyramid, "x", 10)
    before, after = (echoes(from_the_tip, phi=90 + step) for step in (-0.002, 0.002))
    assert difference(before, after) < 0.01


def test_moving_the_target_changes_only_the_phase():
    offset_m, to_radar = np.array([120.0, -40.0, 7.0]), np.array([0.75, np.sqrt(3) / 4, 0.5])
    moved = echoes(shape("trihedral").placed(offset_m=offset_m), 60, 30, BAND_HZ)
    delay = np.exp(-4j * np.pi * BAND_HZ * -(offset_m @ to_radar) / LIGHT_M_S)
    assert difference(moved, echoes(shape("trihedral"), 60, 30, BAND_HZ) * delay) < 1e-3


def test_turning_the_ship_is_the_same_as_moving_the_radar():
    ship = shape("ship")
    assert difference(echoes(turned(ship, "zy", [-35, 20]), 90, 0, BAND_HZ), echoes(ship, 70, 35, BAND_HZ)) < 0.01


def test_the_ship_is_the_same_from_port_and_starboard():
    port, starboard = (echoes(shape("ship"), 75, phi, BAND_HZ) for phi in (40, -40))
    assert difference(port * [[1], [1], [-1]], starboard) < 0.1


def test_only_the_ratio_of_size_to_wavelength_matters():
    large = echoes(shape("trihedral", 300), 70, 25, BAND_HZ / 1000)
    assert difference(large / 1000, echoes(shape("trihedral", 0.3), 70, 25, BAND_HZ)) < 1e-3


def test_a_plate_hides_what_is_behind_it():
    hidden = Mesh.joined(shape("plate"), shape("trihedral", 0.1).placed(offset_m=(-0.3, 0, 0)))
    assert difference(echoes(hidden, phi=5), echoes(shape("plate"), phi=5)) < 1e-4


def test_a_partly_hidden_plate_echoes_from_the_part_that_shows():
    front = strip(-0.2, 0.037).placed(offset_m=(0.1, 0, 0))
    expected = -1j * K / np.sqrt(np.pi) * 0.3 * (0.15 - 0.037)
    assert (echoes(Mesh.joined(front, shape("plate"))) - echoes(front))[0] == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize(
    "parts",
    [
        [strip(-0.15, 0.02), strip(0.02, 0.15)],
        [strip(-0.15, 0.02), strip(0.02001, 0.15)],
        [shape("plate"), turned(shape("plate"), "x", 90)],
        [
            strip(-0.15, 0),
            sheet([0, 0, -0.15], [0, 0.15, -0.15], [0, 0.15, 0.03], [0, 0, 0.03]),
            sheet([0, 0, 0.03], [0, 0.15, 0.03], [0, 0.15, 0.15], [0, 0, 0.15]),
        ],
        [box((-1e-5, 0), (-0.15, 0.15), (-0.15, 0.15))],
    ],
    ids=["halves", "cracked", "double-sided", "t-junction", "foil"],
)
def test_a_plate_is_the_same_however_it_is_put_together(parts):
    plate, whole = (turned(mesh, "zy", [10, 5]) for mesh in (Mesh.joined(*parts), shape("plate")))
    for theta, phi in ((85, 10), (95, 10), (95, 50), (95, 215)):
        assert difference(echoes(plate, theta, phi, BAND_HZ), echoes(whole, theta, phi, BAND_HZ)) < 0.05


def test_sheets_that_partly_overlap_echo_once_where_they_do():
    overlapping = Mesh.joined(strip(-0.15, 0.06), strip(-0.04, 0.15))
    for phi in (0, 30, 180):
        assert difference(echoes(overlapping, 90, phi, BAND_HZ), echoes(shape("plate"), 90, phi, BAND_HZ)) < 0.05


@pytest.mark.parametrize("overlap_m", [0.0, 0.06])
def test_solids_that_touch_or_pierce_each_other_have_no_edges_between_them(overlap_m):
    x, z = (-0.1, 0.1), (-0.15, 0.15)
    joined = Mesh.joined(box(x, (-0.2, 0.03), z), box(x, (0.03 - overlap_m, 0.2), z))
    for aspect in ((90, 0), (90, 30)):
        assert difference(echoes(joined, *aspect, BAND_HZ), echoes(box(x, (-0.2, 0.2), z), *aspect, BAND_HZ)) < 0.05


def test_flipped_unwelded_repeated_and_degenerate_triangles_change_nothing():
    whole, generator = shape("cylinder"), np.random.default_rng(0)
    corners = generator.permuted(whole.faces, axis=1)
    soup = whole.vertices_m[np.vstack([corners, corners[:50, ::-1], corners[:7, [0, 0, 1]]])].reshape(-1, 3)
    spoilt = Mesh.of(soup, np.arange(len(soup)).reshape(-1, 3))
    assert (spoilt.repeated, spoilt.degenerate) == (50, 7)
    assert difference(echoes(spoilt, 55, 10, BAND_HZ), echoes(whole, 55, 10, BAND_HZ)) < 1e-4


def test_a_sweep_of_uneven_frequencies_agrees_with_each_alone():
    frequency_hz = np.geomspace(2.1e9, 40e9, 7)
    alone = np.transpose([echoes(shape("plate"), 80, 25, each) for each in frequency_hz])
    assert difference(echoes(shape("plate"), 80, 25, frequency_hz), alone) < 1e-3


def test_binned_paths_sum_as_they_do_directly():
    generator = np.random.default_rng(0)
    paths = Paths(generator.uniform(-7, 12, 500), generator.standard_normal((500, 3)))
    batches = [Paths(paths.range_m[part], paths.weight[part]) for part in np.split(np.arange(500), [0, 1, 3, 40])]
    frequency_hz = np.sort(generator.uniform(1e9, 10e9, 300))
    assert difference(echo_of(batches, frequency_hz), direct_sum(paths, frequency_hz)) < 1e-6


@pytest.mark.parametrize("range_m", [(0.31, 0.31, 0.31), (0.3, 0.3, 0.34), (0.33, 0.29, 0.305)])
def test_a_triangles_paths_give_the_mean_phase_over_it(range_m):
    nodes, weights = np.polynomial.legendre.leggauss(40)
    (u, v), (a, b, c) = np.meshgrid((nodes + 1) / 2, (nodes + 1) / 2), range_m
    mean = weights @ (u * np.exp(-2j * K * (a + u * (b - a) + u * v * (c - b)))) @ weights / 2
    paths = of_triangles(np.array([range_m]), np.eye(2)[None], WAVELENGTH_M)
    assert echo_of([paths], np.array([X_HZ]))[0, 0] == pytest.approx(-1j * K / np.sqrt(np.pi) * mean, rel=1e-3)


def test_sweeps_are_calibrated_labelled_and_in_order():
    sweeps = solve(shape("plate"), [10e9, 9e9], [80, 90], [0, 5, 10], ["VV", "HH"])
    labels = [(sweep.theta_deg[1], sweep.phi_deg[1], sweep.polarization) for sweep in sweeps]
    assert labels == list(itertools.product([80, 90], [0, 5, 10], ["VV", "HH"]))
    assert all(sweep.calibrated and list(sweep.frequency_hz) == [9e9, 10e9] for sweep in sweeps)


def test_the_austin_plate_and_almond_are_met(reference_data):
    errors_db = austin(reference_data / "austin", every=3)
    assert max(errors_db["plate_hh_0_to_60_db"], errors_db["plate_vv_0_to_60_db"]) < 1.5
    assert max(errors_db["almond_hh_60_to_120_db"], errors_db["almond_vv_60_to_120_db"]) < 2


def test_three_spheres_are_where_hfss_has_them(reference_data):
    errors = three_spheres(reference_data / "rcs/spheres_hh.csv")
    for name in ("large", "small"):
        assert abs(errors[f"{name}_sphere_range_error_m"]) < 0.01
        assert abs(errors[f"{name}_sphere_level_error_db"]) < 1.5
