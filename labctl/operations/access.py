"""Tells who a token or a browser session belongs to. It answers from memory, so a stop never waits for the database."""

import getpass
import hashlib
import secrets
import threading
from datetime import timedelta

from labctl.domain.access import Caller, IssuedToken, Role, Token, TokenRequest
from labctl.store.store import Store
from labctl.store.tables import now

SESSION_LENGTH = timedelta(days=7)


def local_caller() -> Caller:
    """Only the home's own user can read its token. No named token has a space in its name."""
    try:
        user = getpass.getuser()
    except KeyError, OSError:  # a container's user may have no name
        user = "unnamed"
    return Caller(name=f"{user} (local)", role=Role.ADMIN)


def _digest(secret: str) -> str:
    """A plain hash will do, since every secret is 256 random bits."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Access:
    def __init__(self, store: Store, local_token: str) -> None:
        self._tokens, self._local = store.tokens, {_digest(local_token): local_caller()}
        self._schedules = store.schedules
        self._reloading = threading.Lock()
        self.reload()

    def bearer(self, token: str) -> Caller | None:
        return self._callers.get(_digest(token))

    def session(self, cookie: str) -> Caller | None:
        """A session lasts no longer than its token."""
        token_digest, expires_at = self._sessions.get(_digest(cookie), ("", None))
        return self._callers.get(token_digest) if expires_at and now() < expires_at else None

    def log_in(self, token: str) -> str:
        """Returns the cookie, for a token that is known."""
        cookie = secrets.token_urlsafe(32)
        self._tokens.open_session(_digest(cookie), _digest(token), now() + SESSION_LENGTH)
        self.reload()
        return cookie

    def log_out(self, cookie: str) -> None:
        self._tokens.close_session(_digest(cookie))
        self.reload()

    def issue(self, request: TokenRequest) -> IssuedToken:
        secret = f"labctl_{secrets.token_urlsafe(32)}"
        token = self._tokens.add(request.name, request.role, _digest(secret))
        self.reload()
        return IssuedToken(**token.model_dump(), token=secret)

    def revoke(self, name: str) -> Token:
        token = self._tokens.revoke(name)
        self.reload()
        for schedule in self._schedules.all():
            if schedule.operator == name and schedule.enabled and schedule.next_at:
                why = f"the token {name} was revoked"
                self._schedules.change(schedule.id, enabled=False, why=why, last_outcome=f"disabled: {why}")
        return token

    def reload(self) -> None:
        with self._reloading:
            self._callers, self._sessions = self._tokens.callers() | self._local, self._tokens.sessions()
