import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labctl.bench.bench_file import BenchFile
from labctl.bench.level_plan import LevelPlan
from labctl.domain.documents import read_toml
from labctl.domain.errors import InputError
from labctl.domain.interference import Interference
from tests.rig import ROOT

FIELDS = read_toml(ROOT / "examples" / "bench.toml")  # only parsed: nothing here opens its addresses


def bench(**changes):
    return BenchFile.parse(FIELDS | changes, "bench.toml")


def plan(interference="8 dB", echo_crest_db=0):
    return LevelPlan(bench(losses={"interference": interference, "echo": "6 dB"}), 9e9, -50, echo_crest_db)


@pytest.mark.parametrize(
    ("isr_db", "source_dbm", "attenuation_db"), [(30, -12, 0), (12, -30, 0), (11, -21, 10), (-25, -27, 40)]
)
def test_levels_worked_by_hand(isr_db, source_dbm, attenuation_db):
    levels = plan().levels(Interference("cw", 9e9, isr_db), 0)
    assert (levels.source_level_dbm, levels.attenuation_db) == (source_dbm, attenuation_db)
    assert plan().echo_source_dbm == -44


def test_a_wide_signals_loss_is_averaged_in_power():
    levels = plan([["10 GHz", 20], ["8 GHz", 0]]).levels(Interference("noise", 9e9, 30, 2e9), 0)
    assert levels.source_level_dbm == pytest.approx(-20 - 10 * math.log10(0.99 / math.log(100)), abs=0.01)


@given(st.floats(-150, 80), st.floats(0, 12), st.floats(0, 20))
def test_levels_give_the_isr_and_keep_the_limits_or_are_refused(isr_db, crest_db, echo_crest_db):
    peak = 10 ** ((-50 + isr_db + crest_db) / 20) + 10 ** ((-50 + echo_crest_db) / 20)
    if peak > 1:
        with pytest.raises(InputError, match=r"isr_db: .* limits\.radar_input of 0 dBm"):
            plan(echo_crest_db=echo_crest_db).levels(Interference("cw", 9e9, isr_db), crest_db)
    else:
        levels = plan(echo_crest_db=echo_crest_db).levels(Interference("cw", 9e9, isr_db), crest_db)
        assert levels.source_level_dbm - levels.attenuation_db - 8 == pytest.approx(-50 + isr_db, abs=0.0051)
        assert levels.attenuation_db in range(0, 111, 10)


def test_the_sources_limit_counts_the_crest_factor():
    with pytest.raises(InputError, match=r"peak at 20\.0 dBm.*source_level"):
        plan("30 dB").levels(Interference("noise", 9e9, 30, 1e6), 10)


def test_losses_are_never_extrapolated():
    with pytest.raises(InputError, match=r"frequency: 10\.1 GHz is outside"):
        plan([["8 GHz", 1], ["10 GHz", 2]]).levels(Interference("noise", 10e9, 0, 200e6), 0)


def with_source(**changes):
    return {"instruments": FIELDS["instruments"] | {"source": FIELDS["instruments"]["source"] | changes}}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"limits": {}}, "limits.radar_input: this field is required"),
        ({"losses": {"interference": "-8 dB", "echo": 6}}, "losses.interference: .*change their sign"),
        ({"losses": {"interference": [[9e9, 1], [9e9, 2]], "echo": 6}}, "9 GHz is listed twice"),
        (with_source(driver="scpi-radar"), "source.driver: .* rs-smw200a"),
        (with_source(resource="the blue one"), "instruments.source.resource"),
        (with_source(resource=FIELDS["instruments"]["echo"]["resource"]), "same resource"),
        (with_source(options={"colour": "blue"}), "no option 'colour'"),
    ],
)
def test_a_bad_bench_file_names_the_field(changes, message):
    with pytest.raises(InputError, match=message):
        bench(**changes)
