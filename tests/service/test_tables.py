import pytest

from labctl.domain.errors import InputError
from labctl.domain.requests import Query
from labctl.domain.tables import csv_text
from labctl.operations.signal_table import read_signal_table

EXPECTED = [
    Query(signal="cw", frequency_hz=9.1e9, isr_db=2.5),
    Query(signal="noise", frequency_hz=8.75e9, bandwidth_hz=1e8, isr_db=-10),
]


@pytest.mark.parametrize(
    "text",
    [
        "id,signal,frequency_hz,bandwidth_hz,isr_db\n#1,cw,9.1e9,,2.5\n#2,noise,8.75e9,1e8,-10",
        "signal,frequency_hz,bandwidth_hz,isr_db\ncw,9100000000,,2.5\nnoise,8.75E+09,1e8,-10",
        "signal,frequency_hz,bandwidth_hz,isr_db\n-,-,[-],-\ncw,9.1e9,,2.5\nnoise,8.75e9,1e8,-10",
        "signal,frequency,bandwidth,isr\n-,GHz,MHz,-\ncw,9.1,,2.5\nnoise,8.75,100,-10",
        "Bench 2, Tuesday\r\n\r\nSignal;Frequency (GHz);Bandwidth [MHz];ISR (dB);\r\n"
        "cw;9,1;-;2,5;\r\n;;;\r\nnoise;8,75;100;-10;\r\n",
        "isr\tnote\tsignal\tfrequency\tbandwidth\n2.5 dB\ta, b\tcw\t9.1 GHz\n"
        "\N{MINUS SIGN}10\t\tnoise\t8750 MHz\t100 MHz\n",
        " signal  frequency_ghz  bw_mhz  isr\n cw      9.1    -   2.5 \n# a rerun\n noise  8.75  100  -10\n",
        'sep=,\n"signal", "frequency_mhz", "bandwidth_mhz", "isr_db"\n'
        'cw, 9100, N/A, "2,5"\n# rerun\nnoise, 8750, 100, -10\n',
    ],
)
def test_one_table_gives_one_result_however_it_was_saved(text):
    assert read_signal_table(text, "t.csv").queries == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2", "no header row"),
        ("signal,isr_db\n", "no rows"),
        ("signal frequency_hz bw_hz isr\ncw 9e9  5", "has 3 cells for 4 headings"),
        ("signal,delta_f_hz,isr_db\ncw,-700,0\ncw,0,0", "every value of delta_f_hz is under 10 kHz"),
        ('signal,frequency_hz,isr_db,note\ncw,9e9,0,"open\ncw,9e9,1,x', "every quote is closed"),
        ("signal,frequency,isr_db\ncw,9.1,0", "line 2: frequency: 9.1 has no unit"),
        ("signal,frequency_hz,isr_db\n\ncw,9e9,loud", "line 3: isr_db: 'loud' is not"),
        ("signal,frequency_hz,isr_db\ncw,9e9,", "line 2: isr_db: is empty"),
        ("signal,frequency_hz,isr_db\ncw,9e9,2,5", "line 2: has more cells"),
        ("signal;frequency_mhz;isr_db\ncw;9,125;0", "ambiguous"),
        ("signal,frequency_hz,frequency_ghz,isr_db\ncw,1,1,1", "mean the same"),
    ],
)
def test_a_bad_table_names_the_line_and_cause(text, message):
    with pytest.raises(InputError, match=message):
        read_signal_table(text, "t.csv")


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers():
    assert csv_text([["=1+1", "@A1", "-2+3", "-2.5", -2.5, "-5 dB"]]) == "'=1+1,'@A1,'-2+3,-2.5,-2.5,-5 dB\n"


def test_decimal_commas_elsewhere_in_a_table_settle_what_three_digits_mean():
    text = "signal;frequency (GHz);bandwidth (MHz);isr\nnoise;8,925;{};2,5\n"
    assert read_signal_table(text.format("1200"), "t").queries[0].frequency_hz == 8.925e9
    with pytest.raises(InputError, match=r"line 2: .*the point in 1\.200 is ambiguous"):
        read_signal_table(text.format("1.200"), "t")
