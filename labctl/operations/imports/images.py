"""Images that were captured elsewhere: a clean reference, and a table of the others' settings."""

from typing import Any

from labctl.campaigns.assessment import Assessor
from labctl.domain.choices import IMAGE_SUFFIXES
from labctl.domain.errors import InputError, naming
from labctl.domain.records import RunDetail
from labctl.domain.requests import MAX_FILES, ImageImport, TableUpload
from labctl.domain.states import Outcome, Stage
from labctl.domain.text import UTF_8
from labctl.operations.imports.record import describe
from labctl.operations.imports.settings import read_upload, settings_of, warnings_of
from labctl.operations.signal_table import SignalTable
from labctl.operations.uploads import upload_path
from labctl.sar.images import ImageSet, read_pixels
from labctl.sar.profile import RadarProfile
from labctl.scoring.quality import Scorer
from labctl.store.points import NewPoint
from labctl.store.references import NewReference
from labctl.store.runs import NewRun
from labctl.store.store import Store

_IMAGE = "image:"  # before an image's name among the run's inputs


def image_names(store: Store, request: TableUpload) -> list[str]:
    """The files that the table names, for the client to upload."""
    return list(dict.fromkeys(_read(store, request).further["image"]))


def plan(store: Store, request: ImageImport) -> NewRun:
    """Checks all but the images themselves."""
    settings_of(table := _read(store, request), request)
    inputs = {"table": request.table, "reference": request.reference}
    for line, name in zip(table.line_names, table.further["image"], strict=True):
        if name not in request.files:
            raise InputError(f"{line}: image: there is no file {name!r} beside the table")
        inputs[_IMAGE + name] = request.files[name]
    for upload in inputs.values():
        upload_path(store, upload)
    fields = request.model_dump(exclude={"files"}) | {"radar": RadarProfile.parse(request.radar, "radar").model_dump()}
    identity = [fields["radar"], request.serial, request.scale, request.sheet, request.columns, inputs]
    if request.encoding != UTF_8:  # so that a run which was stored without one is still recognised
        identity.append(request.encoding)
    fields |= {"kind": "sar", "import": "images", "name": request.name or request.source}
    return NewRun.imported(fields, inputs, len(table.rows), identity)


def commit(store: Store, run: RunDetail) -> None:
    """Every row, or if one image cannot be scored, none."""
    if run.points_done:
        return
    request = ImageImport(files={}, **{k: v for k, v in run.campaign.items() if k in ImageImport.model_fields})
    table, images, scored = _read(store, request), ImageSet(request.scale), []

    def amplitude(key: str, name: str) -> Any:
        return images.amplitude(read_pixels(store.artefacts.path(run.inputs[key]), name), name)

    assess = Assessor(store, run.id, Scorer(reference := amplitude("reference", "the reference")))
    settings = settings_of(table, request)
    for index, (line, name) in enumerate(zip(table.line_names, table.further["image"], strict=True)):
        point = NewPoint(index, settings[index], Outcome.SCORED, note=table.further["note"][index])
        with naming(line):
            image = amplitude(_IMAGE + name, name)
            scored.append(assess(point, image if image.any() else None))
    artefact = store.artefacts.put_array(reference)
    describe(store, run.id, [request.radar, request.serial, artefact], warnings_of(table, settings))
    if not store.references.of_run(run.id, limit=1):
        store.references.add(run.id, NewReference(0, Stage.BEFORE, 0, artefact))
    store.points.commit_all(run.id, scored)


def _read(store: Store, request: TableUpload) -> SignalTable:
    table = read_upload(store, request, {"image|file|filename|imagefile|path": ("image", None)}, MAX_FILES)
    if "image" not in table.further:
        raise InputError(f"{request.source}: has no column image, naming each row's file")
    for line, name in zip(table.line_names, table.further["image"], strict=True):
        if not name.lower().endswith(IMAGE_SUFFIXES):
            raise InputError(f"{line}: image: {name!r} does not end in one of {', '.join(IMAGE_SUFFIXES)}")
    return table
