import sys
import threading
import tomllib

import numpy as np
import pytest

from labctl.bench.bench_file import BenchFile
from labctl.bench.emergency import emergency_stop
from labctl.bench.emitters import StoppedError
from labctl.bench.latch import Latch
from labctl.bench.rack import VNA_ROLES
from labctl.bench.rig import Rig
from labctl.bench.vna import VnaBench, check_vna_sweep
from labctl.domain.errors import BenchError, BenchSignalError, InputError
from labctl.domain.rcs import Processing, SimulatedTarget, VnaSweep
from labctl.rcs.calibration import process
from labctl.rcs.centres import fit_centres
from tests.rig import eventually, file_of, ready_bench, rf_off

BAND = {"start": "10 GHz", "stop": "11.6 GHz"}
SWEEP = VnaSweep(**BAND, points=201)
EMPTY, BALL = SimulatedTarget(name="empty"), SimulatedTarget(name="sphere", diameter="30 cm")


@pytest.fixture
def vna_bench(sim):
    rigs = []

    def make(timeout="10 s", **tables):
        entry = {"driver": "keysight-pna", "resource": sim.servers["vna"].resource, "timeout": timeout}
        rigs.append(Rig(file_of(sim, instruments={"vna": entry}, **tables), VNA_ROLES))
        return VnaBench(rigs[-1])

    yield make
    assert rf_off(sim)
    assert not any(rig.close() for rig in rigs)


def test_background_and_sphere_turn_live_sweeps_into_table_2(vna_bench):
    bench, sweep = vna_bench(), VnaSweep(**BAND, averages=16)
    target, empty, ball = (bench.measure(sweep, tag, what) for tag, what in enumerate((None, EMPTY, BALL)))
    assert not target.calibrated and len(fit_centres(target.frequency_hz, target.value).centres) > 6
    result = process(target, Processing(sphere={"diameter": 0.3}), empty, ball)
    found = sorted(
        (c.range_m, c.alpha, abs(c.amplitude)) for c in fit_centres(result.frequency_hz, result.value).centres
    )
    table = [(-2.5, 0, 5.6), (-1.5, 0.5, 7.5), (0, -1, 4.2), (1.8, 1, 6.3), (1.93, -0.5, 3.8), (2.4, 1, 7)]
    assert np.array(found) == pytest.approx(np.array(table), abs=1e-3, rel=0.005)


def test_noise_comes_from_the_tag_and_falls_with_averages_bandwidth_and_power(vna_bench):
    bench = vna_bench()

    def noise_db(**settings):
        first, second = (bench.measure(VnaSweep(**BAND, **settings), tag).value for tag in (1, 2))
        return 20 * np.log10(np.std(first - second))

    first, _, again = (bench.measure(SWEEP, 7, target).value for target in (None, BALL, None))
    assert np.array_equal(first, again)
    quieter = [noise_db(averages=10), noise_db(if_bandwidth="100 Hz"), noise_db(power="0 dBm")]
    assert quieter == pytest.approx([noise_db() - 10] * 3)


def test_rf_is_on_only_at_the_sweeps_own_settings_and_other_emitters_are_silenced(sim, vna_bench):
    sim.source.rf_on, lit = True, set()
    sim.watch(lambda: sim.vna.rf_on and lit.add((sim.vna.start_hz, sim.vna.power_dbm, sim.source.rf_on)))
    vna_bench().measure(SWEEP, 0)
    assert lit == {(10e9, -10, False)}


@pytest.mark.parametrize(
    ("settings", "limits", "cause"),
    [
        ({"power": "1 dBm"}, {"vna_level": None}, "above the bench's limits.vna_level of 0 dBm"),
        ({}, {"bands": ["8 GHz", "11 GHz"]}, "limits.bands"),
        ({"stop": "40 GHz"}, {}, "covers 10 MHz to 26.5 GHz"),
        ({"power": "15 dBm"}, {"vna_level": "20 dBm"}, "gives -90 to 13"),
    ],
)
def test_a_sweep_beyond_a_limit_is_refused_before_any_rf(sim, vna_bench, settings, limits, cause):
    lit = []
    sim.watch(lambda: lit.append(sim.vna.rf_on))
    with pytest.raises(InputError, match=cause):
        vna_bench(limits=limits).measure(VnaSweep(**BAND | settings), 0)
    assert not any(lit)


def test_a_real_analyser_gets_no_simulators_command_and_refuses_a_target(sim, vna_bench):
    sim.vna.identity, bench = sim.vna.identity.replace("SIM0", "MY0"), vna_bench()
    bench.measure(SWEEP, 5)
    assert sim.vna.tag == 0
    with pytest.raises(InputError, match="only a simulated one"):
        bench.measure(SWEEP, 5, EMPTY)
    with pytest.raises(BenchError, match="half simulated"):
        bench.rig.identify()


@pytest.mark.parametrize("fault", ["late-reply", "dropped-connection", "truncated-block", "scpi-error", "power-cycle"])
def test_a_fault_during_a_sweep_changes_nothing(sim, vna_bench, fault):
    bench = vna_bench("300 ms")
    clean = bench.measure(SWEEP, 3, BALL)
    sim.faults.add(f"vna:{fault}@2")
    assert np.array_equal(bench.measure(SWEEP, 3, BALL).value, clean.value)
    assert sim.faults.struck[fault] == 1


def test_an_unleveled_source_or_a_bandwidth_that_it_lacks_fails(sim, vna_bench):
    with pytest.raises(BenchSignalError, match="reads back 2000"):
        vna_bench().measure(VnaSweep(**BAND, if_bandwidth="1.1 kHz"), 0)
    sim.faults.add("vna:unleveled@1")
    with pytest.raises(BenchSignalError, match="unleveled"):
        vna_bench().measure(SWEEP, 0)


def test_a_sweep_may_outlast_the_timeout_but_not_its_own_estimate_for_ever(sim, vna_bench, monkeypatch):
    sim.faults.add("vna:slow")
    bench, sweep = vna_bench("300 ms", recovery={"retries": 1}), VnaSweep(**BAND, points=201, averages=4)
    bench.measure(sweep, 0)
    assert sim.faults.captures == 1
    monkeypatch.setattr(sim.vna, "_measure", lambda *_: None)
    with pytest.raises(BenchError, match=r"did not end its sweep.*2 attempts"):
        bench.measure(VnaSweep(**BAND, points=11), 0)


def test_a_stop_ends_a_sweep_of_hours(sim, vna_bench):
    sim.faults.add("vna:slow")
    bench = vna_bench()
    (stopper := threading.Thread(target=lambda: eventually(lambda: sim.vna.busy) and bench.rig.release())).start()
    with pytest.raises(StoppedError):
        bench.measure(VnaSweep(**BAND, if_bandwidth="1 Hz", averages=10), 0)
    stopper.join()


def test_a_sar_capture_silences_the_analyser_and_is_repeated_if_it_comes_on(sim, bench_file):
    sim.vna.rf_on, sim.vna.points = True, 77
    bench, _ = ready_bench(bench_file)
    assert not sim.vna.rf_on
    sim.vna.rf_on = True
    bench.capture_reference(0)
    assert (sim.faults.captures, sim.vna.rf_on, sim.vna.points) == (2, False, 77)
    bench.rig.close()


def test_a_range_has_only_an_analyser_and_refuses_sar_work(sim, tmp_path):
    instruments = tomllib.loads(sim.bench_file())["instruments"]
    alone = BenchFile.parse({"instruments": {"vna": instruments["vna"]}}, "bench.toml")
    assert (rig := Rig(alone, VNA_ROLES)).identify() == "simulated"
    assert VnaBench(rig).measure(SWEEP, 0).trace == "S21" and rig.close() == {}
    sim.vna.rf_on = True
    assert [*emergency_stop(Latch(tmp_path / "stopped"), alone).confirmed_off] == ["vna"] and rf_off(sim)
    for sar_work in (Rig, ready_bench):
        with pytest.raises(InputError, match=r"no instruments\.source, which SAR work needs"):
            sar_work(alone)
    with pytest.raises(InputError, match=r"no instruments\.vna"):
        check_vna_sweep(file_of(sim, instruments={"vna": None}), SWEEP)
    with pytest.raises(InputError, match="radar: this field is required"):
        file_of(sim, instruments={"radar": None})


def test_a_live_plate_has_the_rcs_of_physical_optics(vna_bench):
    pytest.importorskip("embreex", reason="the solver extra is not installed")
    bench, plate = vna_bench(), SimulatedTarget(name="plate")
    target, empty, ball = (bench.measure(SWEEP, tag, what) for tag, what in enumerate((plate, EMPTY, BALL)))
    result = process(target, Processing(sphere={"diameter": 0.3}), empty, ball)
    sigma_m2 = 4 * np.pi * (0.3**2 * result.frequency_hz / 299_792_458) ** 2
    assert np.abs(result.value) ** 2 == pytest.approx(sigma_m2, rel=0.05)
    with pytest.raises(BenchSignalError, match="too small for ray methods"):
        bench.measure(VnaSweep(start="100 MHz", stop="1 GHz"), 0, plate)


@pytest.mark.parametrize(("name", "cause"), [("plate", r"sar-labctl\[solver\]"), ("teapot", "choose from empty")])
def test_a_shape_that_is_unknown_or_lacks_the_solver_says_so(vna_bench, monkeypatch, name, cause):
    monkeypatch.setitem(sys.modules, "embreex.rtcore_scene", None)
    with pytest.raises(BenchSignalError, match=cause):
        vna_bench().measure(SWEEP, 0, SimulatedTarget(name=name))
