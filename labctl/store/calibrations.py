"""The loss tables that were measured or imported for each bench. A new one supersedes, and never overwrites."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Engine, insert, select

from labctl.domain.losses import LossTable
from labctl.store.tables import loss_tables

Stated = Mapping[str, Sequence[tuple[float, float]]]


class Calibrations:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def add(self, bench: str, tables: Sequence[LossTable], stated: Stated) -> None:
        """`stated` is what the bench file says now."""
        rows = [{"bench": bench, "content": t.model_dump(mode="json"), "stated": stated.get(t.name)} for t in tables]
        with self._engine.begin() as connection:
            connection.execute(insert(loss_tables), rows)

    def include(self, role: str, serial: str) -> bool:
        """Whether any table, of any bench, was measured with this instrument."""
        wanted = select(loss_tables.c.id).where(loss_tables.c.content["serials"][role].as_string() == serial)
        with self._engine.connect() as connection:
            return connection.scalar(wanted.limit(1)) is not None

    def current(self, bench: str, stated: Stated) -> list[LossTable]:
        """The latest of each table, unless the bench file has stated a new loss since: the cabling has then changed."""
        wanted = select(loss_tables.c.content, loss_tables.c.stated).where(loss_tables.c.bench == bench)
        with self._engine.connect() as connection:
            latest = {row.content["name"]: row for row in connection.execute(wanted.order_by(loss_tables.c.id))}
        return [
            LossTable(**row.content)
            for name, row in latest.items()
            if name not in stated or row.stated == list(map(list, stated[name]))
        ]
