"""Images that were captured elsewhere, as a run: a clean reference, and a table of the others' settings."""

import hashlib
import json
from collections import Counter
from typing import Any

from labctl import software
from labctl.campaigns.assessment import Assessor
from labctl.domain.choices import IMAGE_SUFFIXES
from labctl.domain.documents import read_text
from labctl.domain.errors import InputError
from labctl.domain.interference import MAX_ISR_DB, Interference
from labctl.domain.quantities import format_hz
from labctl.domain.records import RunDetail
from labctl.domain.requests import MAX_FILES, ImageImport, Note, Query, TableUpload
from labctl.domain.states import Origin, Outcome, Stage
from labctl.operations.signal_queries import RadarBand, signal_of
from labctl.operations.signal_table import SignalTable, read_signal_table
from labctl.operations.submission import upload_path
from labctl.sar.images import ImageSet, read_pixels
from labctl.sar.profile import RadarProfile
from labctl.scoring.quality import Scorer
from labctl.store.points import NewPoint
from labctl.store.references import NewReference
from labctl.store.runs import IMPORTS, NewRun
from labctl.store.store import Store
from labctl.store.tables import now

_IMAGE = "image:"  # before an image's name among the run's inputs


def image_names(store: Store, request: TableUpload) -> list[str]:
    """The files that the table names, for the client to upload."""
    return list(dict.fromkeys(_read(store, request.table, request.source).texts["image"]))


def plan_import(store: Store, request: ImageImport, owner: str | None, operator: str) -> NewRun:
    """Checks all but the images themselves. The same files give the same submission, so they are not doubled."""
    table, radar = _read(store, request.table, request.source), RadarProfile.parse(request.radar, "radar")
    offsets_hz = [abs(setting["delta_f_hz"]) for setting in _settings(table, radar)]
    if not request.radar and min(offsets_hz) > radar.carrier_hz / 4:
        raise InputError(
            f"{request.source}: no row is near the default radar's {format_hz(radar.carrier_hz)}; "
            "give a radar profile with your carrier and working_band"
        )
    inputs = {"table": request.table, "reference": request.reference}
    for line, name in zip(table.line_names, table.texts["image"], strict=True):
        if name not in request.files:
            raise InputError(f"{line}: image: there is no file {name!r} beside the table")
        inputs[_IMAGE + name] = request.files[name]
    for upload in inputs.values():
        upload_path(store, upload)
    fields = {"kind": "sar", "radar": radar.model_dump(), "scene_scale": request.scale}
    digest = hashlib.sha256(json.dumps([fields, inputs], sort_keys=True).encode()).hexdigest()
    fields |= request.model_dump(include={"source", "retrain"}) | {"name": request.name or request.source}
    return NewRun(fields, inputs, len(table.rows), IMPORTS, owner, operator, origin=Origin.IMPORTED, submission=digest)


def import_images(store: Store, run: RunDetail) -> None:
    """Every row, or if one image cannot be scored, none."""
    if run.points_done:  # it was killed just after its commit
        return
    table = _read(store, run.inputs["table"], run.campaign["source"])
    images, scored = ImageSet(run.campaign["scene_scale"]), []

    def amplitude(key: str, name: str) -> Any:
        return images.amplitude(read_pixels(store.artefacts.path(run.inputs[key]), name), name)

    assess = Assessor(store, run.id, Scorer(reference := amplitude("reference", "the reference")))
    settings = _settings(table, RadarProfile.model_validate(run.campaign["radar"]))
    notes = table.texts.get("note", [""] * len(settings))
    for index, (line, name) in enumerate(zip(table.line_names, table.texts["image"], strict=True)):
        try:
            point, image = (
                NewPoint(index, settings[index], Outcome.SCORED, note=notes[index]),
                amplitude(_IMAGE + name, name),
            )
            scored.append(assess(point, image if image.any() else None))
        except InputError as error:
            raise InputError(f"{line}: {error}") from None
    artefact = store.artefacts.put_array(reference)
    context = hashlib.sha256(json.dumps([run.campaign["radar"], artefact], sort_keys=True).encode()).hexdigest()[:16]
    provenance = {"at": now().isoformat(), "software": software.versions(), "instruments": {}}
    store.runs.describe(run.id, Origin.IMPORTED, context, provenance)
    if not store.references.of_run(run.id, limit=1):
        store.references.add(run.id, NewReference(0, Stage.BEFORE, 0, artefact))
    if table.unread:
        store.runs.warn(run.id, f"these columns were not read: {', '.join(table.unread)[:500]}")
    if any(setting["period_s"] and not query.period_s for setting, query in zip(settings, table.queries, strict=True)):
        store.runs.warn(run.id, "an LFM with no period was taken to have the default of 20 us")
    store.points.commit_all(run.id, scored)


def _read(store: Store, upload: str, source: str) -> SignalTable:
    text = read_text(upload_path(store, upload), source)
    table = read_signal_table(
        text, source, image="image|file|filename|imagefile|path", note="notes?|comments?|remarks?"
    )
    if "image" not in table.texts:
        raise InputError(f"{source}: has no column image, naming each row's file")
    if len(table.rows) > MAX_FILES:
        raise InputError(f"{source}: has more than the limit of {MAX_FILES:,} images")
    for line, name in zip(table.line_names, table.texts["image"], strict=True):
        if not name.lower().endswith(IMAGE_SUFFIXES):
            raise InputError(f"{line}: image: {name!r} does not end in one of {', '.join(IMAGE_SUFFIXES)}")
    for line, note in zip(table.line_names, table.texts.get("note", ()), strict=False):
        Note.parse({"note": note}, line)
    return table


def _settings(table: SignalTable, radar: RadarProfile) -> list[dict[str, Any]]:
    band, earlier, rows = RadarBand(radar.carrier_hz, radar.working_band_hz), Counter[Interference](), []
    for line, query in zip(table.line_names, table.queries, strict=True):
        try:
            setting = _setting(query, band)
        except ValueError as error:
            raise InputError(f"{line}: {error}") from None
        rows.append(setting.row(radar.carrier_hz, radar.working_band_hz, earlier[setting]))
        earlier[setting] += 1
    return rows


def _setting(query: Query, band: RadarBand) -> Interference:
    delta_f_hz, overlap_hz = band.place(signal := signal_of(query), query)
    if abs(query.isr_db) > MAX_ISR_DB:
        raise ValueError(f"isr_db: must be within {MAX_ISR_DB} dB of 0")
    width_hz = query.bandwidth_hz or overlap_hz
    low_hz, high_hz = (edge_hz - band.carrier_hz for edge_hz in band.working_band_hz)
    inside = width_hz and low_hz < delta_f_hz - width_hz / 2 and delta_f_hz + width_hz / 2 < high_hz
    if signal.has_bandwidth and not (query.bandwidth_hz or inside):
        raise ValueError("bandwidth: give it, since a signal at the edge of the band may be wider than its overlap")
    period_s = (query.period_s or signal.default_period_s or 0.0) if signal.default_period_s else 0.0
    return Interference(signal.name, band.carrier_hz + delta_f_hz, query.isr_db, width_hz, period_s)
