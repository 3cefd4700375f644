"""No pass without evidence: controls, unconfirmed points, lost peaks and the LFM's timing."""

import numpy as np
import pytest

from benchmarks import evidence
from drivers.scpi_radar import ScpiRadar
from labctl.campaigns.verdict import judge
from labctl.domain.errors import BenchError
from labctl.domain.qf_map import MapRequest
from labctl.domain.requests import RunRequest
from labctl.domain.simulation import Simulation
from labctl.domain.states import Status
from labctl.operations.dry_run import estimate
from labctl.operations.qf_map import qf_map
from labctl.operations.results import sar_points
from labctl.scoring.quality import DEFAULT_PROFILE, Scorer
from sim_instruments.bench import SimulatedBench
from tests.rig import CW, LFM, SMALL_RADAR, carry_out, fields, file_of, run_here

IMMUNE = CW | {"frequency": "8.2 GHz", "isr_db": [0, 5, 10]}
HARMFUL = CW | {"isr_db": [-30, 10, 15, 20]}
LIMIT = {"limit": [{"min_qf": 0.9}]}
FIRST_POINT = 6  # among the simulator's captures


def judged(store, run_id=1):
    return judge(store, store.runs.detail(run_id).model_copy(update={"status": Status.FINISHED}))


def trained_on(store):
    qf = store.points.confirmed_columns(1)["qf"]
    return qf[~np.isnan(qf)]


def test_a_sound_radar_that_is_immune_to_every_point_passes_on_its_controls(sim, store):
    points = run_here(store, file_of(sim), IMMUNE, **LIMIT)
    assert judged(store).verdict == "pass" and all(point.confirmed for point in points)
    assert [(c.points_before, c.harmed) for c in store.references.controls(1)] == [(0, True), (3, True)]


def test_a_point_that_shows_harm_spares_the_control(sim, store):
    run_here(store, file_of(sim), HARMFUL)
    assert [control.points_before for control in store.references.controls(1)] == [0]


@pytest.mark.parametrize("fault", ["source:loose-cable", "radar:frozen", "radar:lag"])
@pytest.mark.parametrize("start", [0, FIRST_POINT + 1])
def test_a_bench_that_hides_the_interference_scores_nothing_until_it_is_mended(sim, store, fault, start):
    sim.faults.add(f"{fault}@{start}")
    with pytest.raises(BenchError, match="does not reach the images"):
        run_here(store, file_of(sim), HARMFUL, **LIMIT)
    assert store.runs.get(1).points_done == 0 and judged(store).verdict == "inconclusive"
    role, kind = fault.split(":")
    sim.instruments[role].set_condition(kind, False)
    carry_out(store, file_of(sim), 1)
    assert judged(store).verdict == "fail"


def test_a_folder_that_lags_is_found(store, tmp_path):
    lagging = Simulation(capture="folder", folder=tmp_path / "images", faults=["radar:lag"])
    with SimulatedBench(lagging) as sim, pytest.raises(BenchError, match="option skip"):
        run_here(store, file_of(sim), HARMFUL)


def test_where_the_limits_allow_no_telling_control_harmless_points_neither_pass_nor_train(sim, store):
    points = run_here(store, file_of(sim, limits={"source_level": "-68 dBm"}), IMMUNE | {"isr_db": -30}, **LIMIT)
    assert [point.confirmed for point in points] == [False] and not len(trained_on(store))
    assert judged(store).verdict == "inconclusive" and "limits allow" in store.runs.get(1).warnings[0]


@pytest.mark.parametrize("fault", ["radar:latch-up", "source:loose-cable"])
def test_the_points_of_a_run_that_ends_early_are_unconfirmed_until_a_resume_bears_them_out(sim, store, fault):
    sweeps = CW | {"isr_db": [-30, 5, 25, 8]}, IMMUNE
    sim.faults.add(f"{fault}@{FIRST_POINT + 2}", f"radar:dropped-connection@{FIRST_POINT + 6}")
    with pytest.raises(BenchError):
        run_here(store, file_of(sim, recovery={"retries": 0}), *sweeps)
    assert [point.confirmed for point in sar_points(store, 1)] == [False] * 6 + [None]
    assert store.runs.get(1).points_unconfirmed == 6 == len(qf_map(store, 1, MapRequest()).cells.unconfirmed)
    assert not len(trained_on(store))
    role, kind = fault.split(":")
    sim.instruments[role].set_condition(kind, False)
    resumed, truth = carry_out(store, file_of(sim), 1), run_here(store, file_of(sim), *sweeps)
    assert [point.qf for point in resumed] == [point.qf for point in truth] == list(trained_on(store))


def test_cut_peaks_show_in_their_own_figure_and_not_in_qf():
    reference = np.random.default_rng(0).rayleigh(size=(200, 200)).astype(np.float32)
    reference[10:135:5, 50] = 100
    image = np.where(reference == 100, np.float32(100 / 10**0.6), reference)
    for moved in (image, np.roll(image, (3, -2), (0, 1))):
        compared = Scorer(reference)(moved)
        assert (DEFAULT_PROFILE.qf(compared.metrics), compared.peak_loss_db) == pytest.approx((1, 12), abs=1e-4)


def clipped(image):
    return np.minimum(image, np.percentile(image, 99.5))


@pytest.mark.parametrize(
    ("harm", "field", "words"),
    [
        (clipped, "max_peak_loss_db", "targets lose"),
        (lambda image: np.roll(image, 7, 0), "max_shift_px", "by 7 pixels"),
    ],
)
def test_a_limit_does_not_pass_lost_peaks_or_a_moved_image_unless_it_allows_them(
    sim, store, monkeypatch, harm, field, words
):
    monkeypatch.setattr(sim.radar._faults, "present", lambda image, *_: harm(image) if sim.source.rf_on else image)
    limits = [{"min_qf": 0.9} | allowed for allowed in ({}, {field: 1}, {field: 30})]
    run_here(
        store,
        file_of(sim),
        IMMUNE,
        scene="reflectors",
        radar=SMALL_RADAR | {"image_rows": 160, "image_columns": 160},
        limit=limits,
    )
    results = judged(store).limits
    assert [result.verdict for result in results] == ["inconclusive", "fail", "pass"] and words in results[0].detail


def test_the_lfm_has_the_worst_timing_that_was_tried_and_the_dry_run_counts_the_tries(sim, store):
    radar, sweep = (
        SMALL_RADAR | {"image_rows": 96, "image_columns": 96},
        LFM | {"frequency": 9.3e9, "period": "20 us", "isr_db": 10},
    )
    [point] = run_here(store, file_of(sim), sweep, radar=radar)
    foretold = estimate(store, file_of(sim), "here", RunRequest(campaign=fields(sweep, radar=radar)))
    assert sim.faults.captures == 1 + foretold.references + len(store.references.controls(1)) + foretold.timing_captures
    free = [point.qf for point in run_here(store, file_of(sim), sweep, radar=radar, synchronise=False, repeats=40)]
    [timing] = store.runs.detail(1).timings
    assert point.qf == pytest.approx(timing.lowest_qf, abs=0.01) and point.qf < np.percentile(free, 10) + 0.03
    assert timing.delay_periods and point.start_s is not None


def test_a_waveform_that_lies_outside_the_limit_line_is_not_left_out_of_the_verdict(sim, store):
    line = [{"frequency": hz, "isr_db": -10} for hz in (8e9, 8.3e9)]
    sweeps = (sweep | {"isr_db": [-10, 0]} for sweep in (IMMUNE, LFM))
    run_here(store, file_of(sim), *sweeps, synchronise=False, planner="threshold", threshold={"qf": 0.5, "limit": line})
    assert [result.verdict for result in judged(store).limits] == ["pass", "inconclusive"]


def test_the_map_gives_the_lowest_qf_of_any_repeat(sim, store):
    points = run_here(store, file_of(sim), LFM | {"period": "20 us", "isr_db": 10}, synchronise=False, repeats=5)
    assert qf_map(store, 1, MapRequest()).worst == min(point.qf for point in points)


@pytest.mark.parametrize("method", ["acquire", "fetch"])
def test_a_site_radars_own_exception_is_a_fault_of_the_radar(sim, store, monkeypatch, method):
    def fail(*_):
        raise TimeoutError("the maker's library")

    monkeypatch.setattr(f"drivers.scpi_radar.ScpiRadar.{method}", fail)
    with pytest.raises(BenchError, match="the radar's driver failed: TimeoutError"):
        run_here(store, file_of(sim, recovery={"retries": 1}))


def test_a_site_radars_complex_image_scores_as_its_amplitude(sim, store, monkeypatch):
    [expected], plain = run_here(store, file_of(sim)), ScpiRadar.fetch
    monkeypatch.setattr(ScpiRadar, "fetch", lambda radar: plain(radar) * np.complex64(0.6 - 0.8j))
    assert run_here(store, file_of(sim))[0].qf == pytest.approx(expected.qf, abs=1e-3)


def test_no_random_fault_turns_a_failure_into_a_pass(tmp_path):
    figures = evidence.measure_verdicts(tmp_path, range(1, 9))
    assert figures["verdict_runs_failing_when_sound"] and not figures["verdict_false_passes"]
    assert figures["verdict_runs_passed"] == figures["verdict_runs_due_to_pass"] > 0


def test_a_run_on_an_expired_calibration_does_not_pass(sim, store):
    run_here(store, file_of(sim, losses={"date": "2020-01-05"}), IMMUNE, **LIMIT)
    [result] = judged(store).limits
    assert result.verdict == "inconclusive" and "expired on 2020-07-03" in result.detail
