"""RCS files: one that holds sweeps, or a manifest of them."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from labctl.campaigns.rcs.points import Assessment, assess_sweep, commit_sweep, pooled_by, stated_origins
from labctl.cluster import batches, dask_map
from labctl.cluster.cores import on_cores
from labctl.domain.errors import InputError, naming
from labctl.domain.rcs import ManifestRow, Processing, ReadOptions
from labctl.domain.rcs_requests import RcsImport
from labctl.domain.records import RunDetail
from labctl.domain.requests import TableUpload
from labctl.domain.states import Origin
from labctl.domain.text import UTF_8
from labctl.operations.imports.record import describe
from labctl.operations.uploads import upload_content, upload_path
from labctl.rcs.calibration import counterparts, process
from labctl.rcs.readers import read_sweeps, unpacked_bytes
from labctl.rcs.readers.limits import check_samples, check_sweeps
from labctl.rcs.readers.manifest import read_manifest
from labctl.rcs.sweep import Sweep
from labctl.store.runs import NewRun
from labctl.store.store import Store

_SWEEPS_AT_ONCE = 4
_CHECKED_BYTES = 2**23  # reading more would hold up the service


@dataclass(frozen=True)
class _Target:
    source: str
    raw: Sweep
    others: Sequence[Sweep | None]  # its background, the sphere, and the sphere's background

    def processed(self, processing: Processing) -> Sweep:
        with naming(self.source):
            return process(self.raw, processing, *self.others)


def listed_names(store: Store, request: TableUpload) -> list[str]:
    """The files that a manifest names, for the client to upload."""
    rows = read_manifest(upload_content(store, request.table, request.source), request.source, request.encoding)
    return list(dict.fromkeys(name for row in rows for name in (row.file, row.background) if name))


def plan(store: Store, request: RcsImport) -> NewRun:
    """Small files are checked here, so that a bad one leaves no run. Large ones wait for the compute process."""
    _require(request, request.file)
    names = [request.background, request.sphere, request.sphere_background]
    names += [name for row in _rows(store, request) for name in (row.file, row.background)]
    _require(request, *names)
    paths = {name: upload_path(store, upload) for name, upload in request.files.items()}
    encoding = request.options.encoding
    sizes = itertools.accumulate(unpacked_bytes(paths[name], name, encoding) for name in dict.fromkeys(names) if name)
    if all(size <= _CHECKED_BYTES for size in sizes):
        # Gates are slow, and what is wrong with the processing of one sweep is nearly always so for all.
        _matched(store, request)[0].processed(request.processing)
    fields = request.model_dump(mode="json", exclude={"files"})
    named = {key: request.files.get(fields[key]) for key in ("file", "background", "sphere", "sphere_background")}
    # The default encoding is left out, so that a run which was stored without one is still recognised.
    options = request.options.model_dump(mode="json", exclude={"encoding"} if encoding == UTF_8 else None)
    identity = [named, request.manifest and request.files, options, fields["processing"]]
    fields |= {"kind": "rcs", "import": "sweeps", "name": request.name or request.file[-200:]}
    return NewRun.imported(fields, request.files, 0, identity)


def commit(store: Store, run: RunDetail) -> None:
    """Every file is read and processed before the first sweep is committed."""
    request = RcsImport(**{name: run.campaign.get(name, run.inputs) for name in RcsImport.model_fields})
    found = _matched(store, request)
    sweeps = [target.processed(request.processing) for target in found]
    describe(store, run.id, pooled_by(Origin.IMPORTED, sweeps, request.processing), _warnings(sweeps))
    store.runs.set_total(run.id, len(found))
    with dask_map() as spread:
        assess, done = functools.partial(_assess, request.processing), run.points_done
        assessed = (spread or on_cores)(assess, batches(sweeps[done:], _SWEEPS_AT_ONCE))
        for index, assessment in enumerate(itertools.chain.from_iterable(assessed), done):
            commit_sweep(store, run.id, index, found[index].source, sweeps[index], found[index].raw, assessment)


def _warnings(sweeps: list[Sweep]) -> list[str]:
    found = []
    if not all(sweep.calibrated for sweep in sweeps):
        found.append("its levels are not calibrated, so they are not in dBsm")
    if empty := sum(not sweep.value.any() for sweep in sweeps):
        found.append(f"{empty} of its sweeps are zero throughout; check that the background is another file")
    if Origin.SIMULATED in stated_origins(sweeps):
        found.append(f"{sum(sweep.origin == Origin.SIMULATED for sweep in sweeps)} of its sweeps were simulated")
    return found


def _assess(processing: Processing, sweeps: list[Sweep]) -> list[Assessment]:
    return [assess_sweep(sweep, processing) for sweep in sweeps]


def _require(request: RcsImport, *names: str | None) -> None:
    if missing := [name for name in names if name and name not in request.files]:
        raise InputError(f"{request.file}: there is no file {missing[0]!r} beside it")


def _rows(store: Store, request: RcsImport) -> list[ManifestRow]:
    if not request.manifest:
        return [ManifestRow(file=request.file)]
    content = upload_content(store, request.files[request.file], request.file)
    return read_manifest(content, request.file, request.options.encoding)


def _matched(store: Store, request: RcsImport) -> list[_Target]:
    @functools.lru_cache(8)
    def read(name: str, options: str) -> list[Sweep]:
        return read_sweeps(store.artefacts.path(request.files[name]), name, ReadOptions.model_validate_json(options))

    found, samples = list[_Target](), 0
    for row in _rows(store, request):
        options = row.over(request.options)
        targets = read(row.file, options.model_dump_json())
        check_sweeps(len(found) + len(targets), request.file)
        check_samples(samples := samples + sum(len(raw.value) for raw in targets), request.file)
        anywhere = options.model_copy(update={"theta_deg": None, "phi_deg": None}).model_dump_json()
        named = {
            "background": row.background or request.background,
            "sphere": request.sphere,
            "sphere's background": request.sphere_background,
        }
        others = {what: name and read(name, anywhere) for what, name in named.items()}
        with naming(row.file):
            matched = [counterparts(targets, s, what) if s else [None] * len(targets) for what, s in others.items()]
        found += [_Target(row.file, raw, rest) for raw, *rest in zip(targets, *matched, strict=True)]
    return found
