"""Records each request that would change something, or that takes a backup, once it has been answered."""

import logging

from anyio import CancelScope, to_thread
from sqlalchemy.exc import SQLAlchemyError
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from labctl.api.permissions import PREFIX, action, changes_state
from labctl.store.audit import Audit

_LONGEST_ACTION = 300
_log = logging.getLogger("labctl")


class Auditing:
    """Outside the guard, so that it sees refusals too. Strangers are not recorded, or they could fill the disk."""

    def __init__(self, app: ASGIApp, audit: Audit) -> None:
        self._app, self._audit = app, audit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (changes_state(scope["method"], scope["path"]) or scope["path"] == f"{PREFIX}/backup"):
            return await self._app(scope, receive, send)
        result = "no answer"

        async def send_and_note(message: Message) -> None:
            nonlocal result
            if message["type"] == "http.response.start":
                made = Headers(raw=message["headers"]).get("location", "").removeprefix(PREFIX)
                result = f"{message['status']} {made}".strip()
            await send(message)

        try:
            return await self._app(scope, receive, send_and_note)
        finally:
            if caller := scope.get("state", {}).get("caller"):
                what = repr(action(scope["method"], scope["path"]))[1:-1][:_LONGEST_ACTION]
                with CancelScope(shield=True):
                    await to_thread.run_sync(self._add, caller.name, (scope.get("client") or [""])[0], what, result)

    def _add(self, *entry: str) -> None:
        try:
            self._audit.add(*entry)
        except SQLAlchemyError as error:
            _log.error("the audit log lost %s: %s", entry, getattr(error, "orig", error))
