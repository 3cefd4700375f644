"""Pausing, stopping, cancelling and skipping."""

import csv

import pytest

from labctl.api.server import daemon
from labctl.domain.errors import ConflictError, InputError
from labctl.home import Home
from tests.rig import CW, LONG, eventually, labctl, rf_off, write_campaign


def begun(client, tmp_path, **others):
    run = client.submit(write_campaign(tmp_path, LONG, **others))
    eventually(lambda: client.run(run.id).points_done)
    return run


def test_a_pause_turns_rf_off_and_holds_the_queue_until_the_run_is_resumed_or_cancelled(sim, client, tmp_path):
    first, second = begun(client, tmp_path), client.submit(write_campaign(tmp_path))
    paused = client.pause(first.id)
    assert paused.status == "paused" and rf_off(sim)
    assert client.bench.check(write_campaign(tmp_path)).passed
    assert f"run {first.id} is paused" in client.bench.state().held
    client.resume(first.id)
    eventually(lambda: client.run(first.id).points_done > paused.points_done)
    client.pause(first.id)
    assert client.run(second.id).status == "queued"
    assert client.cancel(first.id).status == "cancelled"
    assert client.wait(second).status == "finished"
    assert [point.index for point in client.points(first.id)] == list(range(client.run(first.id).points_done))


@pytest.mark.parametrize("through", ["REST", "another home"])
def test_an_emergency_stop_latches_until_it_is_rearmed(sim, home, client, tmp_path, through):
    running, queued = begun(client, tmp_path), client.submit(write_campaign(tmp_path))
    elsewhere = tmp_path / "elsewhere", "--bench", home / "bench.toml"
    stopped = client.bench.stop().model_dump() if through == "REST" else labctl(elsewhere[0], "stop", *elsewhere[1:])
    assert rf_off(sim) and stopped["confirmed_off"].keys() == {"source", "echo", "vna"}
    assert client.wait(running).status == "stopped"
    for refused in (lambda: client.resume(running.id), client.bench.check, lambda: client.start_manual(CW)):
        with pytest.raises(ConflictError, match="labctl rearm"):
            refused()
    assert client.run(queued.id).status == "queued"
    client.bench.rearm() if through == "REST" else labctl(home, "rearm")
    assert client.wait(queued).status == "finished"
    assert client.run(running.id).status == "stopped"


def test_a_stop_from_a_home_with_no_bench_stops_the_computers_benches_and_says_that_it_is_unconfirmed(
    sim, client, tmp_path
):
    running = begun(client, tmp_path)
    with daemon(Home.at(tmp_path / "simulated"), "sim", "127.0.0.1", 0):
        assert "was NOT stopped" in labctl(tmp_path / "simulated", "stop", exits=1)["problems"][0]
    assert client.bench.state().stopped_at is None
    with daemon(Home.at(tmp_path / "wrong"), None, "127.0.0.1", 0):
        [problem] = labctl(tmp_path / "wrong", "stop", exits=1)["problems"]
    assert "not read back" in problem and client.wait(running).status == "stopped" and rf_off(sim)
    labctl(tmp_path / "wrong", "rearm")
    assert client.bench.state().stopped_at is None


def test_a_failed_reference_holds_the_queue_until_its_run_is_resumed(sim, client, tmp_path):
    sim.faults.add("radar:latch-up")
    harmed = client.submit(write_campaign(tmp_path, CW | {"isr_db": 25}))
    queued = client.submit(write_campaign(tmp_path))
    assert client.wait(harmed).status == "failed"
    client.bench.hold("something else")
    client.bench.release()
    assert "may be harmed" in client.bench.state().held and client.run(queued.id).status == "queued"
    sim.radar.set_condition("latch-up", False)
    client.resume(harmed.id)
    assert client.wait(queued).status == "finished"


def test_a_cancel_does_not_wait_for_a_dwell_or_a_hung_radar(sim, client, tmp_path):
    run = client.submit(write_campaign(tmp_path, dwell="1000 s"))
    eventually(lambda: sim.source.rf_on)
    assert client.cancel(run.id).status == "cancelled"
    run = begun(client, tmp_path)
    sim.faults.add("radar:hang")
    assert client.cancel(run.id).status == "cancelled"
    sim.radar.set_condition("hang", False)
    assert "bench_fault" not in {point.outcome for point in client.points(run.id)}


def test_a_point_can_be_skipped_and_stays_not_tested(sim, home, client, tmp_path):
    sim.watch(lambda: sim.source.set_condition("unleveled", sim.source.frequency_hz == 9.2e9))
    run = client.wait(client.submit(write_campaign(tmp_path, CW | {"frequency": [9e9, 9.2e9, 9.4e9]})))
    for instrument in sim.instruments.values():
        instrument.watchers.clear()
    assert run.status == "failed"
    with pytest.raises(InputError, match="point 0 has been measured"):
        client.resume(run.id, skip=[0])
    assert labctl(home, "resume", run.id, "--skip", 1)["points_done"] == 2
    client.save_export(run.id, tmp_path / "points.csv")
    with (tmp_path / "points.csv").open() as file:
        assert [(row["outcome"], row["qf"]) for row in csv.DictReader(file)][1] == ("not_tested", "")
    client.save_report(run.id, tmp_path / "report.html")
    assert "<td>not tested</td>" in (tmp_path / "report.html").read_text("utf-8")
