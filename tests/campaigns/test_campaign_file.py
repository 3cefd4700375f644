import pytest
from hypothesis import given
from hypothesis import strategies as st

from labctl.bench.losses import Losses
from labctl.campaigns.campaign_file import Campaign
from labctl.campaigns.plan import Plan
from labctl.domain.errors import InputError
from tests.rig import CW, LFM, NOISE, ROOT, fields


def parse(*sweeps, **others):
    return Campaign.parse(fields(*sweeps, **others), "c.toml")


@given(st.integers(-300, 300), st.integers(1, 25), st.integers(0, 40), st.sampled_from([1, -1]))
def test_a_range_has_both_ends_and_the_values_that_one_would_type(start, step, count, sign):
    typed = [(start + sign * k * step) / 10 for k in range(count + 1)]
    assert parse(CW | {"isr_db": {"start": typed[0], "stop": typed[-1], "step": step / 10}}).sweeps[0].isr_db == tuple(
        typed
    )


def test_a_stored_campaign_reads_back_the_same():
    campaign = parse(CW, NOISE, LFM | {"signal": " LFM"}, echo_level="-60 dBm")
    assert Campaign.model_validate_json(campaign.model_dump_json()) == campaign


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    clean = ROOT / "examples" / "survey.toml"
    (tmp_path / "c.toml").write_text(clean.read_text(), "utf-8-sig", newline="\r\n")
    assert Campaign.read(tmp_path / "c.toml") == Campaign.read(clean)


@pytest.mark.parametrize(
    ("content", "cause"),
    [("# 23 °C".encode("cp1252"), "not UTF-8"), (b"seed = 1\nname = x", "line 2"), (b"", "sweep")],
)
def test_an_unreadable_file_names_the_cause(tmp_path, content, cause):
    (tmp_path / "c.toml").write_bytes(content)
    with pytest.raises(InputError, match=f"c.toml: .*{cause}"):
        Campaign.read(tmp_path / "c.toml")


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        (CW | {"signal": "pulse"}, "signal: 'pulse' is not a signal"),
        (CW | {"frequncy": 1}, "frequncy: no such field"),
        (CW | {"frequency": "9 GHs"}, "frequency: '9 GHs' has the wrong unit"),
        (CW | {"frequency": 9}, "frequency: 9 Hz is outside"),
        (CW | {"isr_db": []}, "isr_db: the list is empty"),
        (CW | {"isr_db": 90}, "isr_db: the radar's input would peak at 40.0 dBm"),
        (CW | {"isr_db": {"start": 0, "stop": 10}}, "isr_db: a range has start, stop and step"),
        (CW | {"isr_db": {"start": 0, "stop": 10, "step": 0}}, "isr_db: .* never gets"),
        (CW | {"isr_db": {"start": 0, "stop": 10, "step": 3}}, "isr_db: .* does not land"),
        (CW | {"frequency": {"start": "8 GHz", "stop": "9 GHz", "step": 1}}, "frequency: .* limit of 200,000"),
        (CW | {"bandwidth": "1 MHz"}, "bandwidth: cw has none"),
        (CW | {"signal": "noise"}, "bandwidth: noise needs one"),
        (NOISE | {"bandwidth": 100}, "bandwidth: .* a bare number is in Hz"),
        (NOISE | {"period": "1 us"}, "period: noise has none"),
        (LFM | {"period": 20}, "period: bandwidth x period"),
    ],
)
def test_a_bad_sweep_names_its_field_and_cause(bench_file, sweep, message):
    with pytest.raises(InputError, match=rf"sweep\[2\]\W+{message}"):
        Plan(parse(CW, sweep), bench_file, Losses(bench_file)).check()


def test_one_mistake_gives_one_line():
    with pytest.raises(InputError, match=r"^[^\n]*wrong unit[^\n]*$"):
        parse(CW | {"frequency": "9 GHs"})


def test_too_many_points_are_refused_without_listing_them():
    many = {"start": 0, "stop": 100, "step": 0.001}
    with pytest.raises(InputError, match="10,000,200,001 points"):
        parse(CW | {"isr_db": many, "frequency": many})


def test_a_repeated_setting_gets_a_tag_of_its_own(bench_file):
    assert len({point.tag for point in Plan(parse(CW, CW), bench_file, Losses(bench_file)).points()}) == 2


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("figure*.toml")), ids=lambda path: path.stem)
def test_the_papers_campaigns_fit_the_simulated_bench(bench_file, path):
    assert len(list(Plan(campaign := Campaign.read(path), bench_file, Losses(bench_file)).points())) == campaign.points


def test_the_survey_has_1652_different_settings(bench_file):
    plan = Plan(Campaign.read(ROOT / "examples" / "survey.toml"), bench_file, Losses(bench_file))
    assert len({point.stimulus.setting for point in plan.points()}) == 1652


def test_too_many_points_are_refused_before_any_range_is_expanded(monkeypatch):
    monkeypatch.setattr("labctl.domain.values._range", None)
    wide = CW | {"frequency": {"start": "8 GHz", "stop": "9.9 GHz", "step": "10 kHz"}}
    with pytest.raises(InputError, match="1,900,010,000 points are past the limit"):
        parse(*[wide] * 10_000)


def test_a_list_typed_as_text_is_not_taken_for_a_decimal_comma():
    with pytest.raises(InputError, match="isr_db: the comma in '0,10' is ambiguous"):
        parse(CW | {"isr_db": "0,10"})
    assert parse(CW | {"isr_db": ["0,5", "10"]}).sweeps[0].isr_db == (0.5, 10)
