"""However a run ends, RF goes off and the committed points stay."""

import contextlib
import itertools
import json
import os
import signal
import sqlite3
import subprocess
from pathlib import Path

import psutil
import pytest

from benchmarks import kills
from labctl.campaigns.campaign_file import Campaign
from labctl.domain.interference import capture_tag
from labctl.home import Home
from labctl.store.store import Store
from tests.rig import (
    CW,
    LFM,
    LONG,
    NOISE,
    eventually,
    fields,
    labctl,
    queue_run,
    rf_off,
    serving,
    start,
    write_campaign,
)

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals")
SWEEPS = [sweep | {"isr_db": [0, 5, 10]} for sweep in (CW, NOISE, LFM)]
TAGS = {
    capture_tag(0, setting) for _, setting, _ in Campaign.parse(fields(*SWEEPS), "").settings()
}  # not the controls'


def at_capture(sim, monkeypatch, number, action):
    """Do `action` as the radar starts that point, counted from 1, with both emitters on."""
    count, plain = itertools.count(1), sim.source.pulse_trigger

    def trigger():
        plain()
        if sim.radar.tag in TAGS and next(count) == number:
            assert sim.source.rf_on and sim.echo.rf_on
            action()

    monkeypatch.setattr(sim.source, "pulse_trigger", trigger)


def images(home, run_id):
    with sqlite3.connect(home / "labctl.db") as database:
        return database.execute('SELECT "index", artefact FROM points WHERE run_id = ? ORDER BY 1', [run_id]).fetchall()


def worker_of(process):
    return next(
        child for child in psutil.Process(process.pid).children() if "labctl.campaigns.worker" in child.cmdline()
    )


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    home = tmp_path_factory.mktemp("undisturbed")
    labctl(home, "run", write_campaign(home, *SWEEPS), "--sim")
    return images(home, 1)


@pytest.mark.parametrize(
    ("victims", "number", "status"),
    [
        ("command", "SIGINT", "cancelled"),
        ("command", "SIGTERM", "interrupted"),
        ("command", "SIGKILL", "interrupted"),
        ("worker", "SIGKILL", "interrupted"),
        ("worker command", "SIGKILL", "interrupted"),
        ("watchdog worker command", "SIGTERM", "interrupted"),
    ],
)
def test_a_signal_leaves_rf_off_and_a_run_that_resumes_to_the_same_images(
    sim, bench_path, tmp_path, monkeypatch, undisturbed, victims, number, status
):
    def strike():
        worker = worker_of(process)
        targets = {"command": process, "worker": worker, "watchdog": worker.children()[0]}
        for victim in victims.split():
            targets[victim].send_signal(getattr(signal, number))
        # The capture goes on until RF is off, so RF cannot be waiting for it.
        while not rf_off(sim):
            sim.radar.lock.wait(0.01)

    at_capture(sim, monkeypatch, 5, strike)
    process = start(tmp_path, "run", write_campaign(tmp_path, *SWEEPS), "--bench", bench_path)
    _, errors = process.communicate(timeout=120)  # the pipes close once every child has gone too
    assert process.returncode and "Traceback" not in errors
    assert rf_off(sim)
    [run] = labctl(tmp_path, "runs")
    assert (run["status"], run["points_done"]) == (status, 4)
    assert labctl(tmp_path, "resume", 1, "--bench", bench_path)["status"] == "finished"
    assert images(tmp_path, 1) == undisturbed
    assert rf_off(sim)


def test_a_store_that_cannot_be_written_fails_the_run(sim, bench_path, tmp_path, monkeypatch):
    def take_the_folder_away():
        (tmp_path / "artefacts").rename(tmp_path / "elsewhere")
        (tmp_path / "artefacts").touch()

    at_capture(sim, monkeypatch, 2, take_the_folder_away)
    run = labctl(tmp_path, "run", write_campaign(tmp_path, *SWEEPS), "--bench", bench_path, exits=1)
    assert (run["points_done"], rf_off(sim)) == (1, True)
    assert "could not be stored" in run["message"]


def test_what_the_source_cannot_do_is_refused_before_any_rf(sim, bench_path, tmp_path, monkeypatch):
    sim.source.options, switched = "SMW-B120,SMW-B10", []
    for emitter in (sim.source, sim.echo):
        monkeypatch.setattr(
            emitter, "execute", lambda m, plain=emitter.execute: (plain(m), switched.append(not rf_off(sim)))[0]
        )
    run = labctl(tmp_path, "run", write_campaign(tmp_path, *SWEEPS), "--bench", bench_path, exits=1)
    assert run["message"].startswith("sweep[3].bandwidth")
    assert switched and not any(switched)


def test_the_daemon_starts_with_rf_off_holds_its_bench_and_keeps_trying_an_unreachable_source(
    sim, bench_path, tmp_path, monkeypatch
):
    sim.source.rf_on = sim.echo.rf_on = True
    unplugged, plain = [], sim.source.execute

    def execute(message):
        if unplugged:
            raise ConnectionError
        return plain(message)

    monkeypatch.setattr(sim.source, "execute", execute)
    at_capture(sim, monkeypatch, 2, lambda: unplugged.append(True))
    bench_path.write_text(
        sim.bench_file()
        .replace('"rs-smw200a"', '"rs-smw200a"\ntimeout = "1 s"')
        .replace("[recovery]", "[recovery]\nretries = 1")
    )
    campaign = write_campaign(tmp_path, *SWEEPS)
    with serving(tmp_path, "--bench", bench_path) as daemon:
        assert rf_off(sim)
        assert "in use" in labctl(tmp_path / "other", "run", campaign, "--bench", bench_path, exits=1)["error"]
        assert "not its own simulator" in labctl(tmp_path, "run", campaign, "--sim", exits=1)["error"]
        assert labctl(tmp_path, "run", campaign, exits=1)["message"].startswith("RF MAY STILL BE ON")
        assert sim.source.rf_on and not sim.echo.rf_on
        assert labctl(tmp_path, "cancel", 1, exits=1)["status"] == "failed"
        assert labctl(tmp_path, "bench", "status")["held"] == "RF is not confirmed off"
        unplugged.clear()
        eventually(lambda: rf_off(sim))
        worker_of(daemon).kill()
        assert labctl(tmp_path, "resume", 1)["status"] == "finished"
    assert daemon.returncode == 0


def test_only_a_daemon_drains_the_queue(bench_file, tmp_path):
    store = Store(Home.at(tmp_path))
    runs, left = store.runs, queue_run(store, bench_file, bench="sim")
    labctl(tmp_path, "run", write_campaign(tmp_path), "--sim")
    assert runs.get(left).status == "queued"
    with serving(tmp_path, "--sim"):
        eventually(lambda: runs.get(left).status == "finished")


def test_terminating_a_client_ends_its_run_on_the_daemon(sim, bench_path, tmp_path):
    with serving(tmp_path, "--bench", bench_path):
        client = start(tmp_path, "run", write_campaign(tmp_path, LONG))
        eventually(lambda: sim.source.rf_on)
        client.terminate()
        assert json.loads(client.communicate(timeout=60)[0]) == {"error": "terminated"}
        assert rf_off(sim)
        assert labctl(tmp_path, "runs")[0]["status"] == "cancelled"


def test_a_radar_that_sees_no_echo_is_never_scored(sim, bench_path, tmp_path, monkeypatch):
    monkeypatch.setattr(sim.echo, "output", lambda reference_present: None)
    run = labctl(tmp_path, "run", write_campaign(tmp_path), "--bench", bench_path, exits=1)
    assert (run["points_done"], rf_off(sim)) == (0, True)
    assert "does not see the echo" in run["message"]


def test_a_daemon_replaces_its_simulator_if_that_dies(tmp_path):
    with serving(tmp_path, "--sim") as daemon:
        next(child for child in psutil.Process(daemon.pid).children() if "sim_instruments" in child.cmdline()).kill()
        assert labctl(tmp_path, "run", write_campaign(tmp_path))["status"] == "finished"


def test_stop_needs_no_daemon_remembers_the_bench_and_reaches_a_frozen_owner(sim, bench_path, tmp_path, monkeypatch):
    sim.faults.add("source:single-session", "echo:single-session")
    frozen = []
    at_capture(sim, monkeypatch, 2, lambda: frozen.append([p.suspend() for p in (worker_of(process), command)]))
    process = start(tmp_path, "run", write_campaign(tmp_path, *SWEEPS), "--bench", bench_path)
    command = psutil.Process(process.pid)
    eventually(lambda: frozen)
    assert labctl(tmp_path, "stop")["problems"] == []
    assert rf_off(sim)
    command.resume()
    assert json.loads(process.communicate(timeout=60)[0])["status"] == "stopped"
    refused = labctl(tmp_path / "other", "run", write_campaign(tmp_path), "--bench", bench_path, exits=1)
    assert "labctl rearm" in refused["error"]
    sim.source.rf_on = True
    bench_path.write_text("misspelt = 1\n" + sim.bench_file())
    assert labctl(tmp_path / "other", "stop", "--bench", bench_path)["confirmed_off"] and rf_off(sim)
    labctl(tmp_path / "other", "rearm")
    assert not list(Path(os.environ["LABCTL_LOCKS"]).glob("*.stopped"))


def test_random_kills_of_the_daemon_lose_and_double_nothing(tmp_path):
    figures = kills.measure(tmp_path, count=3, seed=1)
    assert (figures["kills"], figures["points_lost"], figures["points_differing"]) == (3, 0, 0)


def test_a_bench_file_can_have_a_crashed_run_resumed(sim, bench_path, tmp_path, monkeypatch, undisturbed):
    bench_path.write_text(sim.bench_file().replace("[recovery]", "[recovery]\nresume_after_crash = true"))
    at_capture(sim, monkeypatch, 5, lambda: first.kill())
    first = start(tmp_path, "run", write_campaign(tmp_path, *SWEEPS), "--bench", bench_path)
    first.communicate(timeout=60)
    with serving(tmp_path, "--bench", bench_path):
        eventually(lambda: Store(Home(tmp_path)).runs.get(1).status == "finished")
    assert images(tmp_path, 1) == undisturbed


def test_a_full_disk_stops_the_run_cleanly_and_it_resumes(sim, bench_path, tmp_path, monkeypatch, undisturbed):
    (home := tmp_path / "small").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", home], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root on Linux")

    def fill():
        with contextlib.suppress(OSError):
            (home / "filler").write_bytes(bytes(40 * 2**20))

    try:
        at_capture(sim, monkeypatch, 5, fill)
        run = labctl(home, "run", write_campaign(tmp_path, *SWEEPS), "--bench", bench_path, exits=1)
        assert (run["status"], run["points_done"], rf_off(sim)) == ("failed", 4, True)
        assert "No space left" in run["message"]
        assert "could not be stored" in labctl(home, "resume", 1, "--bench", bench_path, exits=1)["message"]
        (home / "filler").unlink()
        assert labctl(home, "resume", 1, "--bench", bench_path)["status"] == "finished"
        assert images(home, 1) == undisturbed
    finally:
        subprocess.run(["umount", "--lazy", home], check=True)
