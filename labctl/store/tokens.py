"""Tokens and browser sessions, of which only digests are kept."""

from datetime import datetime

from sqlalchemy import Engine, delete, insert, select, update
from sqlalchemy.exc import IntegrityError

from labctl.domain.access import Caller, Role, Token
from labctl.domain.errors import ConflictError, NotFoundError
from labctl.store.tables import now, sessions, tokens


class Tokens:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def add(self, name: str, role: Role, digest: str) -> Token:
        try:
            with self._engine.begin() as connection:
                connection.execute(insert(tokens).values(name=name, role=role, digest=digest))
        except IntegrityError:
            raise ConflictError(f"name: {name} is taken; a revoked one stays so, to keep the audit log clear") from None
        return self._named(name)

    def revoke(self, name: str) -> Token:
        revoked = update(tokens).where(tokens.c.name == self._named(name).name, tokens.c.revoked_at.is_(None))
        with self._engine.begin() as connection:
            connection.execute(revoked.values(revoked_at=now()))
        return self._named(name)

    def all(self) -> list[Token]:
        with self._engine.connect() as connection:
            return [Token(**row) for row in connection.execute(select(tokens).order_by(tokens.c.id)).mappings()]

    def callers(self) -> dict[str, Caller]:
        """By digest, for the tokens that are not revoked."""
        with self._engine.connect() as connection:
            rows = connection.execute(select(tokens).where(tokens.c.revoked_at.is_(None)))
            return {row.digest: Caller(name=row.name, role=row.role) for row in rows}

    def sessions(self) -> dict[str, tuple[str, datetime]]:
        """By its own digest, each session's token's digest and its end."""
        with self._engine.connect() as connection:
            return {row.digest: (row.token_digest, row.expires_at) for row in connection.execute(select(sessions))}

    def open_session(self, digest: str, token_digest: str, expires_at: datetime) -> None:
        with self._engine.begin() as connection:
            connection.execute(delete(sessions).where(sessions.c.expires_at < now()))
            connection.execute(insert(sessions).values(digest=digest, token_digest=token_digest, expires_at=expires_at))

    def close_session(self, digest: str) -> None:
        with self._engine.begin() as connection:
            connection.execute(delete(sessions).where(sessions.c.digest == digest))

    def _named(self, name: str) -> Token:
        if found := [token for token in self.all() if token.name == name]:
            return found[0]
        raise NotFoundError(f"there is no token named {name!r}")
