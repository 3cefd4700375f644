"""Several benches on one PostgreSQL database."""

import contextlib
import datetime
import os

import pytest

from benchmarks import lab as two_daemons
from labctl.api.server import daemon, temporary
from labctl.client import Client
from labctl.domain.errors import ConflictError, LabctlError
from labctl.home import Home
from labctl.operations.backup import restore
from labctl.store.store import Store
from tests.postgresql import postgresql  # noqa: F401
from tests.rig import CW, eventually, fields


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
