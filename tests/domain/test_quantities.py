import pytest
from hypothesis import given
from hypothesis import strategies as st

from labctl.domain.interference import Interference, capture_tag
from labctl.domain.quantities import FREQUENCY, LEVEL, TIME, format_hz


@pytest.mark.parametrize(
    ("dimension", "text", "value"),
    [
        (FREQUENCY, "8.3 GHz", 8_300_000_000),
        (FREQUENCY, " 8.3ghz ", 8_300_000_000),
        (FREQUENCY, "8,3\N{NO-BREAK SPACE}GHz", 8_300_000_000),
        (FREQUENCY, "100 mhz", 1e8),
        (FREQUENCY, "9E9", 9e9),
        (FREQUENCY, 1000, 1e3),
        (FREQUENCY, "9,100,000,000.5", 9_100_000_000.5),
        (FREQUENCY, "9.100.000 kHz", 9.1e9),
        (FREQUENCY, "9\N{NO-BREAK SPACE}100,5 MHz", 9.1005e9),
        (FREQUENCY, "9.100 GHz", 9.1e9),
        (TIME, "20 \N{MICRO SIGN}s", 20e-6),
        (TIME, "20 \N{GREEK SMALL LETTER MU}s", 20e-6),
        (LEVEL, "\N{MINUS SIGN}50 dBm", -50),
    ],
)
def test_quantities_are_read_as_people_type_them(dimension, text, value):
    assert dimension.parse(text) == value


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("9 GHs", "wrong unit"),
        ("9 dBm", "wrong unit"),
        ("9,125 MHz", "ambiguous"),
        ("fast", "not a quantity"),
        (True, "not a quantity"),
        (float("nan"), "finite"),
        ("1e999 GHz", "finite"),
    ],
)
def test_a_bad_quantity_names_its_cause(value, cause):
    with pytest.raises(ValueError, match=cause):
        FREQUENCY.parse(value)


@given(st.floats(1, 1e12))
def test_a_formatted_frequency_reads_back(hz):
    assert FREQUENCY.parse(format_hz(hz)) == pytest.approx(hz, rel=1e-6)


@pytest.mark.parametrize(
    ("frequency_hz", "bandwidth_hz", "overlap_hz"),
    [(9e9, 0, 0), (9e9, 300e6, 300e6), (7.9e9, 1e9, 0), (8.1e9, 1e9, 100e6), (9.5e9, 100e6, 50e6), (9e9, 2e9, 1e9)],
)
def test_overlap_is_with_the_working_band(frequency_hz, bandwidth_hz, overlap_hz):
    assert Interference("noise", frequency_hz, 0, bandwidth_hz).overlap_hz((8.5e9, 9.5e9)) == overlap_hz


def test_seed_setting_and_repeat_each_change_the_tag():
    one, other = Interference("cw", 9e9, 0.0), Interference("cw", 9e9, 1.0)
    tags = {
        capture_tag(1, one),
        capture_tag(2, one),
        capture_tag(1, other),
        capture_tag(1, one, 1),
        capture_tag(1, None),
    }
    assert len(tags) == 5
    assert all(0 <= tag < 2**63 for tag in tags)
