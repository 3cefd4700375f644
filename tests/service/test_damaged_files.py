"""One damaged file costs only itself."""

import contextlib
import os
import random
import shutil
import sqlite3
import subprocess
import tarfile
import tempfile
from dataclasses import dataclass

import numpy as np
import pytest

from labctl.domain.damage import IncompleteBackupError
from labctl.domain.errors import InputError, LabctlError, NotFoundError, StoredFileError
from labctl.domain.rcs_requests import RcsImport
from labctl.domain.requests import Query, TableImport, TrainingRequest
from labctl.home import Home
from labctl.operations import trainer
from labctl.operations.backup import backup, restore
from labctl.operations.imports import results, sweeps
from labctl.operations.prediction import predict
from labctl.operations.report.page import render_report
from labctl.store import columns
from labctl.store.checking import check_files
from labctl.store.log_seals import log_problem, seal_log
from labctl.store.store import Store
from sim_instruments.bench import SimulatedBench
from tests.damage import HARMS, command, harm, served
from tests.rig import CW, carry_out, fields, queue_run, run_here
from tests.service.result_tables import rows, table

SWEEP = CW | {"isr_db": [0, 10]}
SWEPT, OTHER_SCENE, TABLE, RCS = 1, 2, 3, 4
QUICK = TrainingRequest(runs=[TABLE], population=3, iterations=1, paper=True)
EVERY_FILE = bool(os.environ.get("LABCTL_TEST_EVERY_FILE"))


@dataclass(frozen=True)
class Sound:
    """A home with every kind of file, and what it gave before any harm."""

    home: Home
    exports: dict[int, bytes]
    listings: dict[int, list]
    files_of_runs: dict[int, set[str]]


def export(client, run_id):
    return client._http.content(f"/runs/{run_id}/export.csv")


def listing(client, run_id):
    """With a filter, which reads the cached columns."""
    return client.rcs.centres(run_id) if run_id == RCS else client.points(run_id, min_qf=0.3)


def files_of(store, run_id):
    points = list(store.points.stored(run_id))
    names = {*store.runs.detail(run_id).inputs.values(), *(r.artefact for r in store.references.of_run(run_id))}
    names |= {name for point in points for name in (point.artefact, point.observed.get("raw")) if name}
    return names | ({f"run-{run_id}.log"} if run_id in (SWEPT, OTHER_SCENE) else set())


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    home, folder = Home.at(tmp_path_factory.mktemp("sound")), tmp_path_factory.mktemp("inputs")
    hz = np.linspace(8e9, 10e9, 41)
    sweep = np.c_[hz, np.cos(hz * 4e-8), np.sin(hz * 4e-8)]
    np.savetxt(folder / "sweep.csv", sweep, delimiter=",", header="frequency_hz,real,imag", comments="")
    store = Store(home)
    results_table, sweep_file = (
        store.artefacts.put([path.read_bytes()]) for path in (table(folder, rows([0, 20])), folder / "sweep.csv")
    )
    imports = {
        results: TableImport(table=results_table),
        sweeps: RcsImport(file="sweep.csv", files={"sweep.csv": sweep_file}),
    }
    with SimulatedBench() as sim, contextlib.ExitStack() as service:
        (folder / "bench.toml").write_text(sim.bench_file())
        client = service.enter_context(served(home, folder / "bench.toml"))
        for scene in ({}, {"scene": "reflectors"}):
            assert client.wait(client.submit(fields(SWEEP, **scene))).status == "finished"
        for importer, request in imports.items():
            importer.commit(store, store.runs.detail(store.runs.add(importer.plan(store, request))))
        runs = client.runs()
        assert sorted(run.points_done for run in runs) == [1, 2, 2, 36]
        trainer.train(store, [store.runs.detail(TABLE)], QUICK, lambda done: None)
        client.bench.hold("recabling")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(columns, "_WORTH_CACHING", 0)
            listings = {run.id: listing(client, run.id) for run in runs}
        exports = {run.id: export(client, run.id) for run in runs}
        files = {run.id: files_of(store, run.id) for run in runs}
    store.engine.dispose()
    home.token()
    home.alarms.add("an earlier fault")
    assert home.id
    return Sound(home, exports, listings, files)


def copy_of(sound, path):
    return Store(Home(shutil.copytree(sound.home.path, path)))


@pytest.fixture
def copy(sound, tmp_path):
    yield (store := copy_of(sound, tmp_path / "copy"))
    store.engine.dispose()


def victims(home):
    """Every file but the database, or a seeded choice of one from each folder."""
    found = sorted(p.relative_to(home.path) for p in home.path.rglob("*") if p.is_file() and "labctl.db" not in p.name)
    chance = random.Random(1)
    if EVERY_FILE:
        return [(path, how, chance.random()) for path in found for how in ("flipped", "removed")]
    folders = {}
    for path in found:
        folders.setdefault(path.parts[0] if path.parent.parts else "", []).append(path)
    return [(chance.choice(paths), chance.choice(HARMS), chance.random()) for paths in folders.values()]


def test_any_one_damaged_file_costs_only_itself(sound, bench_file, tmp_path, subtests):
    for path, how, share in victims(sound.home):
        with subtests.test(f"{path} {how}"), tempfile.TemporaryDirectory(dir=tmp_path) as folder:
            home = Home(shutil.copytree(sound.home.path, tmp_path / folder / "home"))
            harm(home.path / path, how, share)
            assert_only_itself(sound, home, path, how, bench_file)


def assert_only_itself(sound, home, path, how, bench_file):
    name = path.name.replace(".seal", ".log") if how != "removed" else path.name
    owners = [run_id for run_id, names in sound.files_of_runs.items() if name in names]
    archive = home.path.with_name("backup.tar")
    assert home.token().isascii() and home.id.isascii()
    with served(home) as client:
        for run_id in sound.exports:
            assert listing(client, run_id) == sound.listings[run_id]
            if run_id not in owners or run_id != RCS:  # only an RCS export is read from stored files
                assert export(client, run_id) == sound.exports[run_id]
            if EVERY_FILE and how == "flipped":
                assert client._http.content(f"/runs/{run_id}/report.html")
        for run_id in {SWEPT, OTHER_SCENE} - {*owners}:
            assert client._http.content(f"/runs/{run_id}/points/1/image.png")
        damaged = []
        try:
            client.admin.save_backup(archive)
        except IncompleteBackupError as error:
            damaged = error.damaged
    is_referred_to = bool(owners) or path.parts[0] == "artefacts"
    assert [(file.file.rpartition("/")[2], file.runs) for file in damaged] == [(name, owners)] * is_referred_to

    restored = restore(Home.at(home.path.with_name("restored")), archive)
    assert [file.file for file in check_files(restored).damaged] == [file.file for file in damaged]
    store = Store(home)
    assert bool(home.hold.read()) or path.name == "hold"
    assert home.alarms.read() or path.name == "alarm"
    for run_id in sound.exports:
        assert list(restored.points.stored(run_id)) == list(store.points.stored(run_id))
    for run_id, scene in ((SWEPT, {}), (OTHER_SCENE, {"scene": "reflectors"})):
        again = run_here(store, bench_file, SWEEP, **scene)
        assert [point.qf for point in again] == [point.qf for point in store.points.stored(run_id)]
    for opened in (store, restored):
        opened.engine.dispose()


@pytest.mark.parametrize("how", HARMS)
def test_a_damaged_artefact_is_never_read_and_storing_it_again_mends_it(store, how):
    name = store.artefacts.put_array(pixels := np.arange(1.0, 100))
    harm(store.artefacts.path(name), how)
    with pytest.raises(StoredFileError, match=f"{name} is {'lost' if how == 'removed' else 'damaged'}"):
        store.artefacts.array(name)
    assert store.artefacts.put_array(pixels) == name
    assert np.array_equal(store.artefacts.array(name), pixels)


@pytest.mark.parametrize("how", [*HARMS, "swapped"])
def test_a_damaged_cache_entry_is_made_again(store, how):
    def cached(key, first):
        return store.cache.get(key, (50,), np.int16, lambda: [np.arange(first, first + 50)]).tolist()

    assert cached("one", 1) != cached("other", 2)
    path = store.home.path / "cache" / "one"
    shutil.copy(path.with_name("other"), path) if how == "swapped" else harm(path, how)
    assert cached("one", 1) == list(range(1, 51))
    assert cached("one", 7) == list(range(1, 51))  # from the cache, this time


def test_a_log_is_sealed_stretch_by_stretch_and_a_later_seal_hides_no_damage(tmp_path):
    log = tmp_path / "run-1.log"
    for line in (b"first\n", b"resumed\n"):
        with log.open("ab") as file:
            file.write(line)
        assert log_problem(log) is None
        seal_log(log)
    log.write_bytes(b"firsT\nresumed\nand again\n")
    seal_log(log)
    assert log_problem(log) == "damaged"


def test_damaged_files_are_named_by_the_routes_the_reports_and_the_commands(copy, tmp_path):
    image, sweep = copy.points.get(SWEPT, 1).artefact, copy.points.get(RCS, 0).artefact
    scene = copy.runs.detail(OTHER_SCENE).inputs["scene"]
    for name in (image, sweep):
        harm(copy.artefacts.path(name), "flipped")
    harm(copy.artefacts.path(scene), "removed")
    harm(copy.scpi_log(SWEPT), "flipped")
    with served(copy.home) as client:
        for route, name in (("1/points/1/image.png", image), ("1/points/1/image.npy", image), ("4/export.csv", sweep)):
            with pytest.raises(NotFoundError, match=f"{name} is damaged"):
                client._http.content(f"/runs/{route}")
        for run_id, name in ((SWEPT, image), (RCS, sweep)):
            assert f"{name} is damaged" in client._http.content(f"/runs/{run_id}/report.html").decode()
    saved = command(copy.home.path, "backup", "-o", tmp_path / "b.tar", exits=1)["damaged"]
    assert sorted((file["used_as"], file["problem"]) for file in saved) == [
        (["run 1, SCPI log"], "damaged"),
        (["run 1, point 1"], "damaged"),
        (["run 2, scene"], "lost"),
        (["run 4, point 0"], "damaged"),
    ]
    assert command(copy.home.path, "check", exits=1)["damaged"] == saved
    restored = command(tmp_path / "new", "restore", tmp_path / "b.tar")
    assert (restored["runs"], [file["file"] for file in restored["damaged"]]) == (4, [file["file"] for file in saved])


def test_a_run_finishes_though_the_last_one_like_it_has_lost_its_reference(store, bench_file):
    run_here(store, bench_file, seed=1)
    harm(store.artefacts.path(store.references.of_run(1)[0].artefact), "removed")
    [point] = carry_out(store, bench_file, queue_run(store, bench_file, seed=2))
    assert store.runs.like(2) == [1, 2] and point.outcome == "scored"


def test_a_damaged_model_does_not_answer_and_the_next_one_replaces_it(copy):
    harm(copy.artefacts.path(copy.models.get(1)[1]), "flipped")
    with pytest.raises(StoredFileError, match=r"\.ubj is damaged"):
        predict(copy, None, [Query(signal="cw", frequency_hz=9e9, isr_db=0)], ["query"])
    assert "stored file is damaged" in render_report(copy, TABLE)
    request = QUICK.model_copy(update={"seed": 5})
    model, _ = copy.models.get(trainer.train(copy, [copy.runs.detail(TABLE)], request, lambda done: None))
    assert model.active and "model 1's file is damaged" in model.decision


def test_a_damaged_database_is_named_and_never_backed_up_as_whole(copy, tmp_path):
    copy.engine.dispose()
    with contextlib.closing(sqlite3.connect(path := copy.home.path / "labctl.db")) as database:
        [(page,)] = database.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'points'")
        [(size,)] = database.execute("PRAGMA page_size")
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))
    with served(copy.home) as client:
        for request in (lambda: client.points(SWEPT), lambda: client.admin.save_backup(tmp_path / "b.tar")):
            with pytest.raises(LabctlError, match=r"labctl\.db is damaged .* `labctl restore`"):
                request()


@pytest.mark.parametrize("where", ["content", "header", "cut", "database"])
def test_a_damaged_archive_gives_back_all_that_is_whole(copy, tmp_path, where):
    (archive := tmp_path / "b.tar").write_bytes(b"".join(backup(copy)[1]))
    with tarfile.open(archive) as tar:
        members = [member for member in tar if not member.name.startswith(("logs/", "backup.json"))]
    member = members[0 if where == "database" else -1]
    place = member.offset + 5 if where == "header" else member.offset_data + member.size // 2
    harm(archive, "cut" if where == "cut" else "flipped", (place + 0.5) / archive.stat().st_size)
    home = Home.at(tmp_path / "new")
    if where == "database":
        with pytest.raises(InputError, match="its database is damaged"):
            restore(home, archive, partial=True)
        return
    if where == "cut":
        with pytest.raises(InputError, match="give --partial"):
            restore(home, archive)
    restored = restore(home, archive, partial=where == "cut")
    logs = ["logs/run-1.log", "logs/run-2.log"] if where == "cut" else []
    assert [file.file for file in check_files(restored).damaged] == [member.name, *logs]
    assert restored.runs.page() == copy.runs.page()


def test_a_full_disk_is_backed_up_with_or_without_a_service(sound, tmp_path, monkeypatch):
    (disk := tmp_path / "small").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root on Linux")

    def fill(name):
        with contextlib.suppress(OSError):
            (disk / name).write_bytes(bytes(24 * 2**20))
        assert shutil.disk_usage(disk).free == 0

    try:
        home = Home(shutil.copytree(sound.home.path, disk / "home", ignore=shutil.ignore_patterns("cache")))
        monkeypatch.setattr(tempfile, "tempdir", str(disk))
        with served(home) as client:
            fill("filler")
            client.admin.save_backup(tmp_path / "served.tar")
        fill("more")
        assert command(home.path, "backup", "-o", tmp_path / "alone.tar")["damaged"] == []
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
    for name in ("served", "alone"):
        restored = restore(Home.at(tmp_path / name), tmp_path / f"{name}.tar")
        assert (len(restored.runs.page()), check_files(restored).damaged) == (4, [])
