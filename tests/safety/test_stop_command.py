"""`labctl stop` from a user, a home or a computer that is not in order, and a watchdog whose console closes."""

import os
import shutil
import signal
import subprocess

import psutil
import pytest

from labctl.bench.latch import Latch
from labctl.bench.watchdog import Watchdog
from tests.rig import child_process, eventually, fields, labctl, rf_off, start, write_campaign


@pytest.fixture
def homeless(tmp_path):
    (tmp_path / "a file").touch()
    return tmp_path / "a file" / "home"


def lit(sim, client):
    run = client.submit(fields(dwell="1000 s"))
    eventually(lambda: sim.source.rf_on)
    return run


def test_a_user_whose_home_cannot_be_made_can_stop_and_rearm(sim, client, bench_path, homeless):
    run = lit(sim, client)
    assert labctl(homeless, "stop", "--bench", bench_path)["confirmed_off"].keys() == {"source", "echo", "vna"}
    assert rf_off(sim) and client.wait(run).status == "stopped"
    labctl(homeless, "rearm", "--bench", bench_path)
    assert client.bench.state().stopped_at is None


def test_with_nowhere_to_latch_a_stop_still_turns_rf_off_and_says_what_it_lacks(sim, bench_path, homeless):
    sim.source.rf_on = True
    stopped = labctl(homeless, "stop", "--bench", bench_path, exits=1, LABCTL_LOCKS=str(homeless))
    assert rf_off(sim) and "could not be latched" in stopped["problems"][0]
    assert "nothing was stopped" in labctl(homeless, "stop", exits=1)["problems"][0]


def test_a_bench_is_still_found_held_and_latched_after_the_lock_folder_is_deleted(
    sim, client, bench_path, tmp_path, locks
):
    run, other = lit(sim, client), tmp_path / "other"
    shutil.rmtree(locks, ignore_errors=True)
    assert "not read back" in labctl(other, "stop", exits=1)["problems"][0]
    assert client.wait(run).status == "stopped" and rf_off(sim)
    shutil.rmtree(locks, ignore_errors=True)
    assert client.bench.state().stopped_at
    labctl(other, "rearm")
    assert client.bench.state().stopped_at is None
    assert "in use" in labctl(other, "bench", "off", "--bench", bench_path, exits=1)["error"]


def test_on_windows_the_watchdog_has_a_console_of_its_own(bench_file, monkeypatch):
    asked, plain = [], subprocess.Popen

    def popen(*arguments, creationflags, **options):
        asked.append(creationflags)
        return plain(*arguments, **options)

    monkeypatch.setattr(subprocess, "CREATE_NO_WINDOW", 0x08000000, raising=False)
    monkeypatch.setattr(subprocess, "Popen", popen)
    Watchdog(bench_file, Latch())._child.close()
    assert asked[0] & 0x08000000


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_the_watchdog_outlives_a_hang_up_that_ends_every_other_process(sim, bench_path, home, tmp_path):
    command = start(home, "run", write_campaign(tmp_path, dwell="1000 s"), "--bench", bench_path)
    eventually(lambda: sim.source.rf_on)
    watchdog, worker = (
        child_process(name, command.pid) for name in ("labctl.bench.watchdog", "labctl.campaigns.worker")
    )
    watchdog.send_signal(signal.SIGHUP)
    for process in (psutil.Process(command.pid), worker):
        process.suspend()
    worker.kill()
    command.kill()
    command.communicate(timeout=60)
    assert rf_off(sim)
