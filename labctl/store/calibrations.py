"""The loss tables that were measured or imported for each bench. A new one supersedes, and never overwrites."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from sqlalchemy import Engine, insert, select

from labctl.domain.losses import LossTable
from labctl.domain.states import Origin
from labctl.store.tables import loss_tables, runs

Stated = Mapping[str, Sequence[tuple[float, float]]]
_FIRST_USES = "first use on {}"  # in place of a bench's name, so that these rows never count as its calibration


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

    def first_uses(self, bench: str, address: str, undated: Sequence[LossTable]) -> dict[str, datetime]:
        """When each of these tables, with just these losses, first served a run on real instruments at `address`."""
        noted = self._noted_uses(bench, undated)
        return self._uses_in_runs(address, [table for table in undated if table.name not in noted]) | noted

    def note_use(self, bench: str, undated: Sequence[LossTable], at: datetime) -> None:
        """Keeps the date of each table's first use, so that it does not depend on that run being kept."""
        noted = self._noted_uses(bench, undated)
        new = [t.model_copy(update={"first_used_at": t.first_used_at or at}) for t in undated if t.name not in noted]
        if new:
            self.add(_FIRST_USES.format(bench), new, {})

    def _noted_uses(self, bench: str, undated: Sequence[LossTable]) -> dict[str, datetime]:
        wanted = select(loss_tables.c.content).where(loss_tables.c.bench == _FIRST_USES.format(bench))
        with self._engine.connect() as connection:
            noted = [LossTable(**content) for content in connection.scalars(wanted.order_by(loss_tables.c.id.desc()))]
        return {table.name: table.first_used_at for table in noted if table.first_used_at and _among(table, undated)}

    def _uses_in_runs(self, address: str, undated: Sequence[LossTable]) -> dict[str, datetime]:
        """For tables whose use has not been noted, though a run has recorded it."""
        if not undated:
            return {}
        wanted = select(runs.c.provenance["at"].as_string(), runs.c.provenance["losses"])
        wanted = wanted.where(runs.c.bench == address, runs.c.origin == Origin.MEASURED)
        found: dict[str, datetime] = {}
        with self._engine.connect() as connection:
            for at, used in connection.execute(wanted.order_by(runs.c.id.desc()).execution_options(yield_per=100)):
                tables = (LossTable(**fields) for fields in used or [])
                found |= {table.name: datetime.fromisoformat(at) for table in tables if _among(table, undated)}
        return found


def _among(table: LossTable, others: Sequence[LossTable]) -> bool:
    return any((table.name, table.rows) == (other.name, other.rows) for other in others)
