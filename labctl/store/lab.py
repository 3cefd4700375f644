"""What keeps apart the homes that share one PostgreSQL database, each with its own daemon and bench."""

import uuid
from pathlib import Path

from sqlalchemy import Engine, insert, select, text, update

from labctl.domain.errors import LabctlError
from labctl.home import Home, Notice
from labctl.store.database import take_turn
from labctl.store.files import publish, scratch_file
from labctl.store.tables import benches, lab

RESTORED = "this lab was restored from a backup, so its queue and schedules may be stale"
# Just after the server has started, a service that is alive may not have reconnected yet.
_CONNECTED = text("""
    SELECT pg_postmaster_start_time() > now() - interval '10 s'
        OR EXISTS (SELECT FROM pg_stat_activity WHERE application_name = :owner)""")


class Lab:
    def __init__(self, engine: Engine, home: Home, artefacts: Path) -> None:
        self._engine, self._home, self.shared = engine, home, engine.dialect.name == "postgresql"
        if self.shared:
            self._join(artefacts)

    def bench_name(self, address: str, *, claim: bool = False) -> str:
        """Two computers may each have a bench at the same addresses. The first to claim those keeps the plain name."""
        if not self.shared:
            return address
        with self._engine.begin() as connection:
            take_turn(connection)
            for name in (address, f"{address} #{self._home.id}"):
                if (home := connection.scalar(select(benches.c.home).where(benches.c.name == name))) is None and claim:
                    connection.execute(insert(benches).values(name=name, home=self._home.id))
                if home in (None, self._home.id):
                    break
        return name

    def is_anothers(self, bench: str | None) -> bool:
        if not self.shared:
            return False
        with self._engine.connect() as connection:
            return connection.scalar(select(benches.c.home).where(benches.c.name == bench)) not in (None, self._home.id)

    def is_connected(self, owner: str) -> bool:
        """Whether a service of another home is alive."""
        if not self.shared:
            return False
        with self._engine.connect() as connection:
            return bool(connection.scalar(_CONNECTED, {"owner": owner}))

    def mark_restored(self) -> None:
        with self._engine.begin() as connection:
            connection.execute(update(lab).values(restored=True))
        self._home.hold.write(RESTORED)

    def _join(self, artefacts: Path) -> None:
        """A home with a folder of its own would store images that no other could read."""
        with self._engine.begin() as connection:
            take_turn(connection)
            if (row := connection.execute(select(lab)).first()) is None:
                row = connection.execute(insert(lab).values(id=uuid.uuid4().hex, restored=False).returning(lab)).one()
                with scratch_file(artefacts) as mark:
                    mark.touch()
                    publish(mark, artefacts / f"lab-{row.id}")
        if not (artefacts / f"lab-{row.id}").exists():
            raise LabctlError(
                f"{artefacts} is not this database's artefact folder; set LABCTL_ARTEFACTS to the shared one"
            )
        if (joined := Notice(self._home.path / "lab")).read() != row.id:
            if row.restored:
                self._home.hold.write(RESTORED)
            joined.write(row.id)
