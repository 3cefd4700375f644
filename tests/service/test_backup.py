"""A backup, and the service that is restored from it."""

import csv
import io
import tarfile

import numpy as np
import pytest

from labctl.api.server import daemon
from labctl.client import Client
from labctl.domain.errors import ConflictError, InputError
from labctl.domain.requests import TrainingRequest
from labctl.home import Home
from labctl.operations.backup import restore
from tests.rig import CW, NOISE, eventually, fields, labctl, run_here


@pytest.fixture(scope="module")
def run(lab):
    grid = {"frequency": [8.8e9, 9e9, 9.2e9], "isr_db": range(-5, 20, 5)}
    return lab.sweep(fields(CW | grid, NOISE | grid))


def test_a_backup_taken_during_a_run_restores_to_a_working_service(lab, run, tmp_path):
    model = lab.wait(lab.train(TrainingRequest(runs=[run.id], population=3, iterations=1))).model
    token = lab.admin.issue_token("kept", "viewer").token
    running = lab.submit(fields(CW | {"isr_db": {"start": 0, "stop": 30, "step": 0.2}}))
    committed = eventually(lambda: lab.points(running.id, first=3) and lab.points(running.id))
    lab.admin.save_backup(archive := tmp_path / "backup.tar")
    everything = lab.points(lab.wait(running).id)
    labctl(tmp_path / "new", "rearm")  # which leaves an entry in the audit log
    assert labctl(tmp_path / "new", "restore", archive)["runs"] == len(lab.runs())
    with daemon(home := Home(tmp_path / "new"), "sim", "127.0.0.1", 0) as url, Client.find(home) as client:
        assert [entry.action for entry in client.admin.audit(2)] == ["labctl rearm", "GET /backup"]
        restored = client.points(running.id)
        assert [(p.index, p.qf, p.captured_at) for p in restored] == [
            (p.index, p.qf, p.captured_at) for p in everything[: len(restored)]
        ]
        assert len(committed) <= len(restored) < len(everything)
        for point in restored:
            content = client._http.content(f"/runs/{running.id}/points/{point.index}/image.npy")
            assert np.array_equal(np.load(io.BytesIO(content)), lab.image(running, point.index))
        assert client.run(running.id).status == "interrupted" and "backup" in client.bench.state().held
        client.bench.release()
        client.wait(client.resume(running.id))
        assert [point.qf for point in client.points(running.id)] == [point.qf for point in everything]
        with Client(url, token) as viewer:
            client.save_export(run.id, tmp_path / "points.csv")
            assert len(list(csv.reader(io.StringIO(viewer.predict_table(tmp_path / "points.csv", model).csv)))) == 31
    with pytest.raises(ConflictError, match="already holds"):
        restore(home, archive)


@pytest.mark.parametrize("harm", ["cut", "database", "foreign"])
def test_a_damaged_backup_is_refused_and_leaves_the_home_usable(lab, run, tmp_path, harm):
    lab.admin.save_backup(archive := tmp_path / "backup.tar")
    content = bytearray(archive.read_bytes())
    with tarfile.open(archive) as tar:
        database, _, member, *_ = tar.getmembers()
    content[database.offset_data + 200] ^= harm == "database"
    (bad := tmp_path / "bad.tar").write_bytes(content[: member.offset] if harm == "cut" else content)
    if harm == "foreign":
        with tarfile.open(bad, "w") as tar:
            tar.addfile(tarfile.TarInfo("../outside"))
    with pytest.raises(InputError, match="not a whole labctl backup"):
        restore(home := Home.at(tmp_path / "new"), bad)
    assert restore(home, archive).runs.get(run.id) == lab.run(run.id)


def test_a_backup_that_lacks_an_image_is_written_and_says_so(store, bench_file, tmp_path):
    run_here(store, bench_file)
    store.artefacts.path(store.points.get(1, 0).artefact).unlink()
    assert "not whole: 1 " in labctl(store.home.path, "backup", "-o", tmp_path / "b.tar", exits=1)["error"]
    assert labctl(tmp_path / "new", "restore", tmp_path / "b.tar")["missing_files"] == 1
