"""RCS files: one that holds sweeps, or a manifest of them."""

import functools
import itertools
from collections.abc import Iterator

from labctl.campaigns.rcs.points import Assessment, assess_sweep, commit_sweep, pooled_by
from labctl.cluster import batches, dask_map
from labctl.cluster.cores import on_cores
from labctl.domain.errors import InputError
from labctl.domain.rcs import MAX_SAMPLES, MAX_SWEEPS, ManifestRow, Processing, ReadOptions
from labctl.domain.rcs_requests import RcsImport
from labctl.domain.records import RunDetail
from labctl.domain.requests import TableUpload
from labctl.domain.states import Origin
from labctl.operations.imports.record import describe
from labctl.operations.uploads import upload_content, upload_path
from labctl.rcs.calibration import counterparts, process
from labctl.rcs.readers import read_sweeps
from labctl.rcs.readers.manifest import read_manifest
from labctl.rcs.sweep import Sweep
from labctl.store.runs import NewRun
from labctl.store.store import Store

_SWEEPS_AT_ONCE = 4


def listed_names(store: Store, request: TableUpload) -> list[str]:
    """The files that a manifest names, for the client to upload."""
    rows = read_manifest(upload_content(store, request.table, request.source), request.source)
    return list(dict.fromkeys(name for row in rows for name in (row.file, row.background) if name))


def plan(store: Store, request: RcsImport) -> NewRun:
    """The files themselves are read later, so until then the number of sweeps is unknown."""
    _require(request, request.file, request.background, request.sphere, request.sphere_background)
    for row in _rows(store, request):
        _require(request, row.file, row.background)
    for upload in request.files.values():
        upload_path(store, upload)
    fields = request.model_dump(mode="json", exclude={"files"})
    named = {key: request.files.get(fields[key]) for key in ("file", "background", "sphere", "sphere_background")}
    identity = [named, request.manifest and request.files, fields["options"], fields["processing"]]
    fields |= {"kind": "rcs", "import": "sweeps", "name": request.name or request.file[-200:]}
    return NewRun.imported(fields, request.files, 0, identity)


def commit(store: Store, run: RunDetail) -> None:
    """Every file is read and processed before the first sweep is committed."""
    request = RcsImport(**{name: run.campaign.get(name, run.inputs) for name in RcsImport.model_fields})
    found, samples = [], 0
    for source, raw, sweep in _processed(store, request):
        found.append((source, raw, sweep))
        if len(found) > MAX_SWEEPS or (samples := samples + len(raw.value)) > MAX_SAMPLES:
            raise InputError(f"{request.file}: is past the limit of {MAX_SWEEPS:,} sweeps or {MAX_SAMPLES:,} samples")
    sweeps = [sweep for *_, sweep in found]
    uncalibrated = "its levels are not calibrated, so they are not in dBsm"
    warnings = [] if all(sweep.calibrated for sweep in sweeps) else [uncalibrated]
    if empty := sum(not sweep.value.any() for sweep in sweeps):
        warnings.append(f"{empty} of its sweeps are zero throughout; check that the background is another file")
    describe(store, run.id, pooled_by(Origin.IMPORTED, sweeps, request.processing), warnings)
    store.runs.set_total(run.id, len(found))
    with dask_map() as spread:
        assess, done = functools.partial(_assess, request.processing), run.points_done
        assessed = (spread or on_cores)(assess, batches(sweeps[done:], _SWEEPS_AT_ONCE))
        for index, assessment in enumerate(itertools.chain.from_iterable(assessed), done):
            source, raw, sweep = found[index]
            commit_sweep(store, run.id, index, source, sweep, raw, assessment)


def _assess(processing: Processing, sweeps: list[Sweep]) -> list[Assessment]:
    return [assess_sweep(sweep, processing) for sweep in sweeps]


def _require(request: RcsImport, *names: str | None) -> None:
    if missing := [name for name in names if name and name not in request.files]:
        raise InputError(f"{request.file}: there is no file {missing[0]!r} beside it")


def _rows(store: Store, request: RcsImport) -> list[ManifestRow]:
    if not request.manifest:
        return [ManifestRow(file=request.file)]
    return read_manifest(upload_content(store, request.files[request.file], request.file), request.file)


def _processed(store: Store, request: RcsImport) -> Iterator[tuple[str, Sweep, Sweep]]:
    @functools.lru_cache(8)
    def read(name: str, options: str) -> list[Sweep]:
        return read_sweeps(store.artefacts.path(request.files[name]), name, ReadOptions.model_validate_json(options))

    for row in _rows(store, request):
        options = row.over(request.options)
        targets = read(row.file, options.model_dump_json())
        anywhere = options.model_copy(update={"theta_deg": None, "phi_deg": None}).model_dump_json()
        named = {
            "background": row.background or request.background,
            "sphere": request.sphere,
            "sphere's background": request.sphere_background,
        }
        others = {what: name and read(name, anywhere) for what, name in named.items()}
        try:
            matched = [counterparts(targets, s, what) if s else [None] * len(targets) for what, s in others.items()]
            sweeps = [process(raw, request.processing, *rest) for raw, *rest in zip(targets, *matched, strict=True)]
        except InputError as error:
            raise InputError(f"{row.file}: {error}") from None
        yield from ((row.file, raw, sweep) for raw, sweep in zip(targets, sweeps, strict=True))
