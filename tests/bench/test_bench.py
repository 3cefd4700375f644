import dataclasses
import os
import subprocess
import sys
import threading

import pytest

from labctl.bench.bench import Bench
from labctl.bench.emitters import StoppedError, silence_bench
from labctl.bench.locks import hold_instruments
from labctl.domain.errors import BenchError, ConflictError, InputError
from sim_instruments.scpi.errors import ScpiError
from tests.rig import CW, LFM, NOISE, eventually, ready_bench


def test_nothing_is_retuned_or_switched_while_the_source_is_on(sim, bench_file, monkeypatch):
    bench, plan = ready_bench(bench_file, CW | {"isr_db": [-20, 20]}, NOISE, LFM, CW)
    under_power = set()
    for instrument in (sim.source, sim.combiner):

        def execute(message, plain=instrument.execute):
            if sim.source.rf_on and "?" not in message.text:
                under_power.add(message.text.strip())
            return plain(message)

        monkeypatch.setattr(instrument, "execute", execute)
    for point in plan.points():
        bench.capture_point(point.stimulus, point.tag)
    assert under_power == {"OUTP1 0"}
    assert bench.close() == []
    assert not sim.echo.rf_on


def test_after_a_stop_rf_cannot_come_back_on(sim, bench_file):
    bench, plan = ready_bench(bench_file)
    [point] = plan.points()
    bench.emitters.stop()
    with pytest.raises(StoppedError):
        bench.capture_point(point.stimulus, point.tag)
    assert not (sim.source.rf_on or sim.echo.rf_on)
    bench.close()


@pytest.mark.parametrize("role", ["source", "echo"])
def test_an_image_does_not_count_if_rf_dropped_out_during_it(sim, bench_file, monkeypatch, role):
    bench, plan = ready_bench(bench_file)
    [point] = plan.points()
    monkeypatch.setattr(sim.source, "pulse_trigger", lambda: setattr(getattr(sim, role), "rf_on", False))
    with pytest.raises(BenchError, match=f"the {role} .* lost its RF"):
        bench.capture_point(point.stimulus, point.tag)
    bench.close()


def test_a_missing_trigger_cable_is_an_error_not_a_clean_image(sim, bench_file, monkeypatch):
    monkeypatch.setattr(sim.source, "pulse_trigger", lambda: None)
    bench, plan = ready_bench(bench_file, LFM)
    [point] = plan.points()
    with pytest.raises(BenchError, match="never started its waveform"):
        bench.capture_point(point.stimulus, point.tag)
    assert bench.capture_point(dataclasses.replace(point.stimulus, start_s=None), point.tag).any()
    bench.close()


def test_a_level_that_the_source_would_cap_silently_is_refused(sim, bench_file):
    sim.source.limit_dbm = -10
    bench, plan = ready_bench(bench_file, NOISE | {"isr_db": 25})
    reach = bench.reset()
    with pytest.raises(InputError, match=r"sweep\[1\]\.isr_db: .* its own limit of -10 dBm"):
        plan.check(lambda stimulus: stimulus.check(reach))
    bench.close()


@pytest.mark.parametrize(("real", "origin"), [((), "simulated"), (("source", "echo", "combiner", "radar"), "measured")])
def test_origin_comes_from_the_serial_numbers(sim, bench_file, real, origin):
    for role in real:
        getattr(sim, role).identity = getattr(sim, role).identity.replace("SIM0", "DE0")
    bench = Bench(bench_file)
    assert bench.identify()[0] == origin
    bench.close()


def test_a_half_simulated_bench_is_refused(sim, bench_file):
    sim.source.identity = "Rohde&Schwarz,SMW200A,1412.0000K02/101234,5.0"
    with pytest.raises(BenchError, match=r"half simulated.*source real"):
        (bench := Bench(bench_file)).identify()
    bench.close()


def test_stale_errors_do_not_keep_rf_on(sim, bench_file):
    sim.source.rf_on = True
    sim.source.status.report(ScpiError(-113))
    assert silence_bench(bench_file) == []
    assert not sim.source.rf_on


def test_someone_elses_instrument_at_the_address_is_left_alone(sim, bench_file):
    sim.source.identity, sim.source.rf_on = "Acme,PSU,1,1", True
    assert "not SMW200A" in silence_bench(bench_file)[0]
    assert sim.source.rf_on


def test_a_hung_source_does_not_delay_the_echo(sim, bench_file, monkeypatch):
    bench, _ = ready_bench(bench_file)
    bench.emitters.on("source")
    awake, plain = threading.Event(), sim.source.execute
    monkeypatch.setattr(sim.source, "execute", lambda message: awake.wait() and plain(message))
    (closing := threading.Thread(target=bench.close)).start()
    eventually(lambda: not sim.echo.rf_on)
    assert sim.source.rf_on
    awake.set()
    closing.join()
    assert not sim.source.rf_on


def test_an_instrument_has_one_owner(bench_file):
    with hold_instruments(bench_file), pytest.raises(ConflictError, match="in use"), hold_instruments(bench_file):
        pass


HANGS = """
import sys, time
from labctl.bench.bench_file import BenchFile
from labctl.bench.watchdog import Watchdog
watchdog = Watchdog(BenchFile.model_validate_json(sys.argv[1]))
watchdog.expect_within(0.2)
time.sleep(600)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_the_watchdog_ends_a_hung_owner_and_turns_rf_off_with_nowhere_to_print(sim, bench_file):
    sim.source.rf_on = sim.echo.rf_on = True
    owner = subprocess.Popen([sys.executable, "-c", HANGS, bench_file.model_dump_json()], stderr=subprocess.PIPE)
    owner.stderr.close()
    assert owner.wait(60) == -9
    eventually(lambda: not (sim.source.rf_on or sim.echo.rf_on))
