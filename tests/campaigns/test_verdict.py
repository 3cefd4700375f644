from xml.etree import ElementTree

import pytest

from labctl.campaigns.campaign_file import Campaign
from labctl.campaigns.verdict import judge
from labctl.domain.errors import InputError
from labctl.domain.states import Outcome, Status
from labctl.operations.junit import junit_xml
from labctl.store.points import NewPoint, Score
from labctl.store.runs import NewRun
from tests.rig import CW, fields

SWEEP = CW | {"isr_db": [0, 10, 20]}
WEAK = {"name": "weak <&>", "min_qf": 0.6, "max_isr_db": "10 dB"}
BAND = {"min_frequency": "8.95 GHz", "max_frequency": "9.3 GHz"}
ACROSS = CW | {"frequency": [9e9, 9.1e9, 9.2e9], "isr_db": 10}


def judged(store, scores, limits=(WEAK,), status=Status.FINISHED, clean=(0.89, 0.9, 0.91), sweeps=(SWEEP,), **observed):
    """The clean Qf is 0.9, with a spread of 0.01."""
    campaign = Campaign.parse(fields(*sweeps, limit=limits), "test")
    run_id = store.runs.add(NewRun(campaign.model_dump(), {}, 3, "b"))
    store.references.summarise(run_id, clean)
    for index, ((_, setting, _), qf) in enumerate(zip(campaign.settings(), scores, strict=True)):
        outcome = Outcome.NOT_TESTED if qf is None else Outcome.SCORED
        point = NewPoint(index, campaign.setting_row(setting, 0), outcome, observed=observed if index == 2 else {})
        store.points.commit(run_id, point, None if qf is None else Score("default", {}, qf))
    run = store.runs.detail(run_id).model_copy(update={"status": status, "message": "\x01"})
    return run, judge(store, run)


@pytest.mark.parametrize(
    ("scores", "others", "verdict", "words"),
    [
        ([0.8, 0.63, 0.1], {}, "pass", "0.630"),
        ([0.8, 0.57, 0.1], {}, "fail", "ISR 10 dB"),
        ([None, 0.0, 0.1], {}, "fail", "0.000"),
        ([0.8, 0.61, 0.1], {}, "inconclusive", "within 0.020"),
        ([0.8, 0.59, 0.1], {}, "inconclusive", "within 0.020"),
        ([0.8, None, 0.1], {}, "inconclusive", "no score"),
        ([0.8, 0.7, 0.1], {"autoscaled": True}, "inconclusive", "autoscaled"),
        ([0.8, 0.7, 0.1], {"status": Status.CANCELLED}, "inconclusive", "cancelled"),
        ([0.8, 0.7, 0.7], {"limits": [WEAK | {"max_isr_db": 30}]}, "inconclusive", "ISR 20 dB, but no point"),
        ([0.8, 0.7, 0.1], {"limits": [WEAK | {"max_isr_db": 15}]}, "inconclusive", "ISR 10 dB, but no point"),
        ([0.8, 0.7, 0.65], {"limits": [WEAK | {"max_isr_db": 15}]}, "pass", "0.700"),
        ([0.8, 0.8, 0.8], {"sweeps": [CW, CW | {"frequency": 8e9, "isr_db": [0, 10]}]}, "inconclusive", "9.1 GHz"),
        ([0.8, 0.7, 0.1], {"limits": [WEAK | BAND]}, "inconclusive", "stops short of 8.95 GHz"),
        ([0.8, 0.7, 0.7], {"limits": [WEAK | BAND], "sweeps": [ACROSS]}, "pass", "0.700"),
        ([0.8, 0.7, 0.7], {"limits": [WEAK | {"max_frequency": 1e10}], "sweeps": [ACROSS]}, "inconclusive", "10 GHz"),
        ([0.5, 0.4, 0.1], {"clean": (0.5, 0.51)}, "inconclusive", "clean Qf"),
    ],
)
def test_a_limit_passes_fails_or_is_inconclusive(store, scores, others, verdict, words):
    _, judgement = judged(store, scores, **others)
    assert judgement.verdict == verdict and words in judgement.limits[0].detail


def test_a_failure_outweighs_a_doubt_and_junit_shows_each(store):
    limits = [WEAK, {"min_qf": 0.3}, {"min_qf": 0.7, "max_isr_db": 0}]
    run, judgement = judged(store, [0.8, 0.6, 0.1], limits)
    [suite] = ElementTree.fromstring(junit_xml(run, judgement))
    assert judgement.verdict == "fail"
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["4", "1", "1"]
    assert [(case.get("name"), case[0].tag) for case in suite][1:3] == [("weak <&>", "error"), ("limit 2", "failure")]


def test_a_limit_that_covers_no_point_is_refused():
    with pytest.raises(InputError, match=r"limit\[1\]: no point"):
        Campaign.parse(fields(SWEEP, limit=[{"min_qf": 0.5, "max_frequency": "8 GHz"}]), "test")


@pytest.mark.parametrize(
    "others",
    [
        {"limit": [{"min_qf": 0.5, "min_frequency": 8.5, "max_frequency": "9.5 GHz"}]},
        {"radar": {"working_band": [8500, "9.5 GHz"]}},
        {"planner": "threshold", "threshold": {"qf": 0.5, "limit": [{"frequency": f, "isr_db": 0} for f in (8, 1e10)]}},
    ],
)
def test_the_end_of_a_range_with_no_unit_is_refused(others):
    with pytest.raises(InputError, match="give its unit"):
        Campaign.parse(fields(SWEEP, **others), "test")
