"""What a run makes of a bench and a radar that misbehave."""

import numpy as np
import pytest

from labctl.domain.errors import BenchError
from labctl.domain.requests import PointFilter, TrainingRequest
from labctl.domain.simulation import Simulation
from labctl.home import Home
from labctl.operations.results import sar_points, with_untested
from labctl.operations.trainer import train
from labctl.store.store import Store
from sim_instruments.bench import SimulatedBench
from tests.rig import CW, LFM, NOISE, carry_out, file_of, queue_run, results, rf_off, run_here

SWEEPS = [sweep | {"isr_db": [-5, 3, 8, 25]} for sweep in (CW, NOISE, LFM)]
SOURCES = ["rs-smw200a", "keysight-m9384b"]
FIRST_POINT = 6  # among the simulator's captures, after the references and the control


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    with SimulatedBench() as sim:
        return run_here(Store(Home(tmp_path_factory.mktemp("clean"))), file_of(sim), *SWEEPS, references={"every": 4})


@pytest.fixture(scope="module")
def first_of_sweeps(tmp_path_factory):
    """With an LFM, the search for its timing comes first too, and then another control and reference."""
    with SimulatedBench() as sim:
        run_here(store := Store(Home(tmp_path_factory.mktemp("timed"))), file_of(sim), SWEEPS[-1])
    return FIRST_POINT + store.runs.detail(1).timings[0].tries + 2


def outcomes(store, run_id=1):
    return "".join(point.outcome[0] for point in sar_points(store, run_id))


@pytest.mark.parametrize(
    "options", [{"source": SOURCES[1]}, {"capture": "raw"}, {"capture": "folder", "source": SOURCES[1]}], ids=str
)
def test_both_sources_and_every_capture_route_give_the_same_qf(store, tmp_path, clean, options):
    folder = tmp_path / "images" if options.get("capture") == "folder" else None
    with SimulatedBench(Simulation(**options, folder=folder)) as sim:
        points = run_here(store, file_of(sim), *SWEEPS, keep_raw=options.get("capture") == "raw")
    assert [point.qf for point in points] == pytest.approx([point.qf for point in clean], abs=0.02)
    assert np.ptp([point.qf for point in clean]) > 0.8
    assert ("raw" in store.points.get(1, 0, "default").observed) == (options.get("capture") == "raw")


@pytest.mark.parametrize("seed", [1, 2])
def test_faults_on_one_exchange_in_twenty_change_no_result(store, clean, seed, monkeypatch):
    monkeypatch.setattr("sim_instruments.scpi.server._LATEST_REPLY_S", 0.15)
    with SimulatedBench(Simulation(fault_rate=0.05, seed=seed, faults=["source:single-session"])) as sim:
        bench = file_of(sim)
        quick = {role: entry.model_dump() | {"timeout": 0.1} for role, entry in bench.instruments.by_role.items()}
        points = run_here(store, file_of(sim, instruments=quick), *SWEEPS, references={"every": 4})
    assert results(points) == results(clean)
    assert sum(sim.faults.struck.values()) > 30


@pytest.mark.parametrize("role", ["source", "echo", "combiner", "radar"])
def test_a_power_cycle_is_mended_and_changes_no_result(sim, store, clean, first_of_sweeps, role):
    sim.faults.add(f"{role}:power-cycle@{first_of_sweeps + 6}")
    assert results(run_here(store, file_of(sim), *SWEEPS, references={"every": 4})) == results(clean)
    assert sim.faults.struck == {"power-cycle": 1}


@pytest.mark.parametrize(
    ("source", "fault", "words"),
    [
        *[(source, "source:capped", "capped by its level limit") for source in SOURCES],
        *[(source, "source:unleveled", "unleveled") for source in SOURCES],
        (SOURCES[0], "source:lost-lock", "reference out of range"),
        (SOURCES[1], "source:lost-lock", "not locked"),
        (SOURCES[0], "echo:lost-lock", "not locked"),
    ],
)
def test_a_spoilt_signal_is_a_bench_fault_with_no_score_and_is_taken_again(store, source, fault, words):
    with SimulatedBench(Simulation(source=source, faults=[f"{fault}@{FIRST_POINT + 2}"])) as sim:
        run_id = queue_run(store, file_of(sim), CW | {"isr_db": [0, 1, 2, 3, 4, 5, 6]})
        with pytest.raises(BenchError, match=f"3 points in a row .*{words}"):
            carry_out(store, file_of(sim), run_id)
        rows = list(with_untested(store, run_id, sar_points(store, run_id)))
        assert [row.outcome for row in rows] == ["scored"] * 2 + ["bench_fault"] * 3 + ["not_tested"] * 2
        assert [row.qf for row in rows[2:]] == [None] * 5 and words in rows[2].note
        assert store.runs.detail(run_id).outcomes == {"scored": 2, "no_image": 0, "bench_fault": 3, "not_tested": 2}
        assert rf_off(sim)
        role, kind = fault.split(":")
        sim.instruments[role].set_condition(kind, False)
        assert results(carry_out(store, file_of(sim), run_id)) == results(
            run_here(store, file_of(sim), CW | {"isr_db": [0, 1, 2, 3, 4, 5, 6]})
        )


def test_one_setting_that_the_bench_cannot_make_does_not_end_the_run(sim, store):
    sim.watch(lambda: sim.source.set_condition("unleveled", sim.source.frequency_hz == 9.1e9))
    with pytest.raises(BenchError, match=r"1 of the points .* point 1"):
        run_here(store, file_of(sim), CW | {"frequency": [9e9, 9.1e9, 9.2e9]})
    assert outcomes(store) == "sbs"


def test_a_dead_instrument_ends_the_run_after_its_retries(sim, store, first_of_sweeps):
    sim.faults.add(*[f"radar:dropped-connection@{first_of_sweeps + 1}"] * 100)
    with pytest.raises(BenchError, match=r"the radar .*\(3 attempts\)"):
        run_here(store, file_of(sim, recovery={"retries": 2}), *SWEEPS)
    assert outcomes(store) == "sb"


def test_no_image_is_a_flagged_zero_that_training_uses(sim, store):
    sim.faults.add("radar:blind")
    points = run_here(store, file_of(sim), CW | {"frequency": [8.8e9, 9e9, 9.2e9], "isr_db": list(range(0, 30, 2))})
    assert [(p.outcome, p.qf, p.pcc) for p in points if p.isr_db >= 20] == [("no_image", 0, None)] * 15
    assert store.runs.get(1).points_done == 45
    model = train(store, [store.runs.detail(1)], TrainingRequest(population=3, iterations=1), lambda done: None)
    assert [point.score for point in store.models.points(model)].count(0) == 15
    assert {
        point.qf for point in sar_points(store, 1, PointFilter(profile="paper")) if point.outcome == "no_image"
    } == {0}


def test_a_radar_that_is_dark_with_no_interference_too_is_a_bench_fault(sim, store, first_of_sweeps, monkeypatch):
    monkeypatch.setattr(sim.radar._faults, "gain", lambda signals: None if sim.faults.captures > first_of_sweeps else 1)
    with pytest.raises(BenchError, match="no image with the interference off"):
        run_here(store, file_of(sim), *SWEEPS)
    assert outcomes(store) == "bb"


@pytest.mark.parametrize(
    ("fault", "expected"), [("echo:drift@{}", "ssssbbbb"), ("radar:drift@{}", "ssssbbbb"), ("radar:latch-up", "bbbb")]
)
def test_drift_or_a_radar_that_does_not_recover_stops_the_run_and_voids_what_it_may_have_spoilt(
    sim, store, clean, first_of_sweeps, fault, expected
):
    sim.faults.add(fault.format(first_of_sweeps + 5))
    run_id = queue_run(store, file_of(sim), *SWEEPS, references={"every": 4, "drift_db": 0.3})
    with pytest.raises(BenchError, match="level has moved"):
        carry_out(store, file_of(sim), run_id)
    assert outcomes(store) == expected
    assert store.runs.get(run_id).points_done == expected.count("s")
    assert len(list(store.points.scored(run_id, "default"))) == expected.count("s")
    role, _, kind = fault.partition("@")[0].partition(":")
    sim.instruments[role].set_condition(kind, False)
    assert results(carry_out(store, file_of(sim), run_id)) == results(clean)


def test_references_come_before_during_and_after_and_give_the_clean_qf(sim, store):
    [point, *_] = run_here(store, file_of(sim), *SWEEPS, references={"every": 5}, echo_level="-75 dBm")
    references = store.references.of_run(1)
    assert [(r.stage, r.points_before) for r in references[3:]] == [
        ("before", 0),
        ("recovery", 0),  # after the search for the LFM's timing
        ("during", 5),
        ("during", 10),
        ("after", 12),
    ]
    qf = [reference.qf for reference in references[1:] if reference.stage != "recovery"]
    assert (point.clean_qf, point.clean_qf_spread) == pytest.approx((np.mean(qf), np.std(qf, ddof=1)))
    assert 0.3 < point.clean_qf < 0.9


def test_a_shifting_radar_is_registered_and_the_shift_is_stored(sim, store, clean):
    sim.faults.add("radar:shift@2")
    points = run_here(store, file_of(sim), *SWEEPS)
    for point, steady in zip(points, clean, strict=True):
        moved = tuple(np.random.default_rng([point_tag(store, point.index), 2]).integers(-2, 3, 2))
        assert (point.shift_rows, point.shift_columns) in ([moved] + [(None, None)] * (point.isr_db > 20))
        assert point.qf == pytest.approx(steady.qf, abs=0.02)
    assert not any(point.shift_rows or point.shift_columns or point.autoscaled for point in clean)


def point_tag(store, index):
    with store.engine.connect() as connection:
        return connection.exec_driver_sql(f'SELECT tag FROM points WHERE "index" = {index}').scalar()


def test_autoscaling_is_flagged(sim, store):
    sim.faults.add("radar:autoscale")
    points = run_here(store, file_of(sim), *SWEEPS)
    assert all(point.autoscaled for point in points)
    assert "rescale" in store.runs.get(1).warnings[0]


def test_repeats_are_points_with_noise_of_their_own(sim, store):
    points = run_here(store, file_of(sim), NOISE | {"isr_db": [0, 5]}, NOISE | {"repeats": 1}, repeats=2)
    assert [(point.isr_db, point.repeat) for point in points] == [(0, 0), (0, 1), (5, 0), (5, 1), (0, 2)]
    assert len({point.qf for point in points}) == 5
    assert points[0].qf == pytest.approx(points[1].qf, abs=0.02)


@pytest.mark.parametrize(("old", "new"), [("SIM00004", "SIM00005"), (",1.0", ",1.1")])
def test_a_run_resumes_only_on_the_same_radar_and_firmware(sim, store, old, new):
    run_here(store, file_of(sim))
    sim.radar.identity = sim.radar.identity.replace(old, new)
    with pytest.raises(BenchError, match=f"this run began on {old.strip(',')}"):
        carry_out(store, file_of(sim), 1)


def test_a_radar_that_is_slow_to_recover_has_the_points_after_its_upset_taken_again(sim, store, clean, monkeypatch):
    upset_at = [-9]

    def gain(signals):
        """Deaf to the echo for the two captures after a strong one."""
        deaf = sim.faults.captures <= upset_at[0] + 2
        if signals.interference and signals.interference.power_mw > 100 * signals.echo.power_mw:
            upset_at[0] = sim.faults.captures
        return 0.1 if deaf else 1

    monkeypatch.setattr(sim.radar._faults, "gain", gain)
    points = run_here(store, file_of(sim), CW | {"isr_db": [-5, 25, 3]})
    assert [point.qf for point in points] == pytest.approx([clean[k].qf for k in (0, 3, 1)], abs=1e-3)
    assert [bool(point.note) for point in points] == [False, True, False]


def test_points_that_were_spoilt_just_before_a_break_are_taken_again(sim, store, clean, monkeypatch):
    sim.faults.add("radar:latch-up", f"radar:dropped-connection@{FIRST_POINT + 3}")
    run_id = queue_run(store, file_of(sim), CW | {"isr_db": [-5, 25, 3, 8]})
    with pytest.raises(BenchError):
        carry_out(store, file_of(sim, recovery={"retries": 0}), run_id)
    assert outcomes(store) == "sssb"
    sim.radar.set_condition("latch-up", False)
    points = carry_out(store, file_of(sim), run_id)
    assert [point.qf for point in points] == pytest.approx([clean[k].qf for k in (0, 3, 1, 2)], abs=1e-3)


def test_a_clean_image_far_from_the_last_runs_is_remarked_on(sim, store, monkeypatch):
    run_here(store, file_of(sim))
    monkeypatch.setattr(sim.radar._faults, "gain", lambda signals: 0.1)
    run_here(store, file_of(sim))
    assert store.runs.get(2).warnings == ["the clean image is -20.0 dB from run 1's"]
