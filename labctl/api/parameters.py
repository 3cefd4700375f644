"""What several groups of routes share."""

import contextlib
from collections.abc import Generator, Iterator
from typing import Annotated, Any

from anyio import from_thread
from fastapi import Depends, Path, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from labctl.api.permissions import PREFIX
from labctl.domain.records import Run
from labctl.domain.requests import MAX_ID


async def _operator(request: Request) -> str:
    return str(request.state.caller.name)


Operator = Annotated[str, Depends(_operator)]
Index = Annotated[int, Path(ge=0, le=MAX_ID)]
Before = Annotated[int, Query(ge=1, le=MAX_ID, description="The last id of one page gives the next")]
Limit = Annotated[int, Query(ge=1, le=10_000)]

REPORT_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
}
_BYTES = {"schema": {"type": "string", "format": "binary"}}


def sends(*media_types: str) -> dict[str, Any]:
    """Options for a route whose reply is a file."""
    return {"response_class": Response, "responses": {200: {"content": dict.fromkeys(media_types, _BYTES)}}}


def takes(media_type: str) -> dict[str, Any]:
    """Options for a route whose body is a file."""
    return {"openapi_extra": {"requestBody": {"content": {media_type: _BYTES}}}}


def locate(response: Response, path: str) -> None:
    """Say what was made, which the audit log records."""
    response.headers["Location"] = PREFIX + path


def made(response: Response, run: Run) -> Run:
    locate(response, f"/runs/{run.id}")
    return run


def body_chunks(request: Request) -> Iterator[bytes]:
    """The body as it arrives, for a route that runs on a worker thread."""
    stream = request.stream()

    async def next_chunk() -> bytes | None:
        return await anext(stream, None)

    return iter(lambda: from_thread.run(next_chunk), None)


class Download(StreamingResponse):
    """A file that is made as it is sent. What that needs is freed at once if the client goes."""

    def __init__(self, chunks: Generator[bytes], name: str, media_type: str) -> None:
        super().__init__(
            chunks, headers={"Content-Disposition": f'attachment; filename="{name}"'}, media_type=media_type
        )
        self._chunks = chunks

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with contextlib.closing(self._chunks):
            await super().__call__(scope, receive, send)
