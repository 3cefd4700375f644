"""What a run has produced. Code that needs SciPy or Matplotlib waits for its first request."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse, HTMLResponse, StreamingResponse
from pydantic import Field

from labctl.api.parameters import REPORT_HEADERS, Download, Index, sends
from labctl.domain.choices import ExportFormat
from labctl.domain.errors import NotFoundError
from labctl.domain.qf_map import MapRequest, QfMap
from labctl.domain.rcs_records import RcsPoint, RcsSample
from labctl.domain.records import ControlCapture, Judgement, Profile, ReferenceCapture, SarPoint
from labctl.domain.requests import Note, PointFilter, Rescoring
from labctl.domain.thresholds import Thresholds
from labctl.operations import exports, results
from labctl.operations.junit import junit_xml
from labctl.operations.rcs.listing import rcs_point, rcs_points
from labctl.operations.rescoring import rescore
from labctl.operations.service import Service
lazy from labctl.campaigns.thresholds import thresholds_of
lazy from labctl.campaigns.verdict import judge
lazy from labctl.operations.qf_map import qf_map
lazy from labctl.operations.rcs.report import render_report as rcs_report
lazy from labctl.operations.rcs.results import check_whole, samples
lazy from labctl.operations.report.page import render_report as sar_report

ImageFormat = Literal["png", "npy"]
_BINARY = "application/octet-stream"


class PointPage(PointFilter):
    limit: int = Field(1000, ge=1, le=10_000)
    kind: Literal["sar", "rcs"] | None = Field(None, description="Refuse a run of the other")


class ExportFilter(PointFilter):
    untested: bool = Field(False, description="Add the points that the run has not reached; it takes no filter")


def router(service: Service) -> APIRouter:
    routes, store = APIRouter(prefix="/runs/{run_id}", tags=["results"]), service.store

    @routes.get("/points")
    def points(run_id: int, page: Annotated[PointPage, Query()]) -> list[SarPoint] | list[RcsPoint]:
        if (run := store.runs.get(run_id, page.kind)).kind == "sar":
            return list(itertools.islice(results.sar_points(store, run_id, page, page.limit), page.limit))
        return [
            rcs_point(point, run) for point in itertools.islice(rcs_points(store, run, page, page.limit), page.limit)
        ]

    @routes.get("/map")
    def map_of_qf(run_id: int, request: Annotated[MapRequest, Query()]) -> QfMap:
        """One waveform's Qf over frequency and ISR, in at most 6000 cells."""
        return qf_map(store, run_id, request)

    @routes.post("/points/{index}/notes")
    def annotate(run_id: int, index: Index, request: Note) -> SarPoint | RcsPoint:
        store.points.annotate((run := store.runs.get(run_id)).id, index, request.note)
        return (results.sar_point if run.kind == "sar" else rcs_point)(store.points.get(run_id, index), run)

    @routes.get("/references")
    def references(run_id: int) -> list[ReferenceCapture]:
        return store.references.of_run(store.runs.get(run_id).id)

    @routes.get("/controls")
    def controls(run_id: int) -> list[ControlCapture]:
        """The captures with known interference, which show that it arrives."""
        return store.references.controls(store.runs.get(run_id).id)

    def image(run_id: int, index: int | None, form: ImageFormat) -> Response:
        if form == "png":
            return Response(results.image_png(store, run_id, index), media_type="image/png")
        return FileResponse(store.artefacts.path(results.image_artefact(store, run_id, index)), media_type=_BINARY)

    @routes.get("/reference.{form}", **sends("image/png", _BINARY))
    def reference_image(run_id: int, form: ImageFormat) -> Response:
        """PNG is the grey that was scored, and NPY the amplitude."""
        return image(run_id, None, form)

    @routes.get("/points/{index}/image.{form}", **sends("image/png", _BINARY))
    def point_image(run_id: int, index: Index, form: ImageFormat) -> Response:
        return image(run_id, index, form)

    @routes.get("/points/{index}/raw.npy", **sends(_BINARY))
    def raw(run_id: int, index: Index) -> Response:
        return FileResponse(results.raw_path(store, run_id, index), media_type=_BINARY)

    @routes.get("/export.{form}", **sends(*exports.MEDIA_TYPES.values()))
    def export(run_id: int, form: ExportFormat, wanted: Annotated[ExportFilter, Query()]) -> Response:
        if (run := store.runs.get(run_id)).kind == "rcs":
            sweeps = list(rcs_points(store, run, wanted))
            exports.check_rows(sum(sweep.setting["samples"] for sweep in sweeps), form)
            check_whole(store, sweeps)
            file = exports.export(RcsSample, (row for sweep in sweeps for row in samples(store, run, sweep)), form)
        else:
            rows = results.sar_points(store, run_id, PointFilter(profile=wanted.profile) if wanted.untested else wanted)
            rows = results.with_untested(store, run_id, rows) if wanted.untested else rows
            file = exports.export(SarPoint, map(vars, rows), form)
        return Download(file, f"run-{run_id}.{form}", exports.MEDIA_TYPES[form])

    @routes.get("/report.html", **sends("text/html"))
    def report(run_id: int) -> Response:
        render = rcs_report if store.runs.get(run_id).kind == "rcs" else sar_report
        return HTMLResponse(render(store, run_id), headers=REPORT_HEADERS)

    @routes.get("/verdict")
    def verdict(run_id: int) -> Judgement | None:
        """Null for a campaign that states no limits."""
        return judge(store, store.runs.detail(run_id))

    @routes.get("/thresholds")
    def thresholds(run_id: int) -> Thresholds | None:
        """As far as they are known. Null for a run of another planner."""
        return thresholds_of(store, store.runs.detail(run_id))

    @routes.get("/junit.xml", **sends("application/xml"))
    def junit(run_id: int) -> Response:
        return Response(junit_xml(store.runs.get(run_id), verdict(run_id)), media_type="application/xml")

    @routes.get("/scpi.log", **sends("text/plain"))
    def scpi_log(run_id: int) -> Response:
        if not (path := store.scpi_log(store.runs.get(run_id).id)).exists():
            raise NotFoundError(f"run {run_id} has no SCPI log")
        return StreamingResponse(_file_chunks(path), media_type="text/plain")

    @routes.get("/profiles")
    def profiles(run_id: int) -> list[Profile]:
        """Those under which it has been rescored."""
        names = store.points.profiles(store.runs.get(run_id).id)
        return [profile for profile in store.profiles.all() if profile.name in names]

    @routes.post("/profiles", status_code=201)
    def add_profile(run_id: int, request: Rescoring) -> Profile:
        """Score it under another profile too. No earlier score changes."""
        return rescore(store, run_id, request)

    return routes


def _file_chunks(path: Path) -> Iterator[bytes]:
    """For a file that may be growing, and so has no length to announce."""
    with path.open("rb") as file:
        yield from iter(lambda: file.read(2**20), b"")
