"""What an operator can do to a daemon's bench."""

import csv
import json
import subprocess
import tomllib

import pytest

from labctl.api.server import daemon
from labctl.client import Client
from labctl.domain.errors import ConflictError, InputError
from labctl.domain.requests import CalibrationRequest, ManualCommand
from labctl.home import Home
from sim_instruments.bench import SimulatedBench
from sim_instruments.scpi.errors import ScpiError
from tests.rig import CW, LFM, LONG, NOISE, eventually, labctl, rf_off, start, write_campaign


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    home = Home.at(tmp_path_factory.mktemp("control"))
    with SimulatedBench() as sim:
        sim.faults.add(*(f"{role}:single-session" for role in sim.instruments))
        (home.path / "bench.toml").write_text(sim.bench_file())
        with daemon(home, home.path / "bench.toml", "127.0.0.1", 0), Client.find(home) as client:
            yield sim, home.path, client


@pytest.fixture
def sim(served):
    yield served[0]
    assert rf_off(served[0])


@pytest.fixture
def home(served):
    return served[1]


@pytest.fixture
def client(served):
    return served[2]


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


def test_manual_mode_holds_nudges_captures_and_annotates(sim, client, tmp_path):
    run = client.start_manual(NOISE, write_campaign(tmp_path))
    assert client.command(run.id, ManualCommand()).input_dbm == -50 and sim.source.rf_on
    state = client.command(run.id, ManualCommand(nudge={"isr_db": 7, "frequency": "-50 MHz"}, capture=True, note="a"))
    assert (state.point, sim.source.frequency_hz, sim.source.rf_on) == (0, 9.05e9, True)
    with pytest.raises(InputError, match=r"limits\.radar_input"):
        client.command(run.id, ManualCommand(set={"isr_db": 70}))
    assert client.command(run.id, ManualCommand()).setting["isr_db"] == 7
    assert client.bench.state().holding == "100 MHz noise at 9.05 GHz, ISR 7 dB"
    with pytest.raises(ConflictError, match="busy"):
        client.start_manual(CW)
    sim.source.power_cycle()
    client.command(run.id, ManualCommand())
    assert (sim.source.frequency_hz, sim.source.rf_on) == (9.05e9, True)
    client.command(run.id, ManualCommand(end=True))
    assert client.wait(run).status == "finished"
    point = client.annotate(run.id, 0, "=b")
    swept = client.wait(client.submit(write_campaign(tmp_path, NOISE | {"isr_db": 7, "frequency": 9.05e9})))
    assert (point.note, point.qf) == ("a; =b", pytest.approx(client.points(swept.id)[0].qf, abs=1e-3))


def test_manual_mode_times_out_to_rf_off(sim, client, tmp_path):
    run = client.start_manual(CW, write_campaign(tmp_path), timeout_s=0.5)
    eventually(lambda: sim.source.rf_on)
    assert "after 0.5 s with no command" in client.wait(run).message
    with pytest.raises(ConflictError, match="is finished"):
        client.command(run.id, ManualCommand(capture=True))


def converse(home, typed, *arguments):
    process = start(home, *arguments, stdin=subprocess.PIPE)
    output, errors = process.communicate(typed, timeout=120)
    return json.loads(output), errors


def test_the_manual_prompt_obeys_typed_commands_and_goes_on_after_a_bad_one(sim, home, client, tmp_path):
    typed = "isr up 3\nsignal noise 50 MHz\nisr loud\ncapture faint\nnote snow\n"
    options = "--frequency", "9 GHz", "--isr-db", 0, "--campaign", write_campaign(tmp_path)
    run, errors = converse(home, typed, "manual", *options)
    [point] = client.points(run["id"])
    assert (point.signal, point.isr_db, point.note) == ("noise", 3, "faint; snow")
    assert "error: setting: isr_db" in errors


@pytest.mark.parametrize(
    ("fault", "failed"),
    [
        (None, []),
        ("error", ["error queues"]),
        ("source:lost-lock", ["reference lock"]),
        ("echo:lost-lock", ["reference lock"]),
        ("source:no-trigger", ["pulse trigger"]),
        ("echo:no-trigger", ["clean baseline"]),
    ],
)
def test_a_check_names_what_is_wrong_and_never_switches_the_source_on(sim, client, tmp_path, fault, failed):
    source_on = []
    sim.watch(lambda: source_on.append(sim.source.rf_on))
    if fault == "error":
        sim.source.report(ScpiError(-113))
    elif fault:
        sim.faults.add(fault)
    report = client.bench.check(write_campaign(tmp_path, LFM))
    for instrument in (sim.source, sim.echo):
        instrument.conditions &= {"single-session"}
    assert [check.name for check in report.checks if check.passed is False] == failed
    assert report.passed == (not failed) and not any(source_on)


def test_a_dry_run_foretells_the_run_and_touches_no_instrument(sim, home, client, tmp_path):
    campaign = write_campaign(tmp_path, NOISE | {"isr_db": [0, 20]}, CW, repeats=20, references={"every": 25})
    messages = sim.faults.messages
    estimate = labctl(tmp_path, "run", campaign, "--bench", home / "bench.toml", "--dry-run")
    assert sim.faults.messages == messages
    peaks_dbm = []
    sim.watch(lambda: peaks_dbm.append(sim.world.input_peak_dbm() or -999))
    run = client.wait(client.submit(campaign))
    for instrument in sim.instruments.values():
        instrument.watchers.clear()
    assert (estimate["points"], estimate["references"]) == (run.points_done, len(client.references(run.id)))
    assert estimate["input_peak_dbm"] == pytest.approx(max(peaks_dbm), abs=0.2)
    client.save_scpi_log(run.id, tmp_path / "scpi.log")
    log = (tmp_path / "scpi.log").read_text()
    assert log.count("source   > OUTP1 1") == 60 and "<16384 bytes>" in log
    assert estimate["disk_bytes"] == pytest.approx(67 * 64 * 64 * 4 + len(log), rel=0.3)
    assert f"run {run.id}" in client.dry_run(campaign).duration_basis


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


def test_calibration_prompts_for_recabling_and_holds_the_queue_meanwhile(sim, home, client, tmp_path):
    client.bench.hold("someone else is recabling")
    assert "--yes" in converse(home, "", "bench", "calibrate")[0]["error"]
    assert client.bench.state().hold == "someone else is recabling"
    client.bench.release()
    sim.source.rf_on = True
    process = start(home, "bench", "calibrate", "--start", "8.9 GHz", "--stop", "9.1 GHz", stdin=subprocess.PIPE)
    assert "to the power meter" in process.stderr.readline() and rf_off(sim)
    run = client.submit(write_campaign(tmp_path))
    print(file=process.stdin, flush=True)
    assert any("back to the radar" in line for line in process.stderr)
    assert client.run(run.id).status == "queued"
    assert len(json.loads(process.communicate("\n", timeout=60)[0])["tables"]) == 10
    assert client.wait(run).status == "finished"
    assert {table["method"] for table in client.provenance(run.id).provenance["losses"]} == {"NRP18SN SIM00006"}
    with pytest.raises(InputError, match="outside the bench's interference loss"):
        client.submit(write_campaign(tmp_path, CW | {"frequency": "9.2 GHz"}))
    with pytest.raises(InputError, match="power_meter covers"):
        client.bench.calibrate(CalibrationRequest(start_hz=17e9, stop_hz=19e9))


def test_an_imported_table_is_dated_and_used_with_no_daemon_and_no_instrument(sim, home, tmp_path):
    (tmp_path / "cable.csv").write_text("Frequency (GHz);Loss (dB)\n8;17,5\n10;18,5\n")
    bench, campaign = ("--bench", home / "bench.toml"), write_campaign(tmp_path, CW | {"frequency": 9e9, "isr_db": 30})
    imported = "bench", "calibrate", *bench, "--from", tmp_path / "cable.csv", "--date", "2021-03-04", "--table"
    assert "not about 10" in labctl(tmp_path, *imported, "y1", exits=1)["error"]
    assert "far above the table in force" in labctl(tmp_path, *imported, "interference", exits=1)["error"]
    labctl(tmp_path, *imported, "interference", "--larger")
    assert labctl(tmp_path, "run", campaign, *bench, "--dry-run")["source_peak_dbm"] == -2
    assert "2021-03-04" in labctl(tmp_path, "run", campaign, *bench, "--dry-run", "--scheduled", exits=1)["error"]
    assert tomllib.loads((home / "bench.toml").read_text()) == tomllib.loads(sim.bench_file())
