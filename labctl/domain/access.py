"""Who may do what."""

import re
from datetime import datetime
from enum import StrEnum

from pydantic import Field, field_validator

from labctl.domain.documents import Document
from labctl.domain.records import Record

_NAME = r"^\w[\w.@-]*$"


class Role(StrEnum):
    """Each may do all that those before it may."""

    VIEWER = "viewer"
    OPERATOR = "operator"
    ADMIN = "admin"

    def includes(self, other: Role) -> bool:
        return list(Role).index(self) >= list(Role).index(other)


class Caller(Record):
    name: str
    role: Role


class TokenRequest(Document):
    name: str = Field(max_length=64, json_schema_extra={"pattern": _NAME})
    role: Role

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if not re.fullmatch(_NAME, name):
            raise ValueError("use letters, digits and . @ - _ with no spaces, as in night-shift")
        return name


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
