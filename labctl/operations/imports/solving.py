"""A mesh's echoes, as a run."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from labctl.campaigns.rcs.points import Assessment, assess_sweep, commit_sweep, pooled_by
from labctl.cluster import Map, dask_map
from labctl.domain.errors import InputError
from labctl.domain.rcs import MAX_SAMPLES, MAX_SWEEPS, Processing
from labctl.domain.rcs_requests import RcsSolve
from labctl.domain.records import NO_BENCH, RunDetail
from labctl.domain.states import Origin
from labctl.operations.imports.record import describe
from labctl.operations.uploads import upload_path
from labctl.rcs import solver
from labctl.rcs.solver.limits import check_counts
from labctl.rcs.solver.meshes import read_mesh
from labctl.rcs.solver.shapes import SHAPES, shape
from labctl.rcs.sweep import ARRAYS, Reals, Sweep
from labctl.store.runs import NewRun
from labctl.store.store import Store

_ASPECTS_AT_ONCE = 16  # enough to spread the cost of preparing the mesh

Aspects = tuple[Reals, Reals]  # each of these thetas with each of these phis
Solved = list[tuple[Sweep, Assessment]]


def plan(store: Store, request: RcsSolve) -> NewRun:
    """The mesh itself is read later."""
    if request.upload:
        upload_path(store, request.upload)
    elif request.mesh.lower() not in SHAPES:
        raise InputError(f"mesh: {request.mesh!r} is neither a file nor one of {', '.join(SHAPES)}")
    frequencies, thetas, phis = map(len, _axes(request))
    polarizations = len(set(request.polarizations))
    check_counts(frequencies, polarizations * thetas * phis)
    points = polarizations * (thetas * phis if frequencies > 1 else thetas if phis > 1 else 1)
    if points > MAX_SWEEPS:
        raise InputError(f"the run would have {points:,} sweeps, and the limit is {MAX_SWEEPS:,}; split it")
    fields = request.model_dump(mode="json") | {
        "kind": "rcs",
        "import": "solving",
        "name": request.name or request.mesh,
    }
    return NewRun(fields, {"mesh": request.upload} if request.upload else {}, points, NO_BENCH, origin=Origin.SIMULATED)


def commit(store: Store, run: RunDetail) -> None:
    request = RcsSolve(**{k: v for k, v in run.campaign.items() if k not in ("kind", "import")})
    if request.upload:
        mesh = read_mesh(store.artefacts.path(request.upload), request.mesh, request.unit)
    else:
        mesh = shape(request.mesh.lower(), request.size_m)
    (frequency_hz, theta_deg, phi_deg), polarizations = _axes(request), list(dict.fromkeys(request.polarizations))
    warnings = solver.check(mesh, frequency_hz, theta_deg, phi_deg, polarizations)
    form = replace(Sweep.at_aspect(frequency_hz, np.zeros(len(frequency_hz), complex)), calibrated=True)
    describe(store, run.id, pooled_by(Origin.SIMULATED, [form], Processing()), warnings, Origin.SIMULATED)
    is_cut, first, wanted = len(frequency_hz) == 1, 0, list[Aspects]()
    for thetas, phis in _batches((theta_deg, phi_deg), MAX_SAMPLES if is_cut else _ASPECTS_AT_ONCE):
        count = len(polarizations) * (1 if is_cut else len(thetas) * len(phis))
        if wanted or first + count > run.points_done:
            wanted.append((thetas, phis))
        else:
            first += count
    with dask_map() as spread:
        solved = _solved(spread, mesh, frequency_hz, polarizations, wanted)
        for index, (sweep, assessment) in enumerate(itertools.chain.from_iterable(solved), first):
            if index >= run.points_done:
                commit_sweep(store, run.id, index, request.mesh, sweep, sweep, assessment)


def _solved(
    spread: Map | None, mesh: solver.Mesh, frequency_hz: Reals, polarizations: Sequence[str], batches: list[Aspects]
) -> Iterable[Solved]:
    each: Map = spread or map
    job = replace(mesh) if spread else mesh, frequency_hz, polarizations  # a copy leaves its derived arrays behind
    if len(frequency_hz) > 1:
        return each(functools.partial(_solve_and_assess, *job), batches)
    # Only other computers make it worth preparing the mesh again for each part of a cut.
    cuts = [_batches(cut, _ASPECTS_AT_ONCE) if spread else [cut] for cut in batches]
    parts = each(functools.partial(_solve, *job), itertools.chain(*cuts))
    return (_cuts(itertools.islice(parts, len(cut)), polarizations) for cut in cuts)


def _solve(mesh: solver.Mesh, frequency_hz: Reals, polarizations: Sequence[str], aspects: Aspects) -> list[Sweep]:
    return solver.solve(mesh, frequency_hz, *aspects, polarizations)


def _solve_and_assess(mesh: solver.Mesh, frequency_hz: Reals, polarizations: Sequence[str], aspects: Aspects) -> Solved:
    return _assessed(_solve(mesh, frequency_hz, polarizations, aspects))


def _assessed(sweeps: Iterable[Sweep]) -> Solved:
    return [(sweep, assess_sweep(sweep, Processing())) for sweep in sweeps]


def _axes(request: RcsSolve) -> tuple[Reals, Reals, Reals]:
    return np.unique(request.frequency_hz), np.unique(request.theta_deg), np.unique(request.phi_deg)


def _batches(aspects: Aspects, size: int) -> list[Aspects]:
    """The thetas and phis to solve together. With no bound on their size, each is one cut."""
    theta_deg, phi_deg = aspects

    def parts(angles_deg: Reals, size: int) -> list[Reals]:
        return np.split(angles_deg, range(size, len(angles_deg), size))

    return list(itertools.product(parts(theta_deg, size if len(phi_deg) == 1 else 1), parts(phi_deg, size)))


def _cuts(parts: Iterable[list[Sweep]], polarizations: Sequence[str]) -> Solved:
    samples = list(itertools.chain.from_iterable(parts))
    return _assessed(_cut([s for s in samples if s.polarization == name]) for name in polarizations)


def _cut(samples: list[Sweep]) -> Sweep:
    joined: dict[str, Any] = {name: np.concatenate([getattr(s, name) for s in samples]) for name in ARRAYS}
    return replace(samples[0], **joined)
