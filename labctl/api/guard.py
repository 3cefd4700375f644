"""Refuses a request, before its body is read, unless it has the token and is within the size limit."""

import secrets

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from labctl.domain.requests import MAX_REQUEST_BYTES, MAX_UPLOAD_BYTES

PREFIX = "/api/v1"


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, path: str, headers: Headers) -> JSONResponse | None:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        authorised = scheme.lower() == "bearer" and secrets.compare_digest(token.encode(), self._token)
        if not authorised and path != f"{PREFIX}/health":
            detail = "the token is missing or wrong; `labctl token` on the daemon's computer prints it"
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        if "transfer-encoding" in headers:
            return JSONResponse({"detail": "send the request with a Content-Length"}, 411)
        limit = MAX_UPLOAD_BYTES if path == f"{PREFIX}/uploads" else MAX_REQUEST_BYTES
        if int(headers.get("content-length", 0)) > limit:
            return JSONResponse({"detail": f"the request is larger than the limit of {limit >> 20} MiB"}, 413)
        return None
