"""Tokens, the audit log and backups, as `client.admin`."""

from pathlib import Path
from urllib.parse import quote

from labctl.client.http import Http
from labctl.domain.access import AuditEntry, IssuedToken, Role, Token
from labctl.domain.errors import LabctlError


class AdminCalls:
    def __init__(self, http: Http) -> None:
        self._http = http

    def issue_token(self, name: str, role: Role) -> IssuedToken:
        return IssuedToken(**self._http.post("/tokens", {"name": name, "role": role}))

    def tokens(self) -> list[Token]:
        return [Token(**fields) for fields in self._http.get("/tokens")]

    def revoke_token(self, name: str) -> Token:
        return Token(**self._http.call("DELETE", f"/tokens/{quote(name, safe='')}"))

    def audit(self, limit: int = 200) -> list[AuditEntry]:
        """Latest first."""
        return [AuditEntry(**fields) for fields in self._http.get("/audit", limit=limit)]

    def save_backup(self, output: Path) -> None:
        """If stored files have been lost, it saves the rest, and then raises."""
        if missing := int(self._http.download("/backup", output)["Missing-Files"]):
            raise LabctlError(f"{output} is not whole: {missing} images, sweeps or models are gone from the artefacts")
