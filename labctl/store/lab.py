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
_CONNECTED = text("SELECT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = :owner)")


class Lab:
    def __init__(self, engine: Engine, home: Home, artefacts: Path) -> None:
        self._engine, self._home, self.shared = engine, home, engine.dialect.name == "postgresql"
        self._mark: Path | None = None
        if self.shared:
            self._join(artefacts)
        elif (joined := home.path / "lab").exists():  # its own database is then stale, with old runs still queued
            raise LabctlError(
                f"{home.path} belongs to a lab on PostgreSQL; set LABCTL_DATABASE_URL, or delete {joined} to leave it"
            )

    def check_folder(self) -> None:
        """Where a share is not mounted, files could still be written, and would be lost from sight once it is."""
        if self._mark and not self._mark.exists():
            raise LabctlError(
                f"{self._mark.parent} is not this database's artefact folder; "
                "mount it, or set LABCTL_ARTEFACTS to the shared one"
            )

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

    def other_home(self, bench: str | None) -> str | None:
        """The id of the home that this bench belongs to, unless that is this one."""
        if not self.shared:
            return None
        with self._engine.connect() as connection:
            home: str | None = connection.scalar(select(benches.c.home).where(benches.c.name == bench))
        return None if home == self._home.id else home

    def is_connected(self, owner: str) -> bool:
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
        self._mark = artefacts / f"lab-{row.id}"
        self.check_folder()
        if (joined := Notice(self._home.path / "lab")).read() != row.id:
            if row.restored:
                self._home.hold.write(RESTORED)
            joined.write(row.id)
