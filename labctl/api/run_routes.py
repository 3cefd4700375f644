"""Uploads, runs and their results."""

import itertools
import pathlib
from collections.abc import Iterator
from typing import Annotated, Literal

from anyio import from_thread
from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, StreamingResponse

from labctl.domain.choices import ProfileName
from labctl.domain.errors import NotFoundError
from labctl.domain.records import Estimate, ManualState, ReferenceCapture, Run, RunDetail, SarPoint, Upload
from labctl.domain.requests import MAX_ID, ManualCommand, ManualRequest, Note, ResumeRequest, RunRequest
from labctl.domain.states import Status
from labctl.operations import results
from labctl.operations.service import Service
from labctl.scoring.quality import DEFAULT_PROFILE

ImageFormat = Literal["png", "npy"]
Index = Annotated[int, Path(ge=0, le=MAX_ID)]


def router(service: Service) -> APIRouter:
    routes, store = APIRouter(), service.store

    @routes.post("/uploads", status_code=201)
    def upload(request: Request) -> Upload:
        """Store the request's body, for a campaign to name."""
        return Upload(id=store.artefacts.put(_body_chunks(request)))

    @routes.post("/runs", status_code=201)
    def submit(request: RunRequest) -> Run:
        return service.control(request).submit(request)

    @routes.post("/estimates")
    def dry_run(request: RunRequest) -> Estimate:
        from labctl.operations.dry_run import estimate  # SciPy is slow to import

        return estimate(store, *service.bench_meant(request), request)

    @routes.post("/manual-runs", status_code=201)
    def start_manual(request: ManualRequest) -> Run:
        return service.control(request).start_manual(request)

    @routes.post("/runs/{run_id}/commands")
    def command(run_id: int, request: ManualCommand) -> ManualState:
        return service.control().command(run_id, request)

    @routes.get("/runs")
    def runs() -> list[Run]:
        return store.runs.all()

    @routes.get("/runs/{run_id}")
    def run(run_id: int) -> Run:
        return store.runs.get(run_id)

    @routes.get("/runs/{run_id}/provenance")
    def provenance(run_id: int) -> RunDetail:
        return store.runs.detail(run_id)

    @routes.post("/runs/{run_id}/cancel")
    def cancel(run_id: int) -> Run:
        return service.halt(run_id, Status.CANCELLED)

    @routes.post("/runs/{run_id}/pause")
    def pause(run_id: int) -> Run:
        return service.halt(run_id, Status.CANCELLED if store.runs.get(run_id).manual else Status.PAUSED)

    @routes.post("/runs/{run_id}/resume")
    def resume(run_id: int, request: ResumeRequest | None = None) -> Run:
        return service.control(request).resume(run_id, request.skip if request else [])

    @routes.get("/runs/{run_id}/references")
    def references(run_id: int) -> list[ReferenceCapture]:
        return store.references.of_run(store.runs.get(run_id).id)

    @routes.get("/runs/{run_id}/scpi.log")
    def scpi_log(run_id: int) -> StreamingResponse:
        if not (path := store.scpi_log(store.runs.get(run_id).id)).exists():
            raise NotFoundError(f"run {run_id} has no SCPI log yet")
        return StreamingResponse(_file_chunks(path), media_type="text/plain")

    @routes.get("/runs/{run_id}/points")
    def points(
        run_id: int,
        first: Annotated[int, Query(ge=0, le=MAX_ID)] = 0,
        limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
    ) -> list[SarPoint]:
        return list(itertools.islice(results.sar_points(store, run_id, first=first), limit))

    @routes.post("/runs/{run_id}/points/{index}/notes")
    def annotate(run_id: int, index: Index, request: Note) -> SarPoint:
        store.points.annotate((run := store.runs.get(run_id)).id, index, request.note)
        return results.sar_point(store.points.get(run_id, index, DEFAULT_PROFILE.name), run)

    @routes.get("/runs/{run_id}/points/{index}/raw.npy")
    def raw(run_id: int, index: Index) -> FileResponse:
        return FileResponse(results.raw_path(store, run_id, index))

    def image(run_id: int, index: int | None, form: ImageFormat) -> Response:
        if form == "png":
            return Response(results.image_png(store, run_id, index), media_type="image/png")
        return FileResponse(store.artefacts.path(results.image_artefact(store, run_id, index)))

    @routes.get("/runs/{run_id}/reference.{form}")
    def reference_image(run_id: int, form: ImageFormat) -> Response:
        return image(run_id, None, form)

    @routes.get("/runs/{run_id}/points/{index}/image.{form}")
    def point_image(run_id: int, index: Index, form: ImageFormat) -> Response:
        return image(run_id, index, form)

    @routes.get("/runs/{run_id}/export.csv")
    def export(run_id: int, profile: ProfileName = "default", untested: bool = False) -> StreamingResponse:
        rows = results.sar_points(store, run_id, profile)
        rows = results.with_untested(store, run_id, rows) if untested else rows
        return StreamingResponse(results.export_csv(rows), media_type="text/csv")

    @routes.get("/runs/{run_id}/report.html")
    def report(run_id: int) -> HTMLResponse:
        from labctl.operations.report.page import render_report  # Matplotlib is slow to import

        return HTMLResponse(render_report(store, run_id))

    return routes


def _file_chunks(path: pathlib.Path) -> Iterator[bytes]:
    """For a file that may be growing, and so has no length to announce."""
    with path.open("rb") as file:
        yield from iter(lambda: file.read(2**20), b"")


def _body_chunks(request: Request) -> Iterator[bytes]:
    """The body as it arrives, for a route that runs on a worker thread."""
    stream = request.stream()

    async def next_chunk() -> bytes | None:
        return await anext(stream, None)

    return iter(lambda: from_thread.run(next_chunk), None)
