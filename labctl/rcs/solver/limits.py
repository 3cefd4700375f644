"""What the solver refuses, and what it warns of."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from labctl.domain.errors import InputError
from labctl.domain.quantities import LIGHT_M_S, format_hz
from labctl.domain.rcs import MAX_SAMPLES, POLARIZATIONS
from labctl.rcs.solver import beams, wedges
from labctl.rcs.solver.extra import library
from labctl.rcs.solver.meshes import Mesh
from labctl.rcs.solver.pieces import piece_counts
from labctl.rcs.solver.vectors import length
from labctl.rcs.sweep import Reals

FEWEST_WAVELENGTHS = 2
SURE_WAVELENGTHS = 8
MOST_WAVELENGTHS = 10_000
MOST_FREQUENCIES = 100_001
MOST_SWEEPS = 200_000
MOST_EDGE_PIECES = 4_000_000
MOST_PATCHES = 10_000_000  # at one aspect
MOST_JOB_PATCHES = 500_000_000
_DEEPEST_SAG = 1 / 32  # wavelengths
_UNIT_HINT = "check the mesh's unit and the frequency"


@dataclass(frozen=True)
class Job:
    frequency_hz: Reals  # rising
    theta_deg: Reals
    phi_deg: Reals
    polarizations: tuple[str, ...]


def check(
    mesh: Mesh, frequency_hz: ArrayLike, theta_deg: ArrayLike, phi_deg: ArrayLike, polarizations: Sequence[str]
) -> list[str]:
    """Warnings about a job. Raises InputError for one that ray methods cannot do, or that is too large."""
    job = checked_job(mesh, frequency_hz, theta_deg, phi_deg, polarizations)
    return _size_warnings(mesh, job.frequency_hz[0]) + _mesh_warnings(mesh, job.frequency_hz[-1])


def checked_job(
    mesh: Mesh, frequency_hz: ArrayLike, theta_deg: ArrayLike, phi_deg: ArrayLike, polarizations: Sequence[str]
) -> Job:
    library("embreex.rtcore_scene")
    names = (polarizations,) if isinstance(polarizations, str) else tuple(polarizations)
    if not names or set(names) - set(POLARIZATIONS):
        raise InputError(f"the polarisations are {list(names)}; choose one or more of {', '.join(POLARIZATIONS)}")
    job = Job(np.unique(_axis("frequency", frequency_hz)), _axis("theta", theta_deg), _axis("phi", phi_deg), names)
    if job.frequency_hz[0] <= 0:
        raise InputError(f"a frequency is {job.frequency_hz[0]:g} Hz; each must be above 0")
    aspects = len(job.theta_deg) * len(job.phi_deg)
    check_counts(len(job.frequency_hz), aspects * len(names))
    _check_size(mesh, job.frequency_hz[0], job.frequency_hz[-1])
    _check_work(mesh, aspects, job.frequency_hz[-1])
    return job


def _axis(name: str, values: ArrayLike) -> Reals:
    axis = np.asarray(values, float).ravel()
    if not len(axis) or not np.isfinite(axis).all():
        raise InputError(f"{name} needs one or more values, each a finite number")
    return axis


def _wavelengths(length_m: float, frequency_hz: float) -> float:
    return length_m * frequency_hz / LIGHT_M_S


def _across(mesh: Mesh, frequency_hz: float) -> str:
    count = _wavelengths(mesh.size_m, frequency_hz)
    shown = f"{count:,.0f}" if count >= 100 else f"{count:.3g}"
    return f"the target is {mesh.size_m:.4g} m across, which is {shown} wavelengths at {format_hz(frequency_hz)}"


def _check_size(mesh: Mesh, lowest_hz: float, highest_hz: float) -> None:
    if _wavelengths(mesh.size_m, lowest_hz) < FEWEST_WAVELENGTHS:
        raise InputError(
            f"{_across(mesh, lowest_hz)}, and too small for ray methods, which need {FEWEST_WAVELENGTHS}; "
            f"{_UNIT_HINT}, or use a full-wave solver"
        )
    if _wavelengths(mesh.size_m, highest_hz) > MOST_WAVELENGTHS:
        raise InputError(f"{_across(mesh, highest_hz)}, and the limit is {MOST_WAVELENGTHS:,}; {_UNIT_HINT}")


def check_counts(frequencies: int, sweeps: int) -> None:
    """The limits that need no mesh."""
    _check(frequencies, MOST_FREQUENCIES, "frequencies", "use a larger step")
    _check(sweeps, MOST_SWEEPS, "sweeps", "use fewer angles or polarisations")
    _check(sweeps * frequencies, MAX_SAMPLES, "samples", "use fewer frequencies, angles or polarisations")


def _check_work(mesh: Mesh, aspects: int, highest_hz: float) -> None:
    wavelength_m, smaller = LIGHT_M_S / highest_hz, f"{_UNIT_HINT}, or solve a part of the target"
    ends_m, patch_m = mesh.joints.sharp_ends_m, beams.WIDEST * wavelength_m
    edges = int(piece_counts(length(ends_m[:, 1] - ends_m[:, 0]), wedges.LONGEST * wavelength_m).sum())
    patches = edges + int(piece_counts(mesh.sides_m.max(axis=1), patch_m).sum() + mesh.areas_m2.sum() / patch_m**2)
    _check(edges, MOST_EDGE_PIECES, "pieces of sharp edge", smaller)
    _check(patches, MOST_PATCHES, "patches at each aspect", smaller)
    _check(patches * aspects, MOST_JOB_PATCHES, f"patches over its {aspects:,} aspects", "use fewer angles")


def _check(count: int, most: int, what: str, remedy: str) -> None:
    if count > most:
        raise InputError(f"the job has {count:,} {what}, and the limit is {most:,}; {remedy}")


def _size_warnings(mesh: Mesh, lowest_hz: float) -> list[str]:
    if _wavelengths(mesh.size_m, lowest_hz) < SURE_WAVELENGTHS:
        return [f"{_across(mesh, lowest_hz)}; below {SURE_WAVELENGTHS}, ray methods can be several dB out"]
    if _wavelengths(mesh.areas_m2.sum() / mesh.size_m, lowest_hz) < 0.5:
        return [f"the target is thin or sparse for {format_hz(lowest_hz)}; ray methods are poor on wires and specks"]
    return []


def _mesh_warnings(mesh: Mesh, highest_hz: float) -> list[str]:
    found = []
    if mesh.degenerate:
        found.append(f"degenerate triangles, which have no area, were left out: {mesh.degenerate:,}")
    if mesh.repeated:
        found.append(f"triangles that repeat others were left out: {mesh.repeated:,}")
    coarse = mesh.joints.sag_m > _DEEPEST_SAG * LIGHT_M_S / highest_hz
    if (share := mesh.areas_m2[coarse].sum() / mesh.areas_m2.sum()) > 0.05:
        found.append(
            f"{share:.0%} of the surface is facets that show as flat at {format_hz(highest_hz)}; "
            "if they stand for a curved surface, use a finer mesh"
        )
    return found
