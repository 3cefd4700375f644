"""The log of what happened to runs, trainings, schedules and benches, and how far each lasting reader has got in it."""

from sqlalchemy import Connection, Engine, func, insert, select, update

from labctl.domain.records import Event
from labctl.store.database import take_turn
from labctl.store.tables import event_cursors, events


def log_event(connection: Connection, subject: str, subject_id: int, kind: str, message: str) -> None:
    take_turn(connection)  # or a later id could be committed first, and a reader would pass over this one
    connection.execute(insert(events).values(subject=subject, subject_id=subject_id, kind=kind, message=message))


class Events:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def add_alarm(self, bench: str, cause: str) -> None:
        """Benches have names and no ids, so the message begins with the name."""
        with self._engine.begin() as connection:
            log_event(connection, "bench", 0, "alarm", f"{bench}: {cause}")

    def after(self, event_id: int, limit: int = 500) -> list[Event]:
        wanted = select(events).where(events.c.id > event_id).order_by(events.c.id).limit(limit)
        with self._engine.connect() as connection:
            return [Event(**row) for row in connection.execute(wanted).mappings()]

    def of_run(self, run_id: int) -> list[Event]:
        wanted = select(events).where(events.c.subject == "run", events.c.subject_id == run_id).order_by(events.c.id)
        with self._engine.connect() as connection:
            return [Event(**row) for row in connection.execute(wanted).mappings()]

    def latest_id(self) -> int:
        with self._engine.connect() as connection:
            return connection.scalar(select(func.max(events.c.id))) or 0

    def cursor(self, reader: str) -> int:
        """A new reader starts from now."""
        with self._engine.connect() as connection:
            event_id: int | None = connection.scalar(
                select(event_cursors.c.event_id).where(event_cursors.c.reader == reader)
            )
        if event_id is None:
            event_id = self.latest_id()
            with self._engine.begin() as connection:
                connection.execute(insert(event_cursors).values(reader=reader, event_id=event_id))
        return event_id

    def advance(self, reader: str, event_id: int) -> None:
        with self._engine.begin() as connection:
            connection.execute(update(event_cursors).where(event_cursors.c.reader == reader).values(event_id=event_id))
