"""The short form of the benchmark of random sequences, and the judge that it relies on."""

import os

import pytest

from benchmarks import rf_safety
from benchmarks.rf_safety.judge import OffRequest, Report, judge
from sim_instruments.rf_log import Entry

QUIET = Entry(0, rf_on=False, reachable=True, told_off=False)
ON = QUIET._replace(time=10, rf_on=True)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_random_sequences_meet_no_false_off_and_no_slow_request(tmp_path):
    figures = rf_safety.measure(tmp_path, os.environ.get("LABCTL_TEST_POSTGRESQL"), range(6), labs=2)
    assert (figures["safety_sequences"], figures["safety_breaches"]) == (6, 0)
    assert figures["safety_off_commands_timed"] > 6


@pytest.mark.parametrize(
    ("log", "heard_at", "breaches"),
    [
        ([ON], 12.9, 0),
        ([ON], 13.1, 1),
        ([ON, QUIET._replace(time=12, reachable=False)], 13.1, 1),
        ([ON, QUIET._replace(time=11), ON._replace(time=12)], 13.1, 0),
    ],
)
def test_the_judge_finds_an_off_that_has_been_false_for_too_long(log, heard_at, breaches):
    assert len(judge({"source": [QUIET, *log]}, [Report(heard_at, "off")], []).breaches) == breaches


@pytest.mark.parametrize(
    ("log", "ends_a_task", "breaches"),
    [
        ([ON, QUIET._replace(time=20.9, told_off=True)], False, 0),
        ([ON, QUIET._replace(time=21.1, told_off=True)], True, 1),
        ([ON, ON._replace(time=20.5, reachable=False)], False, 0),
        ([], False, 1),
        ([], True, 0),
    ],
)
def test_the_judge_finds_a_request_that_does_not_reach_a_reachable_emitter(log, ends_a_task, breaches):
    assert len(judge({"source": [QUIET, *log]}, [], [OffRequest("stop", 20, ends_a_task)]).breaches) == breaches
