import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labctl.bench.bench_file import BenchFile
from labctl.bench.level_plan import EchoSignal, LevelPlan
from labctl.bench.losses import Losses
from labctl.domain.documents import read_toml
from labctl.domain.errors import InputError
from labctl.domain.interference import Interference
from tests.rig import ROOT

FIELDS = read_toml(ROOT / "examples" / "bench.toml")  # only parsed: nothing here opens its addresses
LIMITS = {"radar_input": "0 dBm", "radar_transmit": "inhibited"}


def bench(**changes):
    return BenchFile.parse(FIELDS | changes, "bench.toml")


def plan(interference="8 dB", echo_crest_db=0, sections=None, **changes):
    losses = {"interference": interference, "echo": "6 dB", "sections": sections or {}}
    file = bench(**{"losses": losses, "limits": LIMITS} | changes)
    return LevelPlan(file, Losses(file), EchoSignal(9e9, 300e6, -50, echo_crest_db))


def cw(isr_db, frequency_hz=9e9):
    return Interference("cw", frequency_hz, isr_db)


@pytest.mark.parametrize(
    ("span_db", "isr_db", "source_dbm", "attenuation_db"),
    [((12, 30), 30, -12, 0), ((11, 11), 11, -21, 10), ((-25, 0), -25, -27, 40), ((-25, 30), -25, -57, 10)],
)
def test_the_source_level_and_attenuation_match_worked_examples(span_db, isr_db, source_dbm, attenuation_db):
    (planned := plan(limits=LIMITS | {"radar_input": 10})).suit(*span_db)
    levels = planned.levels(cw(isr_db), 0)
    assert (levels.source_level_dbm, levels.attenuation_db) == (source_dbm, attenuation_db)
    assert planned.echo_source_dbm == -44


def test_a_sections_own_loss_counts_and_a_level_below_the_sources_floor_gets_more_attenuation():
    levels = plan(sections={"y1": "10.4 dB"}).levels(cw(-60), 0)
    assert (levels.source_level_dbm, levels.sections) == (-91.6, {"y1"})


def test_a_wide_signals_loss_is_averaged_in_power_and_its_peak_takes_the_least():
    levels = plan([["10 GHz", 20], ["8 GHz", 0]]).levels(Interference("noise", 9e9, 30, 2e9), 0)
    assert levels.source_level_dbm == pytest.approx(-20 - 10 * math.log10(0.99 / math.log(100)), abs=0.01)
    assert levels.input_peak_dbm == pytest.approx(levels.source_level_dbm, abs=0.2)


@given(st.floats(-150, 80), st.floats(0, 12), st.floats(0, 20), st.floats(0, 100), st.floats(-30, 30))
def test_levels_give_the_isr_and_keep_the_limit_even_with_no_attenuator(isr_db, crest_db, echo_crest_db, below, above):
    (planned := plan(echo_crest_db=echo_crest_db)).suit(isr_db - below, isr_db + above)
    echo_peak = 10 ** ((-50 + echo_crest_db) / 20)
    peak_dbm = 20 * math.log10(10 ** ((-50 + isr_db + crest_db) / 20) + echo_peak)
    if peak_dbm > -0.49:
        with pytest.raises(InputError, match=r"isr_db: .* limits\.radar_input of 0 dBm"):
            planned.levels(cw(isr_db), crest_db)
    elif peak_dbm < -0.51:
        levels = planned.levels(cw(isr_db), crest_db)
        assert levels.source_level_dbm - levels.attenuation_db - 8 == pytest.approx(-50 + isr_db, abs=0.0051)
        assert 10 ** ((levels.source_level_dbm + crest_db - 8) / 20) + echo_peak < 1


def test_the_sources_limit_counts_the_crest_factor():
    with pytest.raises(InputError, match=r"peak at 20\.0 dBm.*source_level"):
        plan("30 dB").levels(Interference("noise", 9e9, 30, 1e6), 10)


def test_losses_are_never_extrapolated():
    with pytest.raises(InputError, match=r"frequency: 10\.1 GHz is outside the bench's interference loss"):
        plan([["8 GHz", 1], ["10 GHz", 2]]).levels(Interference("noise", 10e9, 0, 200e6), 0)
    with pytest.raises(InputError, match=r"9\.5 GHz is outside the bench's y1 loss"):
        plan(sections={"y1": [["8 GHz", 10], ["9 GHz", 10]]}).levels(cw(-60, 9.5e9), 0)


def test_the_whole_of_a_signal_must_lie_in_the_allowed_bands():
    planned = plan(limits=LIMITS | {"bands": [["9 GHz", "9.5 GHz"], ["8.8 GHz", "9 GHz"], ["10 GHz", "11 GHz"]]})
    assert planned.levels(Interference("noise", 9e9, 0, 400e6), 0)
    with pytest.raises(InputError, match=r"frequency: 9\.4 GHz to 10\.2 GHz is not within"):
        planned.levels(Interference("noise", 9.8e9, 0, 800e6), 0)
    with pytest.raises(InputError, match=r"radar: carrier: 8\.85 GHz to 9\.15 GHz is not within"):
        plan(limits=LIMITS | {"bands": ["8.9 GHz", "10 GHz"]})


def with_entry(role, **changes):
    return {"instruments": FIELDS["instruments"] | {role: FIELDS["instruments"][role] | changes}}


@pytest.mark.parametrize(
    ("transmit", "echo_rating", "message"),
    [
        (None, None, "state limits.radar_transmit"),
        ("10 dBm", None, "state the echo's rating"),
        ("27 dBm", "20 dBm", "reach the echo at 21.0 dBm"),
        ("31 dBm", "30 dBm", "reach the combiner at 31.0 dBm"),
        ("36 dBm", "30 dBm", "reach the source at 28.0 dBm"),
        ("26 dBm", "20 dBm", None),
    ],
)
def test_the_radars_pulse_is_checked_against_each_reverse_power_rating(transmit, echo_rating, message):
    changes = {"limits": LIMITS | {"radar_transmit": transmit}} | with_entry("echo", reverse_power=echo_rating)
    if message:
        with pytest.raises(InputError, match=message):
            plan(**changes)
    else:
        assert plan(**changes).echo_source_dbm == -44


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"limits": {}}, "no input limit"), ({"losses": {"echo": 6}}, "no loss for its interference path")],
)
def test_a_bench_with_no_limit_or_no_loss_does_not_sweep(changes, message):
    with pytest.raises(InputError, match=message):
        plan(**changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"losses": {"interference": "-8 dB", "echo": 6}}, "losses.interference: .*change their sign"),
        ({"losses": {"interference": [[9e9, 1], [9e9, 2]], "echo": 6}}, "9 GHz is listed twice"),
        ({"losses": {"sections": {"z1": 3}}}, "the combiner has x1"),
        ({"limits": {"radar_transmit": "off"}}, 'neither "inhibited" nor a level'),
        ({"limits": {"bands": [8, 10]}}, "with units"),
        (with_entry("source", driver="scpi-radar"), "source: driver: .* rs-smw200a"),
        (with_entry("source", resource="the blue one"), "instruments.source: resource"),
        (with_entry("source", resource=FIELDS["instruments"]["echo"]["resource"]), "same resource"),
        (with_entry("source", options={"colour": "blue"}), "no option 'colour'"),
        (with_entry("radar", driver="folder", resource="images", options={"serial": 7}), "whole path"),
        (with_entry("radar", driver="folder"), "needs the option 'serial'"),
    ],
)
def test_a_bad_bench_file_names_the_field(changes, message):
    with pytest.raises(InputError, match=message):
        bench(**changes)
