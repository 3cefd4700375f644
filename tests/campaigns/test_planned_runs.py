"""The planners on the simulated bench."""

import itertools
from xml.etree import ElementTree

import pytest

from labctl.campaigns.thresholds import thresholds_of
from labctl.campaigns.verdict import judge
from labctl.domain.errors import BenchError, InputError
from labctl.domain.requests import RunRequest
from labctl.domain.states import Status
from labctl.home import Home
from labctl.operations.dry_run import estimate
from labctl.operations.report.page import render_report
from labctl.operations.results import sar_points
from labctl.store.store import Store
from tests.rig import (
    CW,
    NOISE,
    carry_out,
    fields,
    file_of,
    labctl,
    queue_run,
    results,
    rf_off,
    run_here,
    start,
    write_campaign,
)

SWEEP = CW | {"frequency": [8.2e9, 8.8e9, 9e9, 9.2e9], "isr_db": {"start": -10, "stop": 20, "step": 1}}
THRESHOLD = {"planner": "threshold", "threshold": {"qf": 0.5}}
ADAPTIVE = {"planner": "adaptive", "adaptive": {"budget": 70}}


def limited(limit, margin=0):
    return THRESHOLD | {"threshold": {"qf": 0.5, "limit": limit, "margin": margin}}


def outcome(store, run_id):
    """Its thresholds, and its verdict as a finished run."""
    run = store.runs.detail(run_id).model_copy(update={"status": Status.FINISHED})
    return thresholds_of(store, run).thresholds, judge(store, run)


@pytest.mark.parametrize(("planner", "killed_at"), [(THRESHOLD, 12), (ADAPTIVE, 57)], ids=["threshold", "adaptive"])
def test_a_killed_run_resumes_to_the_points_of_an_undisturbed_one(
    sim, bench_path, tmp_path, store, monkeypatch, planner, killed_at
):
    planner = planner | {"repeats": 2, "references": {"every": 10}}
    expected, count, plain = (
        run_here(store, file_of(sim), SWEEP, **planner),
        itertools.count(),
        sim.source.pulse_trigger,
    )

    def trigger():
        plain()
        if sim.source.rf_on and next(count) == killed_at:
            process.kill()

    monkeypatch.setattr(sim.source, "pulse_trigger", trigger)
    process = start(tmp_path, "run", write_campaign(tmp_path, SWEEP, **planner), "--bench", bench_path)
    process.communicate(timeout=120)
    assert 0 < (killed := Store(Home(tmp_path))).runs.get(1).points_done < len(expected)
    resumed = labctl(tmp_path, "resume", 1, "--bench", bench_path)
    assert (resumed["status"], resumed["points_done"], resumed["points_total"]) == ("finished", *[len(expected)] * 2)
    assert results(sar_points(killed, 1)) == results(expected)


def test_thresholds_agree_with_the_grid_and_reach_the_report(sim, store):
    grid = {(p.frequency_hz, p.isr_db): p.qf for p in run_here(store, file_of(sim), SWEEP)}
    points = run_here(store, file_of(sim), SWEEP, **THRESHOLD)
    (far, *near), judgement = outcome(store, 2)
    assert len(points) <= len(grid) / 6 and judgement is None
    assert (far.finding, far.threshold_db, far.summary) == ("above", None, "not susceptible up to 20 dB")
    for found in near:
        first_failure_db = min(db for (hz, db), qf in grid.items() if hz == found.frequency_hz and qf < 0.5)
        assert first_failure_db - 1 == found.passes_at_db < found.threshold_db < found.fails_at_db == first_failure_db
    assert "not susceptible up to 20 dB" in render_report(store, 2)
    assert thresholds_of(store, store.runs.detail(1)) is None


def test_no_image_fails_the_threshold_and_no_verdict_is_drawn_across_that_cliff(sim, store):
    sim.faults.add("radar:blind")
    sweep, lenient = CW | {"isr_db": [15, 25]}, {"qf": 0.001}
    for limit_db, verdict in ((19, "pass"), (19.1, "inconclusive"), (20, "fail")):
        run_id = queue_run(store, file_of(sim), sweep, **THRESHOLD | {"threshold": lenient | {"limit": limit_db}})
        assert ("no_image", 20) in [(point.outcome, point.isr_db) for point in carry_out(store, file_of(sim), run_id)]
        [found], judgement = outcome(store, run_id)
        assert (found.passes_at_db, found.fails_at_db, judgement.verdict) == (19, 20, verdict)


@pytest.mark.parametrize(("limit_db", "verdict"), [(20, "fail"), (25, "fail"), (10, "inconclusive")])
def test_a_radar_that_is_harmed_at_the_lowest_level_never_passes(sim, store, limit_db, verdict):
    run_here(store, file_of(sim), NOISE | {"isr_db": [20, 30]}, **limited(limit_db))
    [found], judgement = outcome(store, 1)
    assert (found.finding, found.threshold_db, found.margin_db, judgement.verdict) == ("below", None, None, verdict)


def test_the_margin_decides_the_verdict_the_exit_code_and_junit(sim, store, tmp_path):
    run_here(store, file_of(sim), SWEEP, **limited(-10))
    thresholds, judgement = outcome(store, 1)
    assert judgement.verdict == "pass"
    margin_db = min(found.margin_db for found in thresholds[1:]) + 0.2
    campaign, junit = write_campaign(tmp_path, SWEEP, **limited(-10, margin_db)), tmp_path / "junit.xml"
    run = labctl(tmp_path, "run", campaign, "--sim", "--junit", junit, exits=3)
    assert [found["verdict"] for found in run["thresholds"]] == [
        "fail" if (found.margin_db or 99) < margin_db else "pass" for found in thresholds
    ]
    assert [case[0].tag for case in ElementTree.parse(junit).iter("testcase")] == ["system-out", "failure"]
    assert labctl(tmp_path, "thresholds", 1, "-o", tmp_path / "t.csv")["thresholds"] == run["thresholds"]
    assert len((tmp_path / "t.csv").read_text().splitlines()) == 5


def test_a_threshold_inside_the_clean_spread_is_refused_before_any_interference(sim, store):
    with pytest.raises(InputError, match=r"0\.95 cannot be told from no interference"):
        run_here(store, file_of(sim), SWEEP, **THRESHOLD | {"threshold": {"qf": 0.95}}, echo_level="-75 dBm")
    assert store.runs.get(1).points_done == 0 and rf_off(sim)
    assert "not tested" in render_report(store, 1)


def test_a_bench_fault_leaves_a_threshold_unresolved_until_a_resume(sim, store):
    faulty = [9.2e9]
    sim.watch(lambda: sim.source.set_condition("unleveled", sim.source.frequency_hz in faulty))
    with pytest.raises(BenchError, match="1 of the points"):
        run_here(store, file_of(sim), SWEEP, **limited(-10))
    thresholds, judgement = outcome(store, 1)
    assert (thresholds[-1].finding, judgement.verdict) == ("unresolved", "inconclusive")
    faulty.clear()
    carry_out(store, file_of(sim), 1)
    thresholds, judgement = outcome(store, 1)
    assert (thresholds[-1].finding, judgement.verdict) == ("found", "pass")


def test_a_search_that_was_misled_by_an_upset_radar_is_mended(sim, store, monkeypatch):
    run_here(store, file_of(sim), SWEEP, **THRESHOLD)
    first, upset = sim.faults.captures + 5, range(3, 8)  # from the third point to the reference after the sixth
    monkeypatch.setattr(sim.radar._faults, "gain", lambda signals: 0.1 if sim.faults.captures - first in upset else 1)
    run_here(store, file_of(sim), SWEEP, **THRESHOLD, references={"every": 6})
    assert "taken again" in store.runs.get(2).warnings[0]
    steady, mended = ([found.threshold_db for found in outcome(store, run_id)[0]] for run_id in (1, 2))
    assert mended == steady


@pytest.mark.parametrize("planner", [THRESHOLD, ADAPTIVE], ids=["threshold", "adaptive"])
def test_limits_and_the_dry_run_cover_every_point_that_could_be_picked(sim, store, planner):
    with pytest.raises(InputError, match=r"sweep\[1\]\.isr_db: the radar's input would peak"):
        queue_run(store, file_of(sim), SWEEP | {"isr_db": [0, 90]}, **planner)
    grid, planned = (
        estimate(store, file_of(sim), "here", RunRequest(campaign=fields(SWEEP, **p))) for p in ({}, planner)
    )
    assert (grid.points, planned.points) == (124, 70 if planner is ADAPTIVE else 16)
    assert (planned.input_peak_dbm, planned.source_peak_dbm) == (grid.input_peak_dbm, grid.source_peak_dbm)
    assert planned.duration_s < grid.duration_s and len(planned.warnings) == len(grid.warnings) + 1
