"""Tokens, the audit log and backups, as `client.admin`."""

from pathlib import Path
from urllib.parse import quote

import httpx

from labctl.client.http import Http
from labctl.domain.access import AuditEntry, IssuedToken, Role, Token
from labctl.domain.damage import FileCheck, IncompleteBackupError

_NO_TIME_LIMIT = httpx.Timeout(None, connect=10)  # the daemon reads every stored file before it answers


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

    def check_files(self) -> FileCheck:
        """Has the daemon read every file that its database refers to."""
        return FileCheck(**self._http.call("GET", "/backup/check", timeout=_NO_TIME_LIMIT))

    def save_backup(self, output: Path) -> None:
        """If stored files are lost or damaged, it saves the rest, and then raises IncompleteBackupError."""
        if int(self._http.download("/backup", output, _NO_TIME_LIMIT)["Missing-Files"]):
            raise IncompleteBackupError(output, self.check_files().damaged)
