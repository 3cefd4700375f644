"""Starting, following and halting runs. Code that needs SciPy is slow to import, so it waits for its first request."""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response

from labctl.api.parameters import Before, Limit, Operator, body_chunks, made, takes
from labctl.api.threads import on_own_thread
from labctl.domain.records import Estimate, ManualState, Run, RunDetail, Upload
from labctl.domain.requests import (
    MAX_ID,
    ManualCommand,
    ManualRequest,
    ResumeRequest,
    RunChange,
    RunRequest,
)
from labctl.domain.states import Status
from labctl.operations.service import Service
lazy from labctl.operations.dry_run import estimate

_Key = Annotated[
    str | None, Header(max_length=200, description="Any text, the same in each retry, which then queues nothing more")
]


def router(service: Service) -> APIRouter:
    routes, store = APIRouter(tags=["runs"]), service.store

    @routes.post("/uploads", status_code=201, **takes("application/octet-stream"))
    def upload(request: Request) -> Upload:
        """Store the request's body, for a campaign or an import to name."""
        return Upload(id=store.artefacts.put(body_chunks(request)))

    @routes.post("/runs", status_code=201)
    def submit(request: RunRequest, operator: Operator, response: Response, idempotency_key: _Key = None) -> Run:
        return made(response, service.control(request).submit(request, operator, idempotency_key))

    @routes.post("/estimates")
    def dry_run(request: RunRequest) -> Estimate:
        return estimate(store, *service.bench_meant(request), request)

    @routes.post("/manual-runs", status_code=201)
    def start_manual(request: ManualRequest, operator: Operator, response: Response) -> Run:
        return made(response, service.control(request).start_manual(request, operator))

    @routes.get("/runs")
    def runs(before: Before = MAX_ID, limit: Limit = 1000, status: Annotated[list[Status], Query()] = []) -> list[Run]:  # noqa: B006
        """Latest first."""
        return store.runs.page(before, limit, status)

    @routes.get("/runs/{run_id}")
    def run(run_id: int) -> Run:
        return store.runs.get(run_id)

    @routes.patch("/runs/{run_id}")
    def change_run(run_id: int, change: RunChange) -> Run:
        return store.runs.change(run_id, change)

    @routes.get("/runs/{run_id}/provenance")
    def provenance(run_id: int) -> RunDetail:
        return store.runs.detail(run_id)

    @routes.post("/runs/{run_id}/commands")
    @on_own_thread
    def command(run_id: int, request: ManualCommand) -> ManualState:
        """For a manual run."""
        return service.command(run_id, request)

    @routes.post("/runs/{run_id}/cancel")
    @on_own_thread
    def cancel(run_id: int) -> Run:
        """Replies once the run has ended."""
        return service.halt(run_id, Status.CANCELLED)

    @routes.post("/runs/{run_id}/pause")
    @on_own_thread
    def pause(run_id: int) -> Run:
        """Replies once the run has ended. No other starts until it is resumed or cancelled."""
        return service.halt(run_id, Status.PAUSED)

    @routes.post("/runs/{run_id}/resume")
    def resume(run_id: int, request: ResumeRequest | None = None) -> Run:
        return service.resume(run_id, request or ResumeRequest())

    return routes
