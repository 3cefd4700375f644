import dataclasses
import os
import subprocess
import sys
import threading

import pytest

from labctl.bench.emitters import StoppedError
from labctl.bench.latch import Latch
from labctl.bench.locks import hold_instruments
from labctl.bench.rig import Rig
from labctl.bench.silencing import silence_bench
from labctl.domain.errors import BenchError, BenchSignalError, ConflictError, InputError
from sim_instruments.scpi.errors import ScpiError
from tests.rig import CW, LFM, NOISE, eventually, file_of, ready_bench, rf_off, run_here

ROLES = ("source", "echo", "combiner", "radar", "vna")


def test_nothing_is_retuned_or_switched_while_the_source_is_on(sim, bench_file, monkeypatch):
    bench, plan = ready_bench(bench_file, CW | {"isr_db": [-90, 20]}, NOISE, LFM, CW)
    under_power = set()
    for instrument in (sim.source, sim.combiner):

        def execute(message, plain=instrument.execute):
            if sim.source.rf_on and "?" not in message.text:
                under_power.add(message.text.strip())
            return plain(message)

        monkeypatch.setattr(instrument, "execute", execute)
    assert len({point.stimulus.levels.sections for point in plan.points()}) > 1
    for point in plan.points():
        bench.hold(point.stimulus)
        bench.capture_point(point.stimulus, point.tag)
    assert under_power == {"OUTP1 0"}
    assert bench.rig.close() == {}
    assert not sim.echo.rf_on


def test_settling_comes_before_and_after_rf_on_and_the_dwell_before_the_capture(sim, monkeypatch):
    bench, plan = ready_bench(file_of(sim).model_copy(update={"settling_s": 0.07}), dwell="3 s")
    [point], waits = plan.points(), []
    bench.capture_reference(0)
    monkeypatch.setattr(bench.rig.emitters, "wait", lambda s: waits.append((s, sim.source.rf_on, sim.faults.captures)))
    bench.capture_point(point.stimulus, point.tag)
    assert waits == [(0.07, False, 1), (0.07, True, 1), (3, True, 1)]
    bench.rig.close()


def test_no_relay_moves_after_the_first_point_of_a_usual_sweep(sim, bench_file, store):
    routings = []
    sim.watch(lambda: sim.source.rf_on and routings.append(sim.combiner.routing()))
    sweep = {"frequency": [8.5e9, 9.5e9], "isr_db": [-30, -10, 10]}
    run_here(store, bench_file, CW | sweep, NOISE | sweep, references={"every": 3})
    assert len(set(routings)) == 1 and routings[0].attenuation_db
    assert max(sim.combiner._cycles.values()) == 1


def test_after_a_stop_rf_cannot_come_back_on(sim, bench_file):
    bench, plan = ready_bench(bench_file)
    [point] = plan.points()
    bench.hold(point.stimulus)
    bench.rig.release()
    with pytest.raises(StoppedError):
        bench.capture_point(point.stimulus, point.tag)
    assert rf_off(sim)
    bench.rig.close()


def test_rf_does_not_come_on_past_a_latch(sim, bench_file, tmp_path):
    (latch := Latch(tmp_path / "stopped")).set()
    with pytest.raises(StoppedError):
        (rig := Rig(bench_file, latch=latch)).switch_on("source")
    assert rf_off(sim)
    rig.close()


@pytest.mark.parametrize(
    ("role", "name", "value"),
    [
        ("source", "rf_on", False),
        ("source", "iq_on", False),
        ("source", "offset_db", 9.0),
        ("echo", "rf_on", False),
        ("echo", "level_dbm", -60.0),
        ("combiner", "_commanded", {101}),
        ("radar", "anti_alias", True),
    ],
)
def test_an_image_does_not_count_if_a_setting_changed_during_it(sim, bench_file, monkeypatch, role, name, value):
    bench, plan = ready_bench(bench_file, NOISE)
    [point] = plan.points()
    right = bench.capture_point(point.stimulus, point.tag).image

    def meddle():
        monkeypatch.undo()
        setattr(getattr(sim, role), name, value)

    monkeypatch.setattr(sim.source, "pulse_trigger", meddle)
    assert (bench.capture_point(point.stimulus, point.tag).image == right).all()
    assert sim.faults.captures == 3
    bench.rig.close()


def test_a_missing_trigger_cable_is_an_error_not_a_clean_image(sim, bench_file):
    sim.faults.add("source:no-trigger")
    bench, plan = ready_bench(bench_file, LFM)
    [point] = plan.points()
    with pytest.raises(BenchSignalError, match="never started its waveform"):
        bench.capture_point(point.stimulus, point.tag)
    assert rf_off(sim)
    assert bench.capture_point(dataclasses.replace(point.stimulus, start_s=None), point.tag).image.any()
    bench.rig.close()


def test_a_level_that_the_source_would_cap_silently_is_refused(sim, bench_file, store):
    sim.source.limit_dbm = -10
    with pytest.raises(InputError, match=r"sweep\[1\]\.isr_db: .* its own limit of -10 dBm"):
        run_here(store, bench_file, NOISE | {"isr_db": 25})
    assert sim.faults.captures == 0


def make_real(sim, roles):
    for role in roles:
        getattr(sim, role).identity = getattr(sim, role).identity.replace("SIM0", "DE0")


@pytest.mark.parametrize(("real", "origin"), [((), "simulated"), (ROLES, "measured")])
def test_origin_comes_from_the_serial_numbers(sim, bench_file, real, origin):
    make_real(sim, real)
    rig = Rig(bench_file)
    assert rig.identify() == origin
    rig.close()


def test_a_half_simulated_bench_is_refused(sim, bench_file):
    make_real(sim, ["source"])
    with pytest.raises(BenchError, match=r"half simulated.*source real"):
        (rig := Rig(bench_file)).identify()
    rig.close()


def test_stale_errors_do_not_keep_rf_on(sim, bench_file):
    sim.source.rf_on = True
    sim.source.status.report(ScpiError(-113))
    assert silence_bench(bench_file) == {}
    assert not sim.source.rf_on


def test_someone_elses_instrument_at_the_address_is_left_alone(sim, bench_file):
    sim.source.identity, sim.source.rf_on = "Acme,PSU,1,1", True
    assert "not SMW200A" in silence_bench(bench_file)["source"]
    assert sim.source.rf_on


def test_a_hung_source_does_not_delay_the_echo_and_is_cut_off_from_the_radar(sim, bench_file):
    bench, plan = ready_bench(bench_file)
    bench.hold(next(plan.stimuli()))
    sim.faults.add("source:hang")
    (closing := threading.Thread(target=bench.rig.close)).start()
    eventually(lambda: not sim.echo.rf_on and sim.world.input_peak_dbm() is None)
    assert sim.source.rf_on
    sim.source.set_condition("hang", False)
    closing.join()
    assert not sim.source.rf_on


def test_an_instrument_has_one_owner_by_its_address_and_by_its_serial_number(sim, bench_file, monkeypatch):
    monkeypatch.setattr("labctl.bench.locks._WAIT_S", 0)
    resources = bench_file.resources()
    with hold_instruments(resources), pytest.raises(ConflictError, match="in use"), hold_instruments(resources):
        pass
    make_real(sim, ROLES)
    first, second = Rig(bench_file), Rig(bench_file)
    first.identify()
    with pytest.raises(ConflictError, match=r"SMW200A DE00001.* in use"):
        second.identify()
    first.close()
    assert second.identify() == "measured"
    second.close()


HANGS = """
import os, pathlib, signal, sys, time
from labctl.bench.latch import Latch
from labctl.bench.rack import Rack
from labctl.bench.watchdog import Watchdog
how, latch = sys.argv[2], Latch(pathlib.Path(sys.argv[3]))
watchdog = Watchdog(Rack.model_validate_json(sys.argv[1]), latch, silence_s=600 if how == "deaf" else 0.5)
watchdog.arm(0.2 if how == "stuck" else 600)
if how == "frozen":
    os.kill(os.getpid(), signal.SIGSTOP)
if how == "deaf":
    latch.set()
time.sleep(600)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("how", ["stuck", "frozen", "deaf"])
def test_the_watchdog_ends_a_hung_owner_and_turns_rf_off_with_nowhere_to_print(sim, bench_file, tmp_path, how):
    sim.source.rf_on = sim.echo.rf_on = sim.vna.rf_on = True
    arguments = [sys.executable, "-c", HANGS, bench_file.model_dump_json(), how, tmp_path / "stopped"]
    owner = subprocess.Popen(arguments, stderr=subprocess.PIPE)
    owner.stderr.close()
    assert owner.wait(60) == -9
    eventually(lambda: rf_off(sim))
