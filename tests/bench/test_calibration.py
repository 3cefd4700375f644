import datetime

import numpy as np
import pytest

from labctl.bench import calibration
from labctl.bench.calibration import Calibration, calibration_frequencies
from labctl.bench.rig import Rig
from labctl.campaigns.calibration_expiry import expired_calibration
from labctl.campaigns.set_up import losses_of
from labctl.cli.bench import _describe
from labctl.domain.errors import BenchError, ConflictError, InputError
from labctl.domain.losses import LossTable
from labctl.domain.requests import CalibrationRequest, RunRequest
from labctl.domain.simulation import Simulation
from labctl.domain.states import Origin
from labctl.operations.dry_run import estimate
from labctl.operations.report.page import render_report
from sim_instruments.bench import SimulatedBench
from sim_instruments.rf import world
from tests.rig import CW, carry_out, fields, file_of, queue_run, rf_off, run_here

FREQUENCIES_HZ = [8.9e9, 9e9, 9.1e9]


def calibrate(bench_file, frequencies_hz=FREQUENCIES_HZ):
    rig = Rig(bench_file, calibration.ROLES)
    try:
        return Calibration(rig, frequencies_hz, lambda done, total: None).measure()
    finally:
        assert rig.close() == {}


def hidden_db(name, frequencies_hz):
    paths = {"interference": world.interference_loss_db, "echo": world.echo_loss_db}
    return paths[name](frequencies_hz) if name in paths else world.section_loss_db(name, frequencies_hz)


@pytest.mark.parametrize(("source", "limit_dbm"), [("rs-smw200a", 15), ("keysight-m9384b", -20)])
def test_calibration_recovers_the_hidden_losses_within_the_radars_limit(source, limit_dbm):
    with SimulatedBench(Simulation(source=source)) as sim:
        peaks_dbm = []
        sim.watch(lambda: peaks_dbm.append(sim.world.input_peak_dbm() or -999))
        tables = calibrate(file_of(sim, losses=None, limits={"radar_input": limit_dbm}), [1e9, 8.33e9, 17.5e9])
        assert max(sim.combiner._cycles.values()) <= 2
    assert [table.name for table in tables] == ["interference", *world.SECTIONS_DB, "echo"]
    for table in tables:
        frequencies_hz, losses_db = np.array(table.rows).T
        assert losses_db == pytest.approx(hidden_db(table.name, frequencies_hz), abs=0.1)
    assert max(peaks_dbm) < limit_dbm


def test_a_calibrated_bench_gives_the_requested_levels_through_its_attenuators(sim, store):
    bench = file_of(sim, losses=None)
    store.calibrations.add("here", calibrate(bench), {})
    seen = []
    sim.watch(lambda: sim.source.rf_on and not sim.source.iq_on and seen.append(sim.world.average_powers()[0][1]))
    [point] = run_here(store, bench, CW | {"frequency": "9.03 GHz", "isr_db": -35})
    assert point.attenuation_db == 50
    assert 10 * np.log10(seen[-1]) == pytest.approx(point.input_dbm, abs=0.1) == -85
    assert point.read_back_dbm == point.source_level_dbm != point.input_dbm
    sim.source.identity = sim.source.identity.replace("SIM00001", "SIM00009")
    with pytest.raises(BenchError, match="interference was calibrated with SIM00001"):
        run_here(store, bench)


@pytest.mark.parametrize(
    ("loss_db", "message"), [(None, "within 15 dB of its floor"), (50, "through section y3"), (-6, "has gain")]
)
def test_readings_that_cannot_be_trusted_are_rejected(sim, monkeypatch, loss_db, message):
    if loss_db is None:
        sim.faults.add("power_meter:disconnected")
    else:
        monkeypatch.setattr(world, "interference_loss_db", lambda hz: np.full_like(hz, loss_db))
    with pytest.raises(BenchError, match=message):
        calibrate(file_of(sim))
    assert rf_off(sim)


def test_a_stuck_section_is_named(sim, monkeypatch):
    monkeypatch.setitem(world.SECTIONS_DB, "y2", (0, 0))
    with pytest.raises(BenchError, match=r"section y2 adds .* stuck"):
        calibrate(file_of(sim))


def test_only_allowed_frequencies_are_calibrated(sim):
    bench = file_of(sim, limits={"bands": [["8 GHz", "8.25 GHz"], ["8.55 GHz", "8.6 GHz"]]})
    assert calibration_frequencies(bench, CalibrationRequest()) == [8e9, 8.1e9, 8.2e9, 8.25e9, 8.55e9, 8.6e9]
    with pytest.raises(InputError, match="check its unit"):
        calibration_frequencies(bench, CalibrationRequest(step_hz=100))


def test_an_expired_calibration_blocks_a_scheduled_run_and_marks_any_other(sim, store):
    bench = file_of(sim, losses={"date": datetime.date(2020, 1, 5)})
    with pytest.raises(ConflictError, match=r"scheduled run needs .* 2020-01-05"):
        run_here(store, bench, scheduled=True)
    assert sim.faults.captures == 0
    run_here(store, bench)
    assert "2020-01-05" in store.runs.get(2).warnings[0]


def test_a_run_is_judged_by_the_calibration_that_it_began_or_was_resumed_on(sim, store):
    today = datetime.datetime.now(datetime.UTC).date()
    run_here(store, file_of(sim, losses={"date": today}))
    assert expired_calibration(store.runs.detail(1)) is None
    carry_out(store, stale := file_of(sim, losses={"date": datetime.date(2020, 1, 5)}), 1)
    run_here(store, stale)
    resumed, began = (expired_calibration(store.runs.detail(run_id)) for run_id in (1, 2))
    assert resumed.startswith("when the run was resumed") and began.startswith("when the run began")
    assert "dates from 2020-01-05, and expired on 2020-07-03" in began
    assert "2020-07-03 (expired)" in render_report(store, 2)
    assert "2020-07-03 (expired)" in _describe(list(losses_of(store, stale, "here").tables.values()))


@pytest.mark.parametrize(("age_days", "words"), [(100, None), (170, "expires on"), (190, "expired on")])
def test_a_dry_run_gives_the_date_of_an_expiry_that_is_near_or_past(sim, store, age_days, words):
    day = datetime.datetime.now(datetime.UTC).date() - datetime.timedelta(age_days)
    found = estimate(store, file_of(sim, losses={"date": day}), "here", RunRequest(campaign=fields()))
    expected = f"{words} {day + datetime.timedelta(180)}"
    assert [expected in warning for warning in found.warnings] == ([True] if words else [])


def test_undated_losses_age_from_their_first_run_on_real_instruments(sim, store, monkeypatch):
    bench, brief = file_of(sim), file_of(sim, limits={"calibration_days": 1e-9})
    run_here(store, brief)
    assert losses_of(store, brief, "here").warning() is None
    identify = Rig.identify
    monkeypatch.setattr(Rig, "identify", lambda rig: identify(rig) and Origin.MEASURED)
    run_here(store, bench)
    echo = losses_of(store, bench, "here").tables["echo"]
    assert echo.expires_at - echo.first_used_at == datetime.timedelta(180)
    assert f"expires on {echo.expires_at:%F}" in losses_of(store, bench, "here").warning()
    run_here(store, brief)
    assert expired_calibration(store.runs.detail(2)) is None
    assert "has no date, was first used on" in expired_calibration(store.runs.detail(3))
    assert losses_of(store, bench, "here").tables["echo"] == echo
    assert losses_of(store, file_of(sim, losses={"echo": "7 dB"}), "here").tables["echo"].expires_at is None


def test_undated_losses_are_as_old_as_the_first_stored_run_that_used_them(bench_file, store):
    used = [table.model_dump(mode="json") for table in losses_of(store, bench_file, "here").tables.values()]
    for day in ("2020-01-05", "2021-01-05"):
        provenance = {"at": f"{day}T12:00:00+00:00", "losses": used}
        store.runs.describe(queue_run(store, bench_file), Origin.MEASURED, "context", provenance)
    assert "first used on 2020-01-05, and expired on 2020-07-03" in losses_of(store, bench_file, "here").expiry()


def test_a_calibration_gives_way_when_the_bench_file_states_a_new_loss(sim, store):
    before, after, bare = (file_of(sim, losses={"echo": loss}) for loss in ("6 dB", "26 dB", None))
    for loss_db in (6.1, 6.2):
        table = LossTable(name="echo", rows=[(8e9, loss_db), (1e10, loss_db)], method="x", measured_at=None)
        store.calibrations.add("here", [table], before.losses.tables)
    in_force = [losses_of(store, bench, "here").extremes_db("echo")[0] for bench in (before, after, bare)]
    assert in_force == [6.2, 26, 6.2]


@pytest.mark.parametrize("how", ["unplugged after the bare path", "noisy and never connected"])
def test_the_limit_holds_when_the_meter_is_not_where_it_should_be(sim, monkeypatch, how):
    peaks_dbm, plain = [], sim.power_meter._input_w
    sim.watch(lambda: peaks_dbm.append(sim.world.input_peak_dbm() or -999))
    if how.startswith("noisy"):
        monkeypatch.setattr("sim_instruments.rs_nrp._NOISE_W", 1e-7)
    connected = lambda: how.startswith("unplugged") and not sim.combiner.routing().sections  # noqa: E731
    monkeypatch.setattr(sim.power_meter, "_input_w", lambda: plain() * connected())
    with pytest.raises(BenchError, match="of its floor"):
        calibrate(file_of(sim, limits={"radar_input": -20}))
    assert max(peaks_dbm) < -20


def test_a_long_path_is_measured_at_a_higher_level(sim, monkeypatch):
    monkeypatch.setattr(world, "echo_loss_db", lambda hz: np.full_like(hz, 28))
    echo = calibrate(file_of(sim, limits={"radar_input": -20}))[-1]
    assert [loss_db for _, loss_db in echo.rows] == pytest.approx([28] * 3, abs=0.1)
