"""RCS: sweeps in, and what is found in them. The numerics are slow to import, so each route waits for its own."""

import contextlib
import itertools
import json
from collections.abc import Generator
from typing import Annotated

from fastapi import APIRouter, Query, Response

from labctl.api.parameters import Download, Index, Limit, Operator, made, sends
from labctl.domain.errors import LabctlError
from labctl.domain.rcs_records import Centres, Extrapolated, RangeProfile, RcsSample
from labctl.domain.rcs_requests import ExtrapolationRequest, Plot, RcsImport, RcsSolve, RunExtrapolation
from labctl.domain.records import Run, RunDetail
from labctl.domain.requests import MAX_ID, PointFilter, TableUpload
from labctl.operations.rcs.listing import rcs_points
from labctl.operations.service import Service
from labctl.store.points import StoredPoint
lazy from labctl.operations.imports import solving, sweeps
lazy from labctl.operations.rcs import plots, results
lazy from labctl.operations.rcs.extrapolating import extrapolated, extrapolated_run
lazy from labctl.operations.report.figures import svg

_Centre = Annotated[float | None, Query(ge=-1e6, le=1e6, description="Ranges repeat; give those about this one")]
_Extrapolation = Annotated[ExtrapolationRequest, Query()]
_SVG, _JSON_LINES = "image/svg+xml", "application/x-ndjson"


def _lines(first: Extrapolated, rest: Generator[Extrapolated]) -> Generator[bytes]:
    with contextlib.closing(rest):
        try:
            for one in itertools.chain([first], rest):
                yield f"{json.dumps(one.model_dump(mode='json'))}\n".encode()
        except LabctlError as error:  # the status has been sent
            yield f"{json.dumps({'detail': str(error)})}\n".encode()


def router(service: Service) -> APIRouter:
    routes, store = APIRouter(tags=["rcs"]), service.store

    def detail(run_id: int) -> RunDetail:
        return store.runs.detail(store.runs.get(run_id, "rcs").id)

    def found(run_id: int, index: int) -> tuple[RunDetail, StoredPoint]:
        return detail(run_id), store.points.get(run_id, index)

    @routes.post("/imports/sweeps/names")
    def sweeps_named(request: TableUpload) -> list[str]:
        """The files that a manifest names, which have to be uploaded before it is imported."""
        return sweeps.listed_names(store, request)

    @routes.post("/imports/sweeps", status_code=201)
    def import_sweeps(request: RcsImport, operator: Operator, response: Response) -> Run:
        """Files of up to 8 MiB are refused if they cannot be read. Larger ones fail the run, with the same message."""
        return made(response, service.queue_import(sweeps.plan(store, request), operator))

    @routes.post("/solutions", status_code=201)
    def solve(request: RcsSolve, operator: Operator, response: Response) -> Run:
        """The echoes of a conducting mesh."""
        return made(response, service.queue_import(solving.plan(store, request), operator))

    @routes.get("/runs/{run_id}/centres")
    def centres(
        run_id: int, first: Annotated[int, Query(ge=0, le=MAX_ID)] = 0, limit: Limit = 100, centre_m: _Centre = None
    ) -> list[Centres]:
        """The scattering centres of each sweep."""
        points = rcs_points(store, run := store.runs.get(run_id, "rcs"), PointFilter(first=first), limit)
        return [results.centres(store, run, point, centre_m) for point in itertools.islice(points, limit)]

    @routes.get("/runs/{run_id}/points/{index}/samples")
    def samples(run_id: int, index: Index) -> list[RcsSample]:
        return [RcsSample(**row) for row in results.samples(store, *found(run_id, index))]

    @routes.get("/runs/{run_id}/points/{index}/range-profile")
    def range_profile(run_id: int, index: Index, centre_m: _Centre = None) -> RangeProfile:
        return results.profile(store, *found(run_id, index), centre_m)

    @routes.get("/runs/{run_id}/points/{index}/extrapolation")
    def extrapolation(run_id: int, index: Index, request: _Extrapolation) -> Extrapolated:
        return extrapolated(store, *found(run_id, index), request)

    @routes.get("/runs/{run_id}/extrapolations", **sends(_JSON_LINES))
    def extrapolations(run_id: int, request: Annotated[RunExtrapolation, Query()]) -> Response:
        """A line of JSON for each sweep, as it is ready. A failure on the way ends them with one that has `detail`."""
        each = extrapolated_run(store, detail(run_id), request)
        return Download(_lines(next(each), each), f"run-{run_id}-extrapolations.ndjson", _JSON_LINES)

    @routes.get("/runs/{run_id}/points/{index}/{plot}.svg", **sends(_SVG))
    def sweep_plot(run_id: int, index: Index, plot: Plot, request: _Extrapolation) -> Response:
        """The options are for the plot `extrapolation`."""
        return Response(svg(plots.sweep_plot(store, *found(run_id, index), plot, request)), media_type=_SVG)

    @routes.get("/runs/{run_id}/aspects.svg", **sends(_SVG))
    def aspect_plot(run_id: int) -> Response:
        """A polar plot of each sweep's mean level."""
        points = store.points.columns(store.runs.get(run_id, "rcs").id)
        return Response(svg(plots.aspect_plot(points)), media_type=_SVG)

    return routes
