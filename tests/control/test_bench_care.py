"""Checks, dry runs and calibration."""

import json
import subprocess
import tomllib

import pytest

from labctl.cli.bench import _CALIBRATING
from labctl.domain.errors import InputError
from labctl.domain.requests import CalibrationRequest
from sim_instruments.bench import SimulatedBench
from sim_instruments.scpi.errors import ScpiError
from tests.rig import CW, LFM, NOISE, converse, eventually, labctl, rf_off, start, write_campaign


@pytest.mark.parametrize(
    ("fault", "failed"),
    [
        (None, []),
        ("error", ["error queues"]),
        ("source:lost-lock", ["reference lock"]),
        ("echo:lost-lock", ["reference lock"]),
        ("source:no-trigger", ["pulse trigger"]),
        ("echo:no-trigger", ["clean baseline"]),
        ("source:loose-cable", ["positive control"]),
        ("radar:frozen", ["positive control"]),
        ("radar:lag", ["positive control"]),
    ],
)
def test_a_check_names_what_is_wrong_and_switches_the_source_on_only_for_the_control(
    sim, client, tmp_path, fault, failed
):
    source_on = []
    sim.watch(lambda: sim.source.rf_on and source_on.append(sim.source.frequency_hz))
    if fault == "error":
        sim.source.report(ScpiError(-113))
    elif fault:
        sim.faults.add(fault)
    report = client.bench.check(write_campaign(tmp_path, LFM))
    for instrument in (sim.source, sim.echo, sim.radar):
        instrument.conditions &= {"single-session"}
    assert [check.name for check in report.checks if check.passed is False] == failed
    assert report.passed == (not failed) and set(source_on) <= {9e9}


def test_a_dry_run_foretells_the_run_and_touches_no_instrument(sim, client, tmp_path):
    campaign = write_campaign(tmp_path, NOISE | {"isr_db": [0, 20]}, CW, repeats=20, references={"every": 25})
    with SimulatedBench() as untouched:  # the daemon's own bench is polled all the time
        (tmp_path / "bench.toml").write_text(untouched.bench_file())
        estimate = labctl(tmp_path, "run", campaign, "--bench", tmp_path / "bench.toml", "--dry-run")
        assert untouched.faults.messages == 0
    peaks_dbm = []
    sim.watch(lambda: peaks_dbm.append(sim.world.input_peak_dbm() or -999))
    run = client.wait(client.submit(campaign))
    for instrument in sim.instruments.values():
        instrument.watchers.clear()
    assert (estimate["points"], estimate["references"]) == (run.points_done, len(client.references(run.id)))
    assert estimate["input_peak_dbm"] == pytest.approx(max(peaks_dbm), abs=0.2)
    client.save_scpi_log(run.id, tmp_path / "scpi.log")
    log = (tmp_path / "scpi.log").read_text()
    assert 0 < (controls := len(client.controls(run.id))) <= estimate["controls"]
    assert log.count("source   > OUTP1 1") == 60 + controls and "<16384 bytes>" in log
    assert estimate["disk_bytes"] == pytest.approx(67 * 64 * 64 * 4 + len(log), rel=0.3)
    assert f"run {run.id}" in client.dry_run(campaign).duration_basis


def test_calibration_prompts_for_recabling_and_holds_the_queue_meanwhile(sim, home, client, tmp_path):
    client.bench.hold("someone else is recabling")
    assert "--yes" in converse(home, "", "bench", "calibrate")[0]["error"]
    assert client.bench.state().hold == "someone else is recabling"
    client.bench.hold(_CALIBRATING)  # as an earlier calibration that was broken off has left it
    sim.source.rf_on = True
    eventually(lambda: client.bench.state().rf == "on")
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
