"""Browser sessions, tokens, the audit log and backups."""

from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Request, Response

from labctl.api.guard import cookie_name
from labctl.api.parameters import Before, Download, Limit, locate, sends
from labctl.domain.access import AuditEntry, Caller, IssuedToken, Login, Token, TokenRequest
from labctl.domain.damage import FileCheck
from labctl.domain.requests import MAX_ID
from labctl.operations.access import SESSION_LENGTH, Access
from labctl.operations.backup import backup
from labctl.operations.service import Service
from labctl.store.checking import check_files


def router(service: Service, access: Access) -> APIRouter:
    routes, store = APIRouter(tags=["access and administration"]), service.store

    @routes.post("/session")
    def log_in(login: Login, request: Request, response: Response) -> Caller:
        """Trade a token for a cookie, which the page's scripts cannot read."""
        if (caller := access.bearer(token := login.token.strip())) is None:
            raise HTTPException(401, "token: it is wrong or revoked")
        request.state.caller = caller
        response.set_cookie(
            cookie_name(request),
            access.log_in(token),
            max_age=round(SESSION_LENGTH.total_seconds()),
            secure=request.url.scheme == "https",
            httponly=True,
            samesite="strict",
        )
        return caller

    @routes.get("/session")
    async def who_am_i(request: Request) -> Caller | None:
        """Null for a stranger."""
        caller: Caller | None = request.state.caller
        return caller

    @routes.delete("/session", status_code=204)
    def log_out(request: Request, response: Response) -> None:
        access.log_out(request.cookies.get(cookie_name(request), ""))
        response.delete_cookie(cookie_name(request))

    @routes.post("/tokens", status_code=201)
    def issue_token(wanted: TokenRequest, request: Request, response: Response) -> IssuedToken:
        locate(response, f"/tokens/{quote(wanted.name)}")
        request.state.audit_detail = wanted.role
        return access.issue(wanted)

    @routes.get("/tokens")
    def tokens() -> list[Token]:
        return store.tokens.all()

    @routes.delete("/tokens/{name}")
    def revoke_token(name: str) -> Token:
        """Its sessions and event streams end too, and its schedules are disabled."""
        return access.revoke(name)

    @routes.get("/audit")
    def audit(before: Before = MAX_ID, limit: Limit = 200) -> list[AuditEntry]:
        """Latest first."""
        return store.audit.page(before, limit)

    @routes.get("/backup", **sends("application/x-tar"))
    def take_backup() -> Response:
        """The header Missing-Files counts the stored files that are lost or damaged, which /backup/check lists."""
        damaged, chunks = backup(store)
        download = Download(chunks, "labctl-backup.tar", "application/x-tar")
        download.headers["Missing-Files"] = str(len(damaged))
        return download

    @routes.get("/backup/check")
    def check_stored_files() -> FileCheck:
        """Read every file that the database refers to, and list those that are lost or damaged."""
        return check_files(store)

    return routes
