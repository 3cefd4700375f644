"""Who did what. Entries are only ever added."""

from sqlalchemy import Engine, insert, select

from labctl.domain.access import AuditEntry
from labctl.store.tables import audit


class Audit:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def add(self, who: str, address: str, action: str, result: str) -> None:
        with self._engine.begin() as connection:
            connection.execute(insert(audit).values(who=who, address=address, action=action, result=result))

    def page(self, before: int, limit: int) -> list[AuditEntry]:
        """Latest first."""
        wanted = select(audit).where(audit.c.id < before).order_by(audit.c.id.desc()).limit(limit)
        with self._engine.connect() as connection:
            return [AuditEntry(**row) for row in connection.execute(wanted).mappings()]
