"""Several benches on one PostgreSQL database."""

import contextlib
import datetime
import os
from types import SimpleNamespace

import psutil
import pytest
from sqlalchemy import create_engine, make_url

from benchmarks import lab as two_daemons
from labctl.api.server import daemon, temporary
from labctl.client import Client
from labctl.domain.errors import ConflictError, LabctlError
from labctl.home import Home
from labctl.operations.backup import restore
from labctl.store import owners
from labctl.store.store import Store
from tests.postgresql import postgresql  # noqa: F401
from tests.rig import CW, eventually, fields, rf_off


@pytest.mark.usefixtures("postgresql")
def test_two_daemons_finish_their_own_runs_once_though_one_is_killed(tmp_path):
    figures = two_daemons.measure(tmp_path, os.environ["LABCTL_DATABASE_URL"], runs=8)
    assert figures["lab_runs_finished"] == 8
    assert [figures[f"lab_runs_{what}"] for what in ("repeated", "on_the_wrong_bench", "with_other_scores")] == [0] * 3


def test_a_lab_moves_from_sqlite_and_then_has_two_benches(request, tmp_path, monkeypatch):
    with temporary(Home.at(tmp_path / "old"), "sim") as (url, token), Client(url, token) as old:
        points = old.points(old.wait(old.submit(fields(CW | {"isr_db": [0, 10]}))).id)
        old.save_image(1, 1, tmp_path / "before.npy")
        old.admin.save_backup(tmp_path / "backup.tar")
    request.getfixturevalue("postgresql")
    monkeypatch.setenv("LABCTL_ARTEFACTS", str(tmp_path / "shared"))
    restore(Home.at(tmp_path / "a"), tmp_path / "backup.tar")
    with contextlib.ExitStack() as stack:
        clients = []
        for home in (Home.at(tmp_path / name) for name in "ab"):
            stack.enter_context(daemon(home, "sim", "127.0.0.1", 0))
            clients.append(stack.enter_context(Client.find(home)))
        a, b = clients
        b.save_image(1, 1, tmp_path / "after.npy")
        assert b.points(1) == points and (tmp_path / "after.npy").read_bytes() == (tmp_path / "before.npy").read_bytes()
        assert "backup" in a.bench.state().held and "backup" in b.bench.state().held

        soon = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=1)
        a.schedules.add(fields(), at=soon, timezone="UTC")
        b.bench.release()
        fired = eventually(lambda: a.live().runs)[0]
        mine = b.wait(b.submit(fields()))
        assert [run.id for run in a.runs()] == [1, fired.id, mine.id]
        assert (fired.bench, a.run(fired.id).status, b.live().runs) == ("sim", "queued", [])
        assert mine.status == "finished" and mine.bench == b.bench.state().name != "sim"
        a.save_scpi_log(mine.id, tmp_path / "scpi.log")
        b.cancel(fired.id)
        with pytest.raises(ConflictError, match="another bench"):
            b.resume(fired.id)

        with Client(b.url, a.admin.issue_token("guest", "viewer").token) as guest:

            def admitted():
                with contextlib.suppress(LabctlError):
                    return guest.runs()

            eventually(admitted, 5)
            a.admin.revoke_token("guest")
            eventually(lambda: not admitted(), 5)
    monkeypatch.delenv("LABCTL_ARTEFACTS")
    with pytest.raises(LabctlError, match="set LABCTL_ARTEFACTS"):
        Store(Home.at(tmp_path / "c"))
    monkeypatch.delenv("LABCTL_DATABASE_URL")
    with pytest.raises(LabctlError, match="set LABCTL_DATABASE_URL"):
        Store(Home.at(tmp_path / "a"))


@pytest.fixture
def shared(postgresql, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setenv("LABCTL_ARTEFACTS", str(tmp_path / "shared"))
    return tmp_path / "shared"


@pytest.fixture
def client(shared, bench_path, tmp_path):
    with daemon(home := Home.at(tmp_path / "a"), bench_path, "127.0.0.1", 0), Client.find(home) as client:
        yield client


@pytest.mark.usefixtures("shared")
def test_another_homes_service_is_dead_only_once_it_has_been_missed_at_every_look_for_long(tmp_path, monkeypatch):
    owner, other = owners.Owner(store := Store(Home.at(tmp_path / "a"))), Store(Home.at(tmp_path / "b"))

    def alive(*times_s):
        for now in times_s:
            monkeypatch.setattr(owners, "time", SimpleNamespace(monotonic=lambda now=now: now))
            found = owner.is_alive(other.caller)
        return found

    assert alive(*range(30))
    other.engine.dispose()
    eventually(lambda: not store.lab.is_connected(other.caller))
    assert alive(*range(30, 40), *range(100, 115)) and not alive(115)


def test_a_run_that_another_daemon_has_given_up_loses_its_rf_and_can_be_resumed(sim, client, tmp_path):
    run = client.submit(fields(dwell="1000 s"))
    eventually(lambda: sim.source.rf_on)
    Store(Home.at(tmp_path / "b")).runs.interrupt_orphans(lambda owner: False, "killed")
    eventually(lambda: rf_off(sim), 10)
    assert client.run(run.id).status == "interrupted"
    client.resume(run.id)
    eventually(lambda: sim.source.rf_on)


def test_a_run_fails_while_the_shared_folder_is_away_and_nothing_is_written_in_its_place(sim, client, shared, tmp_path):
    run = client.submit(fields(CW | {"isr_db": list(range(20))}, dwell="0.1 s"))
    eventually(lambda: client.run(run.id).points_done and sim.source.rf_on)
    shared.rename(tmp_path / "away")
    assert client.wait(run).status == "failed" and rf_off(sim)
    with pytest.raises(LabctlError, match="mount it"):
        client.admin.save_backup(tmp_path / "backup.tar")
    (tmp_path / "away").rename(shared)
    assert client.wait(client.resume(run.id)).status == "finished"
    client.admin.save_backup(tmp_path / "backup.tar")


def test_an_outage_shows_and_a_worker_that_dies_in_it_leaves_an_interrupted_run(sim, client, tmp_path):
    run = client.submit(fields(dwell="1000 s"))
    eventually(lambda: sim.source.rf_on)
    name = make_url(os.environ["LABCTL_DATABASE_URL"]).database
    server = make_url(os.environ["LABCTL_TEST_POSTGRESQL"]).set(drivername="postgresql+psycopg")
    with create_engine(server, isolation_level="AUTOCOMMIT").connect() as admin:
        admin.exec_driver_sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        admin.exec_driver_sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'")
        assert (client.bench.state().rf, client.bench.state().held) == ("live", "the database is not available")
        [worker] = (child for child in psutil.Process().children() if str(tmp_path / "a") in child.cmdline())
        worker.kill()
        eventually(lambda: rf_off(sim) and client._http.call("GET", "/health")["status"] == "degraded")
        with pytest.raises(LabctlError, match="database is not available"):
            client.run(run.id)
        admin.exec_driver_sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert client.wait(run).status == "interrupted"
    assert client.wait(client.submit(fields())).status == "finished"


def test_a_new_home_is_told_how_to_take_over_a_bench(shared, bench_path, tmp_path, caplog):
    def bench_name(home):
        with daemon(home, bench_path, "127.0.0.1", 0), Client.find(home) as client:
            return client.bench.state().name

    first = bench_name(old := Home.at(tmp_path / "old"))
    assert bench_name(Home.at(tmp_path / "new")) != first and f"write {old.id} in" in caplog.text
    (tmp_path / "new" / "id").write_text(old.id + "\n")
    assert bench_name(Home.at(tmp_path / "new")) == first
