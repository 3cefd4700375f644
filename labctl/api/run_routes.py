"""The bench, uploads, runs and their results."""

import itertools
from collections.abc import Iterator
from typing import Annotated, Literal

from anyio import from_thread
from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, StreamingResponse

from labctl.domain.choices import ProfileName
from labctl.domain.errors import NotFoundError
from labctl.domain.records import BenchState, Run, RunDetail, SarPoint, Upload
from labctl.domain.requests import MAX_ID, BenchClaim, RunRequest
from labctl.operations import results
from labctl.operations.service import Service

ImageFormat = Literal["png", "npy"]


def router(service: Service) -> APIRouter:
    routes, store = APIRouter(), service.store

    @routes.get("/bench")
    def bench() -> BenchState:
        if service.bench is None:
            raise NotFoundError("this service has no bench")
        return service.bench.state()

    @routes.post("/uploads", status_code=201)
    def upload(request: Request) -> Upload:
        """Store the request's body, for a campaign to name."""
        return Upload(id=store.artefacts.put(_body_chunks(request)))

    @routes.post("/runs", status_code=201)
    def submit(request: RunRequest) -> Run:
        return service.submit(request)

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
        return service.cancel(run_id)

    @routes.post("/runs/{run_id}/resume")
    def resume(run_id: int, claim: BenchClaim | None = None) -> Run:
        return service.resume(run_id, claim or BenchClaim())

    @routes.get("/runs/{run_id}/points")
    def points(
        run_id: int,
        first: Annotated[int, Query(ge=0, le=MAX_ID)] = 0,
        limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
    ) -> list[SarPoint]:
        return list(itertools.islice(results.sar_points(store, run_id, first=first), limit))

    def image(run_id: int, index: int | None, form: ImageFormat) -> Response:
        if form == "png":
            return Response(results.image_png(store, run_id, index), media_type="image/png")
        return FileResponse(store.artefacts.path(results.image_artefact(store, run_id, index)))

    @routes.get("/runs/{run_id}/reference.{form}")
    def reference_image(run_id: int, form: ImageFormat) -> Response:
        return image(run_id, None, form)

    @routes.get("/runs/{run_id}/points/{index}/image.{form}")
    def point_image(run_id: int, index: Annotated[int, Path(ge=0, le=MAX_ID)], form: ImageFormat) -> Response:
        return image(run_id, index, form)

    @routes.get("/runs/{run_id}/export.csv")
    def export(run_id: int, profile: ProfileName = "default") -> StreamingResponse:
        return StreamingResponse(results.export_csv(results.sar_points(store, run_id, profile)), media_type="text/csv")

    @routes.get("/runs/{run_id}/report.html")
    def report(run_id: int) -> HTMLResponse:
        from labctl.operations.report.page import render_report  # Matplotlib is slow to import

        return HTMLResponse(render_report(store, run_id))

    return routes


def _body_chunks(request: Request) -> Iterator[bytes]:
    """The body as it arrives, for a route that runs on a worker thread."""
    stream = request.stream()

    async def next_chunk() -> bytes | None:
        return await anext(stream, None)

    return iter(lambda: from_thread.run(next_chunk), None)
