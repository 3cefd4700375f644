import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import MetaData, create_engine
from sqlalchemy.exc import IntegrityError

from labctl.campaigns import echoes
from labctl.domain.errors import LabctlError, NotFoundError
from labctl.domain.requests import PointFilter
from labctl.domain.states import Outcome, Status
from labctl.home import Home
from labctl.operations.results import sar_points
from labctl.sar import scenes
from labctl.sar.echo import ColumnResponses
from labctl.sar.geometry import Capture
from labctl.sar.profile import RadarProfile
from labctl.store import cache, database, tables
from labctl.store.points import NewPoint, Score
from labctl.store.runs import NewRun
from labctl.store.store import Store
from tests.rig import CW, SMALL_RADAR, carry_out, run_here


def add_run(store, bench="sim", owner=None):
    return store.runs.add(NewRun({"kind": "sar", "name": "n"}, {}, 5, bench, owner))


def commit(store, run_id, index):
    point = NewPoint(index, {}, Outcome.SCORED, tag=2**63 - 1, artefact="a")
    store.points.commit(run_id, point, Score("default", {}, 0.5))


def test_the_migrations_build_the_declared_schema(store):
    assert ScriptDirectory(str(database.migrations_folder())).get_current_head() == database.HEAD
    with store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_sqlite_syncs_every_commit(tmp_path):
    with Store(Home(tmp_path)).engine.connect() as connection:
        pragmas = [connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in ("journal_mode", "synchronous")]
    assert pragmas == ["wal", 2]


def test_simultaneous_first_starts_share_one_database(database_kind, tmp_path, monkeypatch):
    monkeypatch.setenv("LABCTL_ARTEFACTS", str(tmp_path / "artefacts"))
    homes = [Home.at(tmp_path / str(k * (database_kind == "postgresql"))) for k in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(lambda home: add_run(Store(home)), homes)) == [1, 2, 3, 4]


def test_a_failed_migration_leaves_nothing_half_done(tmp_path):
    with sqlite3.connect(tmp_path / "labctl.db") as connection:
        connection.execute("CREATE TABLE scores (x)")
    with pytest.raises(LabctlError, match="already exists"):
        Store(Home(tmp_path))
    assert connection.execute("SELECT name FROM sqlite_master").fetchall() == [("scores",)]


def test_a_newer_database_is_refused(store):
    with store.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(LabctlError, match="newer labctl"):
        Store(store.home)


def test_a_point_cannot_be_doubled_and_is_counted_with_its_commit(store):
    commit(store, run_id := add_run(store), 0)
    with pytest.raises(IntegrityError):
        commit(store, run_id, 0)
    assert store.runs.get(run_id).points_done == 1


@pytest.mark.parametrize("count", [0, 3, 4, 5])
def test_points_are_read_whole_across_pages(store, count):
    run_id = add_run(store)
    for index in range(count):
        commit(store, run_id, index)
    assert [point.index for point in store.points.stored(run_id, page_size=2)] == list(range(count))


def test_a_run_goes_only_to_its_own_bench_and_owner_and_only_once(store):
    elsewhere, private, shared = add_run(store, "other"), add_run(store, owner="command"), add_run(store)
    claim = store.runs.claim_for_bench
    assert [claim("command", "sim", False) for _ in range(2)] == [private, None]
    assert [claim("daemon", "sim", True) for _ in range(2)] == [shared, None]
    assert store.runs.get(elsewhere).status == Status.QUEUED


def test_rivals_claim_each_run_once_and_no_reader_misses_an_event(store):
    added, seen = [add_run(store) for _ in range(40)], []

    def drain(owner):
        return list(iter(lambda: store.runs.claim_for_bench(owner, "sim", True), None))

    with ThreadPoolExecutor(4) as pool:
        rivals = [pool.submit(drain, owner) for owner in "abcd"]
        while not all(rival.done() for rival in rivals):
            seen += store.events.after(seen[-1].id if seen else 0)
    assert sorted([run for rival in rivals for run in rival.result()] + drain("e")) == added
    assert seen + store.events.after(seen[-1].id if seen else 0) == store.events.after(0)


def test_outcomes_and_profiles_are_counted_and_points_filtered(store):
    run_id, outcomes = add_run(store), [Outcome.BENCH_FAULT, Outcome.NO_IMAGE, Outcome.SCORED, Outcome.SCORED]
    for index, outcome in enumerate(outcomes):
        score = Score("default", {}, index / 10) if index else None
        store.points.commit(run_id, NewPoint(index, {"signal": "cw", "isr_db": 2.5 * index}, outcome), score)
    store.points.add_scores(run_id, {point.id: Score("other", {}, 1) for point, _ in store.points.scored(run_id)})
    assert store.runs.detail(run_id).outcomes == {"scored": 2, "no_image": 1, "bench_fault": 1, "not_tested": 1}
    assert store.points.profiles(run_id) == ["default", "other"]
    wanted = PointFilter(signal="CW", min_isr_db=2.5, max_qf=0.25)
    assert [point.index for point in store.points.stored(run_id, wanted)] == [1, 2]


def test_a_dead_owners_late_word_does_not_end_a_resumed_run(store):
    run_id = add_run(store, owner="dead")
    store.runs.claim_for_bench("dead", "sim", False)
    store.runs.interrupt_orphans(lambda owner: False, "killed")
    assert store.runs.requeue(run_id, "sim", "new")
    assert not store.runs.end(run_id, "dead", Status.INTERRUPTED, "")
    with store.engine.connect() as connection:
        kinds = connection.exec_driver_sql("SELECT kind FROM events ORDER BY id").scalars().all()
    assert kinds == ["queued", "running", "interrupted", "queued"]


def test_an_artefact_appears_whole_or_not_at_all(store):
    def failing():
        yield b"half"
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        store.artefacts.put(failing())
    assert [path for path in store.artefact_folder.iterdir() if not path.name.startswith("lab-")] == []
    assert store.artefacts.put([b"a", b"bc"]).startswith("ba7816bf")  # SHA-256's published vector
    with pytest.raises(NotFoundError):
        store.artefacts.path("../labctl.db")


def test_echoes_are_cached_by_scene_and_responses_by_radar(store, monkeypatch):
    capture, calls = Capture.of(RadarProfile.model_validate(SMALL_RADAR)), []
    plain_responses, plain_synthesis = ColumnResponses.__iter__, echoes.synthesise
    monkeypatch.setattr(ColumnResponses, "__iter__", lambda self: calls.append("radar") or plain_responses(self))
    monkeypatch.setattr(echoes, "synthesise", lambda *given: calls.append("scene") or plain_synthesis(*given))
    artefacts = [
        store.artefacts.put_array(scenes.built_in(name, (64, 64))) for name in ("harbour", "farmland", "harbour")
    ]
    first, other, again = (echoes.echo_of(store, capture, artefact) for artefact in artefacts)
    assert calls == ["radar", "scene", "scene"]
    assert first[0] == again[0] != other[0]
    assert np.array_equal(first[1].samples, again[1].samples)


def test_the_cache_keeps_to_its_size(store, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 250)
    for key in "abcd":
        assert store.cache.get(key, (100,), np.uint8, lambda: [np.ones(100)]).sum() == 100
    assert len(list((store.home.path / "cache").iterdir())) == 2


def test_a_run_of_the_first_schema_opens_whole_and_resumes(sim, bench_file, tmp_path):
    store = Store(Home.at(tmp_path / "new"))
    expected = run_here(store, bench_file, CW | {"isr_db": [0, 5, 10]})
    shutil.copytree(store.home.path / "artefacts", tmp_path / "artefacts")
    with create_engine(f"sqlite:///{tmp_path / 'labctl.db'}").begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(database.migrations_folder()))
        command.upgrade(config, "0001")
    with sqlite3.connect(tmp_path / "labctl.db") as old:
        old.execute("ATTACH ? AS new", [str(store.home.path / "labctl.db")])
        for table, rows in (("runs", 1), ("reference_captures", 1), ("points", 2), ("scores", 2)):
            names = ",".join(f'"{column[1]}"' for column in old.execute(f"PRAGMA main.table_info({table})"))
            old.execute(f"INSERT INTO main.{table} SELECT {names} FROM new.{table} LIMIT {rows}")
        old.execute("UPDATE main.runs SET points_done = 2")
        old.execute("UPDATE main.points SET reference_id = 1")
    upgraded = Store(Home(tmp_path))
    assert [point.qf for point in sar_points(upgraded, 1)] == [point.qf for point in expected[:2]]
    assert [point.qf for point in carry_out(upgraded, bench_file, 1)] == [point.qf for point in expected]


def test_only_the_last_run_is_resumed_after_a_crash_and_not_for_ever(store):
    earlier, last = add_run(store), add_run(store)
    for resumed in (earlier, last, last, last, last, None):
        assert store.runs.claim_for_bench("dead", "sim", True) == resumed
        store.runs.interrupt_orphans(lambda owner: False, "killed")
        if resumed != earlier:
            store.runs.requeue_after_crash("sim")


def test_an_emergency_stop_after_a_crash_keeps_the_run_waiting(store):
    run_id = add_run(store)
    store.runs.claim_for_bench("dead", "sim", True)
    stopped_at = tables.now()
    store.runs.interrupt_orphans(lambda owner: False, "killed")
    store.runs.requeue_after_crash("sim", stopped_at)
    assert store.runs.get(run_id).status == Status.INTERRUPTED


def test_only_old_half_written_files_are_cleared_away(store):
    kept = store.artefacts.path(store.artefacts.put([b"whole"]))
    old, fresh = (store.home.path / "artefacts" / f"{name}.partial" for name in ("old", "fresh"))
    for path in (old, fresh):
        path.touch()
    for path in (old, kept):
        os.utime(path, (0, 0))
    store.clear_leftovers()
    assert [path.exists() for path in (old, fresh, kept)] == [False, True, True]


def test_an_upgrade_leaves_unconfirmed_only_the_points_after_a_runs_last_good_reference(tmp_path):
    config = Config()
    config.set_main_option("script_location", str(database.migrations_folder()))
    with create_engine(f"sqlite:///{tmp_path}/labctl.db").begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "0006")
        old = MetaData()
        old.reflect(connection)

        def add(table, **values):
            blanks = {"TEXT": "", "JSON": {}, "DATETIME": datetime.now(UTC)}
            needed = [c for c in old.tables[table].c if not (c.nullable or c.primary_key or c.server_default)]
            connection.execute(
                old.tables[table].insert(), {c.name: blanks.get(str(c.type), 0) for c in needed} | values
            )

        add("runs", id=1, status="cancelled")
        for stage, passed in (("before", True), ("during", True), ("during", False), ("resume", True)):
            add("reference_captures", run_id=1, stage=stage, passed=passed)
        for index, (reference_id, outcome) in enumerate(
            [(1, "scored"), (2, "scored"), (2, "bench_fault"), (4, "no_image")]
        ):
            add("points", run_id=1, index=index, reference_id=reference_id, outcome=outcome)
    store = Store(Home(tmp_path))
    assert (sorted(store.points.unconfirmed(1)), store.runs.get(1).points_unconfirmed) == ([1, 3], 2)
