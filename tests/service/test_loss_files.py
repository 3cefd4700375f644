import numpy as np
import pytest
import skrf

from labctl.domain.errors import InputError
from labctl.operations.loss_files import read_losses

S2P = "! 23 \N{DEGREE SIGN}C\r\n# GHz S DB R 50\r\n8 -30 0 -7.5 10 -40 0 -30 0\r\n9.5 -30 0 -8.25 10 -40 0 -30 0\r\n"


def read(tmp_path, name, content, trace=None):
    (tmp_path / "upload").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_losses(tmp_path / "upload", name, trace)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "frequency_hz,loss_db\n8e9,7.5\n9.5e9,8.25\n"),
        ("a.csv", "\ufeffCable 3;;\r\n\r\nFrequency [GHz];Insertion loss [dB];Note\r\n9,5;8,25;x\r\n8;7,5;\r\n"),
        ("a.txt", "Freq\tLoss\n8000 MHz\t-7.5 dB\n9.5 GHz\t\N{MINUS SIGN}8.25\n"),
        ("a.csv", "!CSV A.01\nBEGIN CH1\nFreq(Hz),S11(DB),S21(DB),S21(DEG)\n8e9,-3,-7.5,1\n9.5e9,-3,-8.25,1\nEND\n"),
        ("a.csv", "freq[Hz];re:Trc1_S21;im:Trc1_S21;\n8e9;0;0.4216965;\n9.5e9;-0.3868121;0;\n"),
        ("a.txt", "At 23 °C\r\nFrequency (MHz)\tLoss (dB)\r\n8000\t7.5\r\n9500\t8.25\r\n".encode("utf-16")),
        ("a.csv", "! DATA Freq,S21\n! FREQ UNIT GHz\n! DATA UNIT dB\nBEGIN\n8,-7.5\n9.5,-8.25\nEND\n"),
        ("a.csv", "Freq(Hz),S21(DB),S21(DB)\n8e9,-7.5,-7.5\n9.5e9,-8.25,-8.25\n"),
        ("a.s2p", S2P.replace("GHz S DB R 50", "S DB R 50 GHz").replace(".", ",")),
        ("A.S2P", S2P.encode("latin-1")),
        ("a.s2p", S2P.encode("utf-8-sig")),
    ],
)
def test_a_table_as_people_and_analysers_save_it_gives_the_same_losses(tmp_path, name, content):
    assert np.ravel(read(tmp_path, name, content)) == pytest.approx([8e9, 7.5, 9.5e9, 8.25], rel=1e-6)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "frequency,loss\n8,7\n9,8\n", "line 2: frequency: 8 has no unit"),
        ("a.csv", "frequency_hz,loss\n8,7\n9,8\n", "check their unit"),
        ("a.csv", "8e9,7\n9e9,8\n", "no header row"),
        ("a.csv", "frequency_hz,S21\n8e9,0.4\n9e9,0.3\n", "no header row"),
        ("a.csv", "frequency_hz,S21 (dB)\n8e9,7\n9e9,8\n", "no passive path"),
        ("a.csv", "frequency_hz,loss\n8e9,7\n9e9,-8\n", "at 9 GHz is -8.00 dB"),
        ("a.csv", "frequency_hz,loss\n8e9,7\n8e9,8\n", "listed twice"),
        ("a.csv", "frequency_hz,loss\n8e9,7\n9e9,\n", "line 3: loss"),
        ("a.s1p", "# GHz S DB R 50\n8 -30 0\n9 -30 0\n", "has 1 ports"),
        ("a.s2p", S2P.replace("9.5", "nan"), "radio frequencies"),
        ("a.s2p", S2P + "9 -30 0 -8 10 -40 0 -30 0", "step back"),
        ("a.s2p", "hello", "not a Touchstone file"),
    ],
)
def test_a_table_that_is_ambiguous_or_impossible_is_refused(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, content)


def test_another_trace_can_be_chosen(tmp_path):
    assert read(tmp_path, "a.s2p", S2P, "S12")[0][1] == pytest.approx(40)
    with pytest.raises(InputError, match="reflection"):
        read(tmp_path, "a.csv", "Freq(Hz),S11(DB)\n8e9,-25\n9e9,-25\n", "S11")


@pytest.mark.parametrize("name", ["formats/Clarity_example.S2P", "rcs/vna_20.S2P"])
def test_real_touchstone_files_give_what_scikit_rf_reads(reference_data, name):
    network, rows = skrf.Network(reference_data / name), read_losses(reference_data / name, name, None)
    assert np.array(rows) == pytest.approx(np.column_stack([network.f, np.maximum(0, -network.s_db[:, 1, 0])]))
