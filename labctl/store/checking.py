"""Checks the database, and every file that it refers to."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import Connection, select

from labctl.domain.damage import DamagedFile, FileCheck
from labctl.domain.records import NO_BENCH
from labctl.store.artefacts import relative_path
from labctl.store.database import is_sound
from labctl.store.log_seals import log_problem
from labctl.store.store import Store
from labctl.store.tables import campaigns, models, points, reference_captures, runs, schedules, trainings

_USES_LISTED = 5
_ROWS_AT_ONCE = 5000


class _Use(NamedTuple):
    artefact: str | None
    run: int | None
    description: str


def check_files(store: Store) -> FileCheck:
    """Reads each file in full. Files that nothing refers to, such as an upload that was never used, do not count."""
    store.lab.check_folder()
    damaged = []
    if not is_sound(store.engine):
        damaged.append(DamagedFile(file="labctl.db", problem="damaged", runs=[], used_as=["the database"]))
    with store.engine.connect() as connection:
        names = {use.artefact for use in _uses(connection) if use.artefact}
        logged = _runs_with_logs(connection)
    damaged += _damaged_artefacts(store, names)
    for run_id in logged:
        if problem := log_problem(log := store.scpi_log(run_id)):
            used_as = [f"run {run_id}, SCPI log"]
            damaged.append(DamagedFile(file=f"logs/{log.name}", problem=problem, runs=[run_id], used_as=used_as))
    return FileCheck(files=len(names) + len(logged), damaged=damaged)


def _damaged_artefacts(store: Store, names: set[str]) -> list[DamagedFile]:
    problems = {name: problem for name in sorted(names) if (problem := store.artefacts.problem(name))}
    if not problems:
        return []
    uses: dict[str, list[_Use]] = {}
    with store.engine.connect() as connection:
        for use in _uses(connection):
            if use.artefact and use.artefact in problems:
                uses.setdefault(use.artefact, []).append(use)
    return [
        DamagedFile(
            file=f"artefacts/{relative_path(name)}",
            problem=problems[name],
            runs=sorted({use.run for use in its_uses if use.run}),
            used_as=[use.description for use in its_uses[:_USES_LISTED]],
        )
        for name, its_uses in uses.items()
    ]


def _runs_with_logs(connection: Connection) -> list[int]:
    """Those that have reached a bench's instruments."""
    started = runs.c.bench != NO_BENCH, runs.c.started_at.is_not(None), runs.c.origin.is_not(None)
    return list(connection.scalars(select(runs.c.id).where(*started).order_by(runs.c.id)))


def _uses(connection: Connection) -> Iterator[_Use]:
    """Every place in the database that can name an artefact."""
    for run_id, inputs in connection.execute(select(runs.c.id, runs.c.inputs)):
        for role, name in inputs.items():
            yield _Use(name, run_id, f"run {run_id}, {role}")
    for run_id, name in connection.execute(select(reference_captures.c.run_id, reference_captures.c.artefact)):
        yield _Use(name, run_id, f"run {run_id}, reference")
    further = (points.c.observed[key].as_string() for key in ("raw", "backtest_value"))
    of_points = select(points.c.run_id, points.c["index"], points.c.artefact, *further)
    for run_id, index, name, raw, backtest in connection.execute(of_points.execution_options(yield_per=_ROWS_AT_ONCE)):
        point = f"run {run_id}, point {index}"
        yield _Use(name, run_id, point)
        if raw:
            yield _Use(raw, run_id, f"{point}, raw data")
        if backtest:
            yield _Use(backtest, run_id, f"{point}, back-test data")
    for model_id, name in connection.execute(select(models.c.id, models.c.artefact)):
        yield _Use(name, None, f"model {model_id}")
    for training_id, name in connection.execute(select(trainings.c.id, trainings.c.comparison["report"].as_string())):
        yield _Use(name, None, f"comparison {training_id}")
    for kind, column in (("saved campaign", campaigns.c.files), ("schedule", schedules.c.inputs)):
        for row_id, files in connection.execute(select(column.table.c.id, column)):
            for role, name in files.items():
                yield _Use(name, None, f"{kind} {row_id}, {role}")
