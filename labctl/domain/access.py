"""Who may do what."""

from datetime import datetime
from enum import StrEnum

from pydantic import Field

from labctl.domain.documents import Document
from labctl.domain.records import Record


class Role(StrEnum):
    """Each may do all that those before it may."""

    VIEWER = "viewer"
    OPERATOR = "operator"
    ADMIN = "admin"

    def includes(self, other: "Role") -> bool:
        return list(Role).index(self) >= list(Role).index(other)


class Caller(Record):
    name: str
    role: Role


class TokenRequest(Document):
    name: str = Field(pattern=r"^\w[\w.@-]*$", max_length=64)
    role: Role


class Token(Record):
    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None


class IssuedToken(Token):
    token: str  # shown this once


class Login(Document):
    token: str = Field(max_length=200)


class AuditEntry(Record):
    id: int
    at: datetime
    who: str
    address: str
    action: str
    result: str
