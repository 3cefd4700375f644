"""A mesh's echoes, as a run."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from labctl.campaigns.rcs.campaign_file import MAX_SAMPLES, MAX_SWEEPS
from labctl.campaigns.rcs.points import commit_sweep, pooled_by
from labctl.domain.errors import InputError
from labctl.domain.rcs import Processing
from labctl.domain.rcs_requests import RcsSolve
from labctl.domain.records import NO_BENCH, RunDetail
from labctl.domain.states import Origin
from labctl.operations.imports.record import describe
from labctl.operations.uploads import upload_path
from labctl.rcs import solver
from labctl.rcs.solver.meshes import read_mesh
from labctl.rcs.solver.shapes import SHAPES, shape
from labctl.rcs.sweep import Reals, Sweep
from labctl.store.runs import NewRun
from labctl.store.store import Store

_ASPECTS_AT_ONCE = 16  # enough to spread the cost of preparing the mesh


def plan(store: Store, request: RcsSolve) -> NewRun:
    """The mesh itself is read later."""
    if request.upload:
        upload_path(store, request.upload)
    elif request.mesh.lower() not in SHAPES:
        raise InputError(f"mesh: {request.mesh!r} is neither a file nor one of {', '.join(SHAPES)}")
    frequencies, thetas, phis = map(len, _axes(request))
    polarizations = len(set(request.polarizations))
    points = polarizations * (thetas * phis if frequencies > 1 else thetas if phis > 1 else 1)
    if points > MAX_SWEEPS or polarizations * thetas * phis * frequencies > MAX_SAMPLES:
        raise InputError(f"it is past the limit of {MAX_SWEEPS:,} sweeps or {MAX_SAMPLES:,} samples; split it")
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
    first = 0
    for theta_deg, phi_deg in _batches(request):
        count = len(polarizations) * (len(theta_deg) * len(phi_deg) if len(frequency_hz) > 1 else 1)
        if first + count > run.points_done:
            sweeps = solver.solve(mesh, frequency_hz, theta_deg, phi_deg, polarizations)
            if len(frequency_hz) == 1:
                sweeps = [_cut([s for s in sweeps if s.polarization == name]) for name in polarizations]
            for index, sweep in itertools.islice(enumerate(sweeps, first), max(0, run.points_done - first), None):
                commit_sweep(store, run.id, index, request.mesh, sweep, sweep, Processing())
        first += count


def _axes(request: RcsSolve) -> tuple[Reals, Reals, Reals]:
    return np.unique(request.frequency_hz), np.unique(request.theta_deg), np.unique(request.phi_deg)


def _batches(request: RcsSolve) -> Iterator[tuple[Reals, Reals]]:
    """The thetas and phis to solve together. At one frequency, they make one cut."""
    frequency_hz, theta_deg, phi_deg = _axes(request)
    size = _ASPECTS_AT_ONCE if len(frequency_hz) > 1 else MAX_SAMPLES

    def parts(angles_deg: Reals, size: int) -> list[Reals]:
        return np.split(angles_deg, range(size, len(angles_deg), size))

    return itertools.product(parts(theta_deg, size if len(phi_deg) == 1 else 1), parts(phi_deg, size))


def _cut(samples: list[Sweep]) -> Sweep:
    names = ("frequency_hz", "value", "theta_deg", "phi_deg")
    joined: dict[str, Any] = {name: np.concatenate([getattr(s, name) for s in samples]) for name in names}
    return replace(samples[0], **joined)
