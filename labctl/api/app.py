"""The application: its routes, and how failures become responses."""

import functools
import json
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import DatabaseError, OperationalError
from starlette.requests import ClientDisconnect

from labctl import __version__
from labctl.api import (
    access_routes,
    bench_routes,
    campaign_routes,
    import_routes,
    live_routes,
    model_routes,
    rcs_routes,
    result_routes,
    run_routes,
)
from labctl.api.auditing import Auditing
from labctl.api.guard import Guard
from labctl.api.permissions import PREFIX
from labctl.api.schema import openapi_of
from labctl.domain.documents import describe_problems
from labctl.domain.errors import BenchError, ConflictError, InputError, LabctlError, NotFoundError
from labctl.domain.records import Problem
from labctl.operations.access import Access
from labctl.operations.service import Service
from labctl.store.database import describe_damage, describe_outage
from labctl.web.files import mount_pages

_STATUS_CODES = {InputError: 422, NotFoundError: 404, ConflictError: 409, BenchError: 424}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "A refusal, which names the field or the state at fault"},
    503: {"model": Problem, "description": "The disk or the database has failed"},
}


def create_app(service: Service, token: str) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(
        title="labctl",
        summary="Measures and predicts how interference degrades an imaging radar.",
        version=__version__,
        openapi_url=f"{PREFIX}/openapi.json",
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.openapi = functools.partial(openapi_of, app)  # type: ignore[method-assign]
    access = Access(service.store, token)
    service.refreshers.append(access.reload)
    app.add_middleware(Guard, access=access)
    app.add_middleware(Auditing, audit=service.store.audit)
    groups: list[APIRouter] = [
        *(
            routes.router(service)
            for routes in (
                bench_routes,
                run_routes,
                import_routes,
                result_routes,
                rcs_routes,
                campaign_routes,
                model_routes,
            )
        ),
        *(routes.router(service, access) for routes in (live_routes, access_routes)),
    ]
    for group in groups:
        app.include_router(group, prefix=PREFIX, responses=_REFUSALS)
    mount_pages(app)

    @app.exception_handler(OSError)
    @app.exception_handler(OperationalError)
    @app.exception_handler(LabctlError)
    async def explain(request: Request, error: Exception) -> Response:
        code = next((code for kind, code in _STATUS_CODES.items() if isinstance(error, kind)), 503)
        return _problem(describe_outage(error) or str(getattr(error, "orig", error)), code)

    @app.exception_handler(DatabaseError)
    async def name_the_damage(request: Request, error: DatabaseError) -> Response:
        if damage := describe_damage(error):
            return _problem(damage, 503)
        raise error

    @app.exception_handler(ClientDisconnect)
    async def give_up(request: Request, error: ClientDisconnect) -> Response:
        return _problem("body: it was cut short", 400)

    @app.exception_handler(RequestValidationError)
    async def name_the_field(request: Request, error: RequestValidationError) -> Response:
        problems = [problem | {"loc": _place(problem)} for problem in error.errors()]
        return _problem(describe_problems(problems), 422)

    return app


def _place(problem: dict[str, Any]) -> tuple[Any, ...]:
    """Without "body" or "query", unless that is all. A check across fields names them in its own words."""
    if problem["type"] == "json_invalid":
        return ("body",)
    return tuple(problem["loc"][1:]) or (() if problem["type"] == "value_error" else ("body",))


def _problem(detail: str, code: int) -> Response:
    """As ASCII, since the detail may quote text that is not valid Unicode."""
    return Response(json.dumps({"detail": detail}), code, media_type="application/json")
