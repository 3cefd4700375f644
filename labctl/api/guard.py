"""Refuses a request before its body is read, unless its caller may make it and it is within the size limit."""

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from labctl.api.permissions import PREFIX, needed_role
from labctl.domain.access import Caller
from labctl.domain.requests import MAX_REQUEST_BYTES, MAX_UPLOAD_BYTES
from labctl.operations.access import Access

_MAX_ANONYMOUS_BYTES = 2**10
_PAGE_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'self'"
_HEADERS = {
    "Content-Security-Policy": _PAGE_POLICY,
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def cookie_name(request: Request) -> str:
    """A browser shares cookies among the ports of a host, so each daemon has its own name."""
    return f"labctl_session_{(request.scope.get('server') or ('', 0))[1]}"


def caller_of(request: Request, access: Access) -> Caller | None:
    if "authorization" in request.headers:
        scheme, _, token = request.headers["authorization"].partition(" ")
        return access.bearer(token.strip()) if scheme.lower() == "bearer" else None
    return access.session(request.cookies.get(cookie_name(request), ""))


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope)
        request.state.caller = caller_of(request, self._access)
        await (_refusal(request) or self._app)(scope, receive, send_with_headers)


def _refusal(request: Request) -> JSONResponse | None:
    headers, path, caller = request.headers, request.scope["path"], request.state.caller
    needed = needed_role(request.method, path)
    if needed and not caller:
        detail = "the token is missing, wrong or revoked; `labctl token` on the daemon's computer prints one"
        return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
    if needed and not caller.role.includes(needed):
        return JSONResponse({"detail": f"this needs the {needed} role, and {caller.name} has {caller.role}"}, 403)
    # A browser sends its cookie with any page's request, but lets only our own page add a header.
    ours = "x-requested-with" in headers and headers.get("sec-fetch-site", "same-origin") == "same-origin"
    if request.method not in ("GET", "HEAD") and not (ours or "authorization" in headers):
        return JSONResponse({"detail": "a request with no bearer token must come from labctl's own page"}, 403)
    if "transfer-encoding" in headers:
        return JSONResponse({"detail": "send the request with a Content-Length"}, 411)
    limit = MAX_UPLOAD_BYTES if path == f"{PREFIX}/uploads" else MAX_REQUEST_BYTES if needed else _MAX_ANONYMOUS_BYTES
    if int(headers.get("content-length", 0)) > limit:
        return JSONResponse({"detail": f"body: is larger than the limit of {limit / 2**20:.4g} MiB"}, 413)
    return None
