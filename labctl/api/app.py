"""The application: its routes, and how failures become responses."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from labctl import __version__
from labctl.api import bench_routes, model_routes, run_routes
from labctl.api.guard import PREFIX, Guard
from labctl.domain.documents import describe_problems
from labctl.domain.errors import ConflictError, InputError, LabctlError, NotFoundError
from labctl.operations.service import Service

_STATUS_CODES: dict[type[Exception], int] = {InputError: 422, NotFoundError: 404, ConflictError: 409}


def create_app(service: Service, token: str) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(
        title="labctl", version=__version__, openapi_url=f"{PREFIX}/openapi.json", docs_url=None, redoc_url=None
    )
    app.add_middleware(Guard, token=token)
    app.include_router(bench_routes.router(service), prefix=PREFIX)
    app.include_router(run_routes.router(service), prefix=PREFIX)
    app.include_router(model_routes.router(service), prefix=PREFIX)

    @app.get(f"{PREFIX}/health")
    async def health() -> dict[str, str]:
        return {"status": "ok", "version": __version__}

    @app.exception_handler(OSError)
    @app.exception_handler(LabctlError)
    async def explain(request: Request, error: Exception) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, _STATUS_CODES.get(type(error), 503))

    @app.exception_handler(RequestValidationError)
    async def name_the_field(request: Request, error: RequestValidationError) -> JSONResponse:
        problems = [
            problem
            | {"loc": problem["loc"][:1] if problem["type"] == "json_invalid" else problem["loc"][1:] or ("body",)}
            for problem in error.errors()
        ]
        return JSONResponse({"detail": describe_problems(problems)}, 422)

    return app
