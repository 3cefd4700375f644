"""Records each request that would change something, or that takes a backup."""

import asyncio
import logging

from sqlalchemy.exc import SQLAlchemyError
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from labctl.api.permissions import PREFIX, action, changes_state
from labctl.store.audit import Audit

_LONGEST_ACTION = 300
_WAIT_S = 0.5
_log = logging.getLogger("labctl")


class Auditing:
    """Outside the guard, so that it sees refusals too. Strangers are not recorded, or they could fill the disk."""

    def __init__(self, app: ASGIApp, audit: Audit) -> None:
        self._app, self._audit = app, audit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (changes_state(scope["method"], scope["path"]) or scope["path"] == f"{PREFIX}/backup"):
            return await self._app(scope, receive, send)
        answered = False

        async def record_and_send(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                made, answered = Headers(raw=message["headers"]).get("location", "").removeprefix(PREFIX), True
                await self._record(scope, str(message["status"]), made, scope["state"].get("audit_detail", ""))
            await send(message)

        try:
            return await self._app(scope, receive, record_and_send)
        finally:
            if not answered:
                await self._record(scope, "no answer")

    async def _record(self, scope: Scope, *result: str) -> None:
        """Before the reply, so that entries are in order; but a database that is slow does not hold the reply up."""
        # An upload does nothing until a run names it, and an import may make thousands.
        routine = scope["path"] == f"{PREFIX}/uploads" and result[0] == "201"
        if not routine and (caller := scope.get("state", {}).get("caller")):
            what = repr(action(scope["method"], scope["path"]))[1:-1][:_LONGEST_ACTION]
            entry = caller.name, (scope.get("client") or [""])[0], what, " ".join(filter(None, result))
            await asyncio.wait([asyncio.get_running_loop().run_in_executor(None, self._add, *entry)], timeout=_WAIT_S)

    def _add(self, *entry: str) -> None:
        try:
            self._audit.add(*entry)
        except SQLAlchemyError as error:
            _log.error("the audit log lost %s: %s", entry, getattr(error, "orig", error))
