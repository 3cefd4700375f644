"""The planners' choices, on a made-up radar whose thresholds are known."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labctl.campaigns.campaign_file import Campaign
from labctl.campaigns.planners import adaptive
from labctl.campaigns.planners.probe import Probe
from labctl.campaigns.planners.threshold import Bracket, find_thresholds
from labctl.campaigns.sweeps import tone_of
from labctl.domain.errors import InputError
from tests.rig import CW, NOISE, ROOT, fields

BAND = {"start": "8.3 GHz", "stop": "9.7 GHz", "step": "100 MHz"}
SEARCH = CW | {"frequency": BAND, "isr_db": {"start": 0, "stop": 40}}
SURVEY = CW | {"frequency": BAND, "isr_db": {"start": 0, "stop": 39, "step": 3}}


def searching(*sweeps, **options):
    return Campaign.parse(fields(*sweeps or [SEARCH], planner="threshold", threshold={"qf": 0.5} | options), "c.toml")


def adapting(*sweeps, **options):
    return Campaign.parse(fields(*sweeps or [SURVEY], planner="adaptive", adaptive=options), "c.toml")


def true_db(setting):
    return 6.3 + 45 * ((setting.frequency_hz - 9e9) / 700e6) ** 4


def smooth(setting):
    return 1 / (1 + math.exp((setting.isr_db - true_db(setting)) / 4))


def follow(campaign, radar, known=()):
    """The settings in the order of capture, with their Qf, and what the planner returned."""
    probe = Probe(dict(known), radar)
    if campaign.threshold:
        return probe.known, find_thresholds(campaign, campaign.threshold, probe)
    return probe.known, adaptive.adapt(campaign, campaign.adaptive, probe)


def brackets(campaign, known):
    return {tone: Bracket.of(tone, ladder.levels_db, known, 0.5) for tone, ladder in campaign.ladders().items()}


def test_thresholds_are_found_with_an_eighth_of_the_grid_and_bounds_stay_bounds():
    known, _ = follow(campaign := searching(), smooth)
    assert len(known) <= campaign.most_points / 8
    for tone, bracket in brackets(campaign, known).items():
        expected = ("above", None) if true_db(tone) > 40 else ("found", pytest.approx(true_db(tone), abs=0.02))
        assert (bracket.finding, bracket.threshold_db) == expected


@given(st.lists(st.floats(-5, 45), min_size=15, max_size=15), st.sampled_from([1, 3, 10]))
def test_any_cliff_is_bracketed_with_no_rise_past_the_largest_step(cliffs_db, step_db):
    campaign = searching(max_step=step_db)
    cliff_db = dict(zip(campaign.ladders(), cliffs_db, strict=True))
    known, _ = follow(campaign, lambda setting: 0.9 * (setting.isr_db <= cliff_db[tone_of(setting)]))
    for tone, bracket in brackets(campaign, known).items():
        below_db = math.floor(cliff_db[tone])
        expected = (None, 0) if below_db < 0 else (40, None) if below_db >= 40 else (below_db, below_db + 1)
        assert (bracket.passes_db, bracket.fails_db) == expected
        levels_db = [setting.isr_db for setting in known if tone_of(setting) == tone]
        assert all(db <= max(levels_db[:k]) + step_db for k, db in enumerate(levels_db) if k)


def test_a_level_with_no_score_leaves_only_its_own_frequency_unresolved():
    known, _ = follow(campaign := searching(), lambda s: None if s.frequency_hz == 9.1e9 else smooth(s))
    unresolved = [tone for tone, bracket in brackets(campaign, known).items() if bracket.finding == "unresolved"]
    assert [tone.frequency_hz for tone in unresolved] == [9.1e9]


def test_a_search_continues_the_same_from_any_point():
    whole = list(follow(campaign := searching(), smooth)[0].items())
    for count in range(len(whole)):
        assert list(follow(campaign, smooth, whole[:count])[0].items()) == whole


def test_the_adaptive_planner_stops_at_its_accuracy_and_continues_the_same(monkeypatch):
    monkeypatch.setattr(adaptive, "_MOST_BATCH", 8)  # so that a late resume passes over its first fits
    known, attained = follow(campaign := adapting(budget=200, accuracy=0.002), smooth)
    whole = list(known.items())
    assert attained.accurate and attained.rmse <= 0.002 and 48 < len(whole) < 200
    for count in (5, 35, len(whole) - 3, len(whole)):
        resumed, again = follow(campaign, smooth, whole[:count])
        assert (list(resumed.items()), again) == (whole, attained)


@pytest.mark.parametrize(
    ("sweeps", "budget", "spent"),
    [
        ([SURVEY], None, 53),
        ([SURVEY | {"repeats": 3}], "100", 99),
        ([SURVEY | {"repeats": 2}, NOISE], 61, 61),
        ([CW | {"isr_db": list(range(30))}], 500, 30),
        ([CW], None, 1),
    ],
)
def test_the_budget_counts_repeats_and_is_never_passed(sweeps, budget, spent):
    known, attained = follow(campaign := adapting(*sweeps, budget=budget), smooth)
    assert sum(campaign.ladders()[tone_of(setting)].repeats for setting in known) == spent <= campaign.points
    assert not attained.accurate


def corners(*pairs):
    return [{"frequency": hz, "isr_db": db} for hz, db in pairs]


def test_a_limit_line_slopes_steps_to_the_stricter_side_and_ends():
    options = searching(limit=corners((8.5e9, 20), (9e9, 0), (9e9, 5), (9.5e9, 5))).threshold
    assert [options.limit_db(hz) for hz in (8.4e9, 8.5e9, 8.75e9, 9e9, 9.5e9, 9.6e9)] == [None, 20, 10, 5, 5, None]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"planner": "bisect"}, "planner: .*'grid', 'threshold' or 'adaptive'"),
        ({"planner": "grid"}, 'threshold: the planner is grid; set planner = "threshold"'),
        ({"threshold": None}, r"needs a \[threshold\] table"),
        ({"threshold": {"qf": 50}}, "threshold.qf: .*less than 1"),
        ({"threshold": {"qf": 0.5, "margin": 3}}, "margin: 3 dB has no limit"),
        ({"threshold": {"qf": 0.5, "limit": 38, "margin": 3}}, "41 dB, .* could never show"),
        ({"threshold": {"qf": 0.5, "limit": corners((8e6, 0), (10e6, 0))}}, "no frequency .* check its units"),
        ({"threshold": {"qf": 0.5, "limit": corners((10e9, 0), (8e9, 0))}}, "list the lowest first"),
        ({"limit": [{"min_qf": 0.5}]}, "limit: the threshold planner leaves points out"),
        ({"sweep": [CW | {"isr_db": [0, 10]}, CW | {"isr_db": [30, 40]}]}, "gap from .* 10 dB to 30 dB"),
        ({"planner": "adaptive", "threshold": None, "adaptive": {"budget": True}}, "budget: .* valid integer"),
        ({"planner": "adaptive", "threshold": None, "adaptive": {"budget": 2}, "repeats": 3}, "budget: 2 is less"),
    ],
)
def test_a_planner_that_cannot_do_what_is_asked_says_why(changes, message):
    with pytest.raises(InputError, match=message):
        Campaign.parse(fields(SURVEY, planner="threshold", threshold={"qf": 0.5}) | changes, "c.toml")


@pytest.mark.parametrize("planner", ["threshold", "adaptive"])
def test_the_examples_read_back_the_same_once_stored(planner):
    campaign = Campaign.read(ROOT / "examples" / f"{planner}.toml")
    assert campaign.planner == planner and Campaign.model_validate_json(campaign.model_dump_json()) == campaign
