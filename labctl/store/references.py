"""A run's captures with the interference off, and its controls."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Engine, insert, select, update

from labctl.domain.records import ControlCapture, ReferenceCapture
from labctl.domain.states import Stage
from labctl.store.tables import control_captures, reference_captures, runs

_FIELDS = [reference_captures.c[name] for name in ReferenceCapture.model_fields]


@dataclass(frozen=True)
class NewReference:
    tag: int
    stage: Stage
    points_before: int
    artefact: str
    qf: float | None = None
    gain_db: float | None = None
    passed: bool = True
    peak_loss_db: float | None = None
    shift_px: int | None = None


class References:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def add(self, run_id: int, *references: NewReference) -> int:
        """All of them or none. Returns the last one's id."""
        added = insert(reference_captures).returning(reference_captures.c.id)
        with self._engine.begin() as connection:
            ids = [connection.execute(added, vars(new) | {"run_id": run_id}).scalar_one() for new in references]
        return int(ids[-1])

    def summarise(self, run_id: int, clean_qf: Sequence[float]) -> None:
        summary = {"clean_qf": statistics.fmean(clean_qf), "clean_qf_spread": statistics.stdev(clean_qf)}
        with self._engine.begin() as connection:
            connection.execute(update(runs).where(runs.c.id == run_id).values(summary))

    def of_run(self, run_id: int, limit: int | None = None) -> list[ReferenceCapture]:
        """In order. Every point is scored against the first."""
        wanted = select(*_FIELDS).where(reference_captures.c.run_id == run_id).order_by(reference_captures.c.id)
        with self._engine.connect() as connection:
            return [ReferenceCapture(**row) for row in connection.execute(wanted.limit(limit)).mappings()]

    def add_control(self, run_id: int, interference: str, points_before: int, qf: float, harmed: bool) -> None:
        row = {"interference": interference, "points_before": points_before, "qf": qf, "harmed": harmed}
        with self._engine.begin() as connection:
            connection.execute(insert(control_captures).values(run_id=run_id, **row))

    def controls(self, run_id: int) -> list[ControlCapture]:
        """In order."""
        wanted = select(control_captures).where(control_captures.c.run_id == run_id).order_by(control_captures.c.id)
        with self._engine.connect() as connection:
            return [ControlCapture(**row) for row in connection.execute(wanted).mappings()]
