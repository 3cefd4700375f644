"""Serves the web page and the API's documentation page. Neither loads anything from another host."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, HTTPException, Response
from fastapi.staticfiles import StaticFiles

_STATIC = Path(__file__).with_name("static")
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
# Swagger UI sets styles from its scripts.
_DOCS_POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
)


def mount_pages(app: FastAPI) -> None:
    """The page comes from memory, so that it opens, with its stop button, however busy the daemon's threads are."""
    # Windows may have scripts registered as plain text, which a browser then refuses to run.
    mimetypes.add_type("text/javascript", ".js")
    files = {path.relative_to(_STATIC).as_posix(): path for path in _STATIC.rglob("*") if path.suffix in _MEDIA_TYPES}
    contents = {name: path.read_bytes() for name, path in files.items()}

    def send(name: str, headers: dict[str, str] | None = None) -> Response:
        if name not in contents:
            raise HTTPException(404)
        return Response(contents[name], headers=headers, media_type=_MEDIA_TYPES[files[name].suffix])

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return send("index.html")

    @app.get("/docs", include_in_schema=False)
    async def documentation() -> Response:
        return send("docs.html", {"Content-Security-Policy": _DOCS_POLICY})

    @app.get("/static/{name:path}", include_in_schema=False)
    async def part_of_the_page(name: str) -> Response:
        return send(name)

    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
