"""The mesh solver: closed forms, public references, the RCS paper's experiment, and time and memory."""

import itertools
import multiprocessing
import resource
import statistics
from pathlib import Path

import numpy as np

from benchmarks.harness import seconds
from labctl.domain.quantities import LIGHT_M_S
from labctl.domain.rcs import ReadOptions
from labctl.rcs.centres import fit_centres
from labctl.rcs.extrapolation import extrapolate
from labctl.rcs.levels import error_db, level_db
from labctl.rcs.mie import sphere_echo
from labctl.rcs.network import train
from labctl.rcs.readers import read_sweeps
from labctl.rcs.solver import Mesh, check, solve
from labctl.rcs.solver.extra import library
from labctl.rcs.solver.paths import Paths
from labctl.rcs.solver.shapes import shape
from labctl.rcs.solver.solution import Target
from labctl.rcs.solver.spectrum import echo_of
from labctl.rcs.solver.vectors import radar_axes
from labctl.rcs.sweep import Echo, Reals, Sweep

_BOTH = ("HH", "VV")
_PEAKS = {"plate": 4 * np.pi, "dihedral": 8 * np.pi, "trihedral": 4 * np.pi / 3}  # sigma, in side^4 / wavelength^2
_AIRCRAFT_M = 35.4  # the paper's target, to which the ship is scaled
_NOSE_DEG = 90  # the paper's phi that faces the nose, and here the bow
_STEP_HZ = 0.6e6
# Table 3's bands with their ranges of theta and phi, and the aspects in each that Table 4 reports.
_TABLE_3 = {
    "3.4_ghz": (3.4e9, 4.0e9, (85, 94), (-94, -85), {"figure_10": (90, -90)}),
    "4_ghz": (4.0e9, 4.6e9, (80, 94), (85, 94), {"figure_7": (85, 90), "figure_8": (90, 90)}),
    "10_ghz": (10.0e9, 10.6e9, (80, 89), (85, 94), {"figure_9": (85, 90)}),
    "1_ghz": (1.0e9, 1.66e9, (25, 34), (265, 274), {}),
}
_METHODS = ("gtd", "scm-ann", "auto")
_DIRECT_EVERY = 20  # the direct sum does the same work at each frequency, so it is timed on some of them


def measure(folder: Path, shared: Path = Path("../shared")) -> dict[str, float]:
    """`shared` holds data/austin and data/rcs."""
    figures = closed_forms() | austin(shared / "data/austin") | three_spheres(shared / "data/rcs/spheres_hh.csv")
    for name, size_m, start_hz in (("1_m", 1.0, 10e9), ("35_m", _AIRCRAFT_M, 4e9)):
        with multiprocessing.get_context("spawn").Pool(1) as pool:  # so that the memory is its own
            figures |= {f"{name}_{key}": value for key, value in pool.apply(_speed, (size_m, start_hz)).items()}
    return {f"solver_{name}": float(value) for name, value in figures.items()}


def measure_paper(folder: Path, step_deg: float = 2.0) -> dict[str, float]:
    """Mean errors in dB. The paper's step of 0.5 degrees takes some 16 times as long."""
    ship, figures = shape("ship", _AIRCRAFT_M), {}
    for band, (start_hz, stop_hz, thetas, phis, cases) in _TABLE_3.items():
        known = round((stop_hz - start_hz) / _STEP_HZ) + 1
        frequency_hz = start_hz + _STEP_HZ * np.arange(known + known // 2)
        theta_deg, phi_deg = (np.arange(low, high + 0.5, step_deg) for low, high in (thetas, phis))
        sweeps = solve(ship, frequency_hz, theta_deg, phi_deg - _NOSE_DEG, ["HH"])
        singles = [solve(ship, frequency_hz, theta, phi - _NOSE_DEG, ["HH"])[0] for theta, phi in cases.values()]
        rows = _extrapolation_errors(sweeps + singles, known)
        means = {key: statistics.fmean(row[key] for row in rows[: len(sweeps)]) for key in rows[0]}
        for name, row in {band: means, **dict(zip(cases, rows[len(sweeps) :], strict=True))}.items():
            figures |= {f"{name}_{key}_db": value for key, value in row.items()}
            figures |= {f"{name}_{key}_reduction": 1 - row[key] / row["gtd"] for key in ("scm_ann", "auto")}
        figures[f"{band}_aspects"] = len(sweeps)
    return {f"ship_{name}": value for name, value in figures.items()}


def _extrapolation_errors(sweeps: list[Sweep], known: int) -> list[dict[str, float]]:
    """The methods and the network see the first `known` samples alone. `median` guesses their median level."""
    low_bands = [Sweep.at_aspect(sweep.frequency_hz[:known], sweep.value[:known]) for sweep in sweeps]
    network, rows = train(low_bands), []
    for low, sweep in zip(low_bands, sweeps, strict=True):
        levels_db = {name: extrapolate(low.frequency_hz, low.value, 0.5, name, network).rcs_db for name in _METHODS}
        levels_db["median"] = np.median(level_db(low.value))
        rows.append({name.replace("-", "_"): error_db(db, sweep.value[known:]) for name, db in levels_db.items()})
    return rows


def closed_forms() -> dict[str, float]:
    """The worst errors in dB, in either polarisation: the sphere from three sides, and the peaks from 8 to 12 GHz."""
    figures, size_m = {}, 0.3
    for low, high in ((30, 100), (100, 300)):
        frequency_hz = np.linspace(low, high, 701) * LIGHT_M_S / (np.pi * size_m)
        sweeps = solve(shape("sphere", size_m), frequency_hz, [0, 50, 90], 20, _BOTH)
        figures[f"sphere_ka_{low}_to_{high}_db"] = _worst_db(sweeps, sphere_echo(frequency_hz, size_m))
    frequency_hz = np.linspace(8e9, 12e9, 201)
    for (name, factor), side_m in itertools.product(_PEAKS.items(), (0.3, 0.6)):
        peak = np.sqrt(factor) * side_m**2 * frequency_hz / LIGHT_M_S
        figures[f"{name}_{side_m}_m_peak_db"] = _worst_db(solve(shape(name, side_m), frequency_hz, 90, 0, _BOTH), peak)
    return figures


def _worst_db(sweeps: list[Sweep], expected: Echo | Reals) -> float:
    return max(float(np.abs(level_db(sweep.value) - level_db(expected)).max()) for sweep in sweeps)


def austin(data: Path, every: int = 1) -> dict[str, float]:
    """Mean errors in dB over ranges of phi. Edge-on, the plate's HH echo is zero and has no level."""
    square, figures = shape("plate", 0.0254), {}
    targets = {
        "plate": (Mesh.of(square.vertices_m * [1, 10.5, 6], square.faces), [(0, 60), (60, 89.5)]),
        "almond": (shape("almond"), [(60, 120), (0, 60), (120, 180), (0, 180)]),
    }
    for name, (mesh, spans) in targets.items():
        tables = [np.loadtxt(data / f"{name}_{polarization}.txt")[::every] for polarization in _BOTH]
        frequency_hz, theta_deg, phi_deg, _ = tables[0].T
        sweeps = solve(mesh, frequency_hz[0], theta_deg[0], phi_deg, _BOTH)
        for index, (polarization, table) in enumerate(zip(_BOTH, tables, strict=True)):
            value = np.concatenate([sweep.value for sweep in sweeps[index::2]])
            for low, high in spans:
                inside = (low <= phi_deg) & (phi_deg <= high)
                figures[f"{name}_{polarization.lower()}_{low}_to_{high}_db"] = error_db(table[inside, 3], value[inside])
    return figures


def three_spheres(path: Path) -> dict[str, float]:
    """How far the two centres that show at phi 0 are from HFSS's, with each sweep fitted in the same way."""
    theirs = min(read_sweeps(path, path.name, ReadOptions()), key=lambda sweep: abs(sweep.phi_deg[0]))
    spheres = ((0.6, (0, 0, 0)), (0.4, (3, 5, 0)), (0.4, (-8, 0, 0)))
    scene = Mesh.joined(*(shape("sphere", diameter_m).placed(offset_m=at_m) for diameter_m, at_m in spheres))
    [ours] = solve(scene, theirs.frequency_hz, 90, 0, ["HH"])
    fits, figures = [fit_centres(sweep.frequency_hz, sweep.value).centres[:3] for sweep in (ours, theirs)], {}
    for name, front_m in (("large", -0.3), ("small", -3.2)):
        found, expected = (min(centres, key=lambda centre: abs(centre.range_m - front_m)) for centres in fits)
        figures[f"{name}_sphere_range_error_m"] = found.range_m - expected.range_m
        figures[f"{name}_sphere_level_error_db"] = found.level_db - expected.level_db
    return figures


def direct_sum(paths: Paths, frequency_hz: Reals) -> Echo:
    """One exponential for each path and frequency."""
    weight, k = paths.weight.astype(complex), 2 * np.pi * frequency_hz / LIGHT_M_S
    return np.array([1j / (2 * np.sqrt(np.pi) * each) * (np.exp(-2j * each * paths.range_m) @ weight) for each in k])


def _speed(size_m: float, start_hz: float) -> dict[str, float]:
    """One aspect of the ship, with each triangle cut in 64. A whole solve includes preparing the mesh for rays."""
    ship, frequency_hz, aspect = shape("ship", size_m), start_hz + _STEP_HZ * np.arange(1000), (80, 30)
    vertices_m, faces = ship.vertices_m, ship.faces
    for _ in range(3):
        vertices_m, faces = library("trimesh.remesh").subdivide(vertices_m, faces)
    mesh = Mesh.of(vertices_m, faces)
    solve(mesh.placed(), frequency_hz, *aspect, _BOTH)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # before the direct sum holds every path
    target, axes = Target(mesh, frequency_hz[-1]), radar_axes(*aspect)
    batches, sampled_hz = list(target.paths(*axes)), frequency_hz[::_DIRECT_EVERY]
    paths = Paths(np.concatenate([each.range_m for each in batches]), np.vstack([each.weight for each in batches]))
    works = {
        "check": lambda: check(mesh.placed(), frequency_hz, *aspect, _BOTH),  # a copy has nothing cached
        "one_frequency": lambda: solve(mesh.placed(), frequency_hz[-1], *aspect, _BOTH),
        "whole_solve": lambda: solve(mesh.placed(), frequency_hz, *aspect, _BOTH),
        "further_aspect": lambda: echo_of(target.paths(*axes), frequency_hz),
        "binned_sum": lambda: echo_of(batches, frequency_hz),
        "direct_sum": lambda: direct_sum(paths, sampled_hz),
    }
    rounds = [{name: seconds(work) for name, work in works.items()} for _ in range(3)]  # so that load is shared alike
    times_s = {name: statistics.median(each[name] for each in rounds) for name in works}
    times_s["direct_sum"] *= _DIRECT_EVERY
    exact = direct_sum(paths, sampled_hz)
    worst = np.abs(echo_of(batches, frequency_hz)[::_DIRECT_EVERY] - exact).max()
    return {
        "triangles": len(mesh.faces),
        "paths": len(paths.range_m),
        "peak_mb": peak_mb,
        "1000_over_one": times_s["whole_solve"] / times_s["one_frequency"],
        "binned_sum_error_db": 20 * np.log10(worst / np.abs(exact).max()),
        **{f"{name}_s": time_s for name, time_s in times_s.items()},
        **{f"direct_over_{name}": times_s["direct_sum"] / times_s[name] for name in list(works)[2:5]},
    }
