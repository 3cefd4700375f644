import io
import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from labctl.domain.errors import InputError
from labctl.domain.rcs import ReadOptions
from labctl.rcs.readers import matlab_hdf5, read_sweeps
from labctl.rcs.readers.manifest import read_manifest
from tests.rcs.hdf5 import mat_7_3

HZ, VALUES = [9e9, 9.5e9, 10e9], [0.1j, -1, 10]  # -20, 0 and 20 dB at 90, 180 and 0 degrees
RI, DB = ["0,0.1", "-1,0", "10,0"], ["-20,90", "0,180", "20,0"]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("uploads") / "upload"

    def read(content, name="a.csv", **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_sweeps(path, name, ReadOptions.parse(options, "options"))

    return read


def rows(header, values=RI, frequencies=("9", "9.5", "10"), separator=",", end="\n"):
    lines = [f"{f},{v}".replace(",", separator) for f, v in zip(frequencies, values, strict=True)]
    return end.join([header, *lines, ""])


def mat(**variables):
    scipy.io.savemat(file := io.BytesIO(), variables)
    return file.getvalue()


CITI = "CITIFILE A.01.00\nNAME DATA\nVAR FREQ MAG 3\nDATA S[2,1] RI\n{}\nBEGIN\n" + "\n".join(RI) + "\nEND\n"
CST = '#Parameters = {{r=1; phi=30}}\n#"Frequency / GHz"\t"S1,1 ({}) [{}]"\n#-----'
FIELDFOX = "! FILETYPE CSV\n! VERSION 1.0,1\n! DATA Freq,{}\n! FREQ UNIT MHz\n! DATA UNIT {}\nBEGIN"
FORMS = {
    "plain": (rows("Frequency (GHz),Real,Imag"), {}),
    "run together": (rows("FreqGHz,reS21,imS21"), {}),
    "dB": (rows("f [GHz],S21 (dB),Phase (°)", DB), {}),
    "wrapped degrees": (rows("GHz,dB,phase", DB), {}),
    "bare angle": (rows("freq_ghz,Magnitude,Angle", ["0.1,90", "1,180", "10,0"]), {}),
    "radians": (rows("freq_ghz,rcs_m2,phase_rad", ["0.01,1.570796327", "1,3.141592654", "100,0"]), {}),
    "unit row": (rows("Frequency,RCS,Phase\nGHz,dBsm,deg", DB), {}),
    "wide brackets": (rows("Freq \uff08GHz\uff09,S21 \uff08dB\uff09,Phase \uff08deg\uff09", DB), {}),
    "grouped by spaces": (rows("freq_mhz\tre\tim", frequencies=["9 000", "9 500", "10 000"], separator="\t"), {}),
    "per square wavelength": (rows("freq_ghz,RCS/lambda^2 (dB),Phase (deg)", DB), {}),
    "units in cells": (rows("Frequency,Re,Im", frequencies=["9 GHz", "9500 MHz", "10GHz"]), {}),
    "surely Hz": (rows("frequency,I,Q", frequencies=HZ), {}),
    "unit as option": (rows("frequency,re,im"), {"frequency_unit": "ghz"}),
    "decimal comma": (rows("Freq (GHz);Re;Im", separator=";", end="\r\n").replace(".", ","), {}),
    "titles": ("\ufeffChamber 2, run 7\n201,3\n\n" + rows("freq_ghz,re,im") + ",,\nEnd of data\n", {}),
    "falling": (rows("freq_ghz,re,im", RI[::-1], ["10", "9.5", "9"]), {}),
    "headerless": (rows("my title", separator="  "), {"columns": "frequency_ghz,real,imag"}),
    "other sign": (rows("freq_ghz,re,im", ["0,-0.01", "-0.1,0", "1,0"]), {"conjugate": True, "gain": "20 dB"}),
    "keysight": (rows("!CSV A.01.01\n\nBEGIN CH1_DATA\nFreq(Hz),S21(DB),S21(DEG)", DB, HZ) + "END\n", {}),
    "rohde": (rows("freq[Hz];re:Trc1_S21;im:Trc1_S21;", RI, HZ, ";", ";\r\n"), {"trace": "s21"}),
    "cst aligned": (rows("Frequency / GHz     S1,1/abs,dB     S1,1/arg,degrees\n------", DB, separator="   "), {}),
    "cst blocks": (
        rows(CST.format(1, "Real"), [0, -1, 10], separator="\t")
        + rows(CST.format(1, "Imaginary"), [0.1, 0, 0], separator="\t"),
        {},
    ),
    "fieldfox": (rows(FIELDFOX.format("S21,S21", "dB,deg"), DB, ["9000", "9500", "10000"], end="\r\n") + "END", {}),
    "fieldfox, linear": (rows(FIELDFOX.format("S21 Real,S21 Imag", "U"), RI, ["9000", "9500", "10000"]), {}),
    "units in a remark": (rows("! Freq Re Im\n! GHz - -", separator=" "), {}),
    "dashes for units": (rows("Frequency,Re,Im\nGHz,-,-"), {}),
    "only dashes": (rows("Freq (GHz),Re,Im\n-,-,-"), {}),
    "a trace twice": (rows("Freq(GHz),S11(DB),S11(DEG),S11(DB),S11(DEG)", [f"{v},{v}" for v in DB]), {}),
    "options in any order.s1p": (rows("# S DB R 50 MHz", DB, ["9000", "9500", "10000"], " "), {}),
    "options left out.s1p": (rows("# RI", separator=" "), {}),
    "decimal commas.s1p": (rows("! 1.5 m\n# GHz S RI R 50,0", separator=" ").replace(".", ","), {}),
    "version 7.3.mat": (mat_7_3(sweep={"freq": HZ, "S21": VALUES}, remark="run 7"), {}),
    "one port.s1p": (rows("! Gamma ray\n# GHz S DB R 50", DB, separator=" "), {}),
    "two ports.S2P": (rows("# GHz S RI R 50", [f"1,1,{v},2,2,3,3" for v in RI], separator=" "), {"trace": "S21"}),
    "version 2.ts": (
        rows(
            "[Version] 2.0\n# GHz S RI R 50\n[Number of Ports] 2\n[Two-Port Data Order] 12_21\n[Network Data]",
            [f"1,1,2,2,{v},3,3" for v in RI],
            separator=" ",
        ),
        {"trace": "S21"},
    ),
    "list.cti": (CITI.format("VAR_LIST_BEGIN\n9e9\n9.5e9\n10e9\nVAR_LIST_END"), {"trace": "S21"}),
    "segment.cti": (CITI.format("SEG_LIST_BEGIN\nSEG 9e9 10e9 3\nSEG_LIST_END"), {}),
    "vectors.mat": (mat(freq=HZ, S21=VALUES, note="x"), {}),
    "struct.mat": (mat(points={"frequency_hz": HZ, "real": np.real(VALUES), "imag": np.imag(VALUES)}), {}),
    "named.mat": (mat(x=[9, 9.5, 10], y=VALUES, z=[1j, 2, 3]), {"variables": "value=y,frequency_ghz=x"}),
    "matrix.mat": (mat(m=np.c_[HZ, np.real(VALUES), np.imag(VALUES)]), {"columns": "frequency,real,imag"}),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_sweep(read, name):
    [sweep] = read(FORMS[name][0], name, **FORMS[name][1])
    assert sweep.frequency_hz.tolist() == HZ and sweep.has_phase
    assert sweep.value == pytest.approx(VALUES, abs=1e-8)
    assert sweep.calibrated == (name in ("radians", "unit row"))


@pytest.mark.parametrize("name", [name for name in FORMS if isinstance(FORMS[name][0], str)])
def test_a_byte_order_mark_decides_the_encoding_of_every_format(read, name):
    text, options = FORMS[name]
    [sweep] = read(("\ufeff" + text.removeprefix("\ufeff")).encode("utf-16-be"), name, encoding="gbk", **options)
    assert sweep.value == pytest.approx(VALUES, abs=1e-8)


@pytest.mark.parametrize("heading", ["Phi (deg),RCS (m²)", "Phi (°),RCS (m2)"])
def test_a_unit_in_another_encoding_is_refused_until_that_is_stated(read, heading):
    content = f"{heading}\n0,4\n0.25,9\n".encode("cp1252")
    with pytest.raises(InputError, match=r"^a.csv: is not UTF-8 text.*--encoding"):
        read(content, frequency="9 GHz")
    [cut] = read(content, frequency="9 GHz", encoding="latin-1")
    assert (cut.phi_deg.tolist(), cut.value.tolist()) == ([0, 0.25], [2, 3])


def test_bytes_that_do_not_decode_are_harmless_where_nothing_rests_on_them(read):
    [sweep] = read(rows("! 23 °C\nf [GHz],S21 (dB),Phase (°)", DB).encode("cp1252"))
    assert sweep.value == pytest.approx(VALUES, abs=1e-8)


def test_a_line_ending_that_straddles_two_chunks_is_one(read):
    title = ("#" * 1022 + "\r\n") * 2047 + "#" * 1023 + "\r\n"
    with pytest.raises(InputError, match="line 2051: real"):
        read("freq_ghz,real,imag\r\n8,1,1\r\n" + title[27:] + "9,x,1\r\n")


LONG = "frequency_hz,real,imag\n" + "".join(f"{9e9 + k},1,{k}\n" for k in range(999))
REFUSALS = [
    ("a.csv", rows("frequency,re,im"), "has no unit.*--frequency-unit"),
    ("a.csv", rows(""), "its 3 columns.*--columns"),
    ("a.csv", rows("freq_ghz,dB,phase", ["0,1", "0,2", "0,3"]), "degrees or radians.*--angle-unit"),
    ("a.csv", rows("freq_ghz,RCS", [1, 2, 3]), "RCS has no unit"),
    ("a.csv", rows("freq_ghz,magnitude", [1, -2, 3]), "line 3: magnitude is negative"),
    ("a.csv", rows("freq_ghz,magnitude,phi", ["1,90", "1,100", "1,110"]), "if that is a phase"),
    ("a.csv", rows("freq_ghz,S11 (dB),S21 (dB)"), "S11, S21.*--trace"),
    ("a.csv", rows("Time(s),S21(DB),S21(DEG)"), "sweep over time"),
    ("a.csv", rows("freq_ghz,re,im", frequencies=[9, 9, 10]), "line 3: gives 9 GHz another value than line 2"),
    ("a.csv", rows("freq_ghz,real", [1, 2, 3]), "needs its other part"),
    ("a.csv", "freq_mhz;re;im\n9,250;1;1\n9,375;1;1\n", "line 2: .* may group thousands"),
    ("a.csv", "freq_ghz,re,im\n9,5,1,1\n", "line 2: has 4 cells"),
    ("a.csv", "freq_ghz,pol,re,im\n9,RL,1,1\n", "line 2: pol is not HH.*'RL'"),
    ("a.csv", rows("Freq [GHz],mag(MonostaticRCSTotal) []", [1, 2, 3]), "has no unit"),
    ("a.csv", "phi,rcs_dbsm\n0,1\n10,2\n", "--frequency"),
    ("a.csv", LONG.replace(",1,700\n", ",x,700\n"), "line 702: real: 'x' is not a number"),
    ("a.csv", LONG.replace(",1,700\n", ",,700\n"), "line 702: real is empty"),
    ("a.csv", LONG.replace(",1,700\n", ",1\n"), "line 702: imag is empty"),
    ("a.csv", LONG.replace(",1,700\n", ",1,700\noverload\n"), "line 703: 'overload' is not a row"),
    ("a.csv", LONG.replace(",1,700\n", ",9.91e37,700\n"), "line 702: .* mark for none"),
    ("a.csv", LONG.encode("utf-16-le"), "not UTF-8 text.*--encoding"),
    ("a.csv", rows("freq_ghz,mag,Phase (µrad)").encode("cp1252"), "not UTF-8 text.*--encoding"),
    ("a.csv", rows("freq_ghz,φ (deg),RCS (dBsm)").encode("gbk"), "not UTF-8 text.*--encoding"),
    ("a.csv", rows("freq_ghz,RCS/λ^2 (dB),Phase (deg)").encode("gbk"), "not UTF-8 text.*--encoding"),
    ("a.csv", "", "no rows"),
    ("a.csv", "freq_ghz,mag,Phase (mrad)\n9,1,100\n10,1,200", "mrad is not a unit"),
    ("a.csv", "freq_ghz,RCS (cm²)\n9,100\n10,200", "cm2 is not a unit"),
    ("a.csv", "freq_ghz,RCS (dB sq ft)\n9,100\n10,200", "ft2 is not a unit"),
    ("a.csv", "freq_ghz,RCS (dB sq. cm)\n9,100\n10,200", "cm2 is not a unit"),
    ("a.s1p", "9 1 0\n", "no option line"),
    ("a.s1p", "# GHz S RI\n9 1 0\n10 1\n11 1 0\n", "line 3: has 2 numbers"),
    ("a.s1p", "# GHz S RI\n9 1,5 0.5\n", "line 2: '1,5' is not a number"),
    ("a.s1p", "# MHz S RI\n9,250 1 0\n9,375 1 0\n", "9,250 may group thousands"),
    ("a.s1p", "# S RI DB\n9 1 0\n", "option line .* is not one such as"),
    ("a.txt", "# S RI R 50 GHz\n9 1 0\n", "Touchstone file, whose name"),
    ("a.csv", rows("Freq(GHz),S11(DB),S11(DB)", DB), "mean the same"),
    ("a.csv", "freq_ghz,th (deg),phi (deg),dBsm\n9,0,45,1\n9,1,45,2\n", r"th \(deg\) may be theta or the azimuth"),
    ("a.mat", mat(f=HZ, phi=[45, 46], th=[0, 1], E=np.ones((3, 2)) * 1j), "th may be theta or the azimuth"),
    ("a.mat", mat_7_3(f=HZ, E=VALUES, pol=("cell", [0, 0, 0])), "pol is a cell array"),
    ("a.mat", mat_7_3(f=HZ, E=VALUES)[:-40], "not a MAT file that can be read"),
    (
        "a.mat",
        mat_7_3(E=VALUES).replace(b"\3" + bytes(7) + b"\1", b"\3\0\0\2" + bytes(4) + b"\1"),
        "limit of 20,000,000",
    ),
    ("a.s2p", "# GHz S RI\n" + "".join(f"{f}{' 1' * 8}\n" for f in (9, 10, 8)), "step back"),
    ("a.s2p", pickle.dumps(print, 0), "no option line"),
    ("a.txt", "# GHz S RI\n9 1 0\n", "name must give its ports"),
    ("a.cti", CITI.format("").replace("FREQ", "TIME"), "sweep over time"),
    ("a.cti", CITI.format("SEG_LIST_BEGIN\nSEG 1 2 999999999999\nSEG_LIST_END"), "limit"),
    ("a.mat", mat(f=HZ, phi=[0, 10, 20], E=np.eye(3) * 1j), "more than one dimension"),
    ("a.mat", b"junk", "not a MAT file"),
    ("a.xlsx", b"junk", "not an XLSX"),
]


@pytest.mark.parametrize(("name", "content", "cause"), REFUSALS, ids=[cause for *_, cause in REFUSALS])
def test_what_is_ambiguous_or_broken_is_refused_with_its_cause(read, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content, name)


def test_a_stated_origin_is_kept_and_other_words_in_its_column_are_ignored(read):
    header = "freq_ghz,re,im,Origin"
    [sweep] = read(rows(header, ["1,0,rig A", "2,0,imported", "3,0,"]))
    assert (sweep.origin, len(sweep.value)) == (None, 3)
    both = rows(header, ["1,0,Simulated"] * 3) + rows("", ["2,0,measured"] * 3)
    assert {sweep.origin: sweep.value[0] for sweep in read(both)} == {"simulated": 1, "measured": 2}


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.sampled_from(",;\t "), st.booleans())
def test_the_export_columns_read_back_exactly_in_any_order(read, seed, separator, comma):
    rng, hz = np.random.default_rng(seed), np.linspace(8e9, 12e9, 22).tolist()
    wanted = {
        (pol, phi): rng.normal(size=44).view(complex).tolist() for pol in ("HH", "VH") for phi in (-0.25, 0.0, 7.5)
    }
    lines = [
        f"{f},90,{phi},{pol},{v.real},{v.imag},{20 * np.log10(abs(v))},{pol == 'HH'}".replace(",", separator)
        for (pol, phi), values in wanted.items()
        for f, v in zip(hz, values, strict=True)
    ]
    header = "frequency_hz,theta_deg,phi_deg,polarization,real,imag,rcs_dbsm,calibrated".replace(",", separator)
    text = "\n".join([header, *rng.permutation(lines)])
    sweeps = read(text.replace(".", ",") if comma and separator != "," else text)
    assert {(s.polarization, s.phi_deg[-1]): s.value.tolist() for s in sweeps} == wanted
    assert all(s.frequency_hz.tolist() == hz and s.calibrated == (s.polarization == "HH") for s in sweeps)


def test_an_export_with_no_aspect_or_phase_and_with_repeats_reads_back(read):
    header = "frequency_hz,theta_deg,phi_deg,polarization,real,imag,rcs_dbsm,calibrated\n"
    sweeps = read(header + "".join(f"{9e9 + k % 99},,,,,,{k // 99 * 20},False\n" for k in range(198)))
    assert [(set(s.value), s.has_phase, s.calibrated) for s in sweeps] == [({1}, False, False), ({10}, False, False)]
    assert np.isnan(sweeps[0].phi_deg).all()


@settings(max_examples=300)
@given(st.sampled_from([name for name in FORMS if ".mat" not in name]), st.data())
def test_a_damaged_file_is_read_or_refused_and_never_crashes(read, name, data):
    text, options = FORMS[name]
    at, cut = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 12))
    try:
        sweeps = read(text[:at] + data.draw(st.text('09.,;e-"#\n\t x', max_size=3)) + text[at + cut :], name, **options)
    except InputError:
        return
    assert all(np.isfinite(sweep.value).all() and len(sweep.value) for sweep in sweeps)


def test_polarisations_side_by_side_are_kept_or_picked(read):
    text = rows("freq_ghz,VV re,VV im,HH (dBsm),HH (deg)", [f"1,2,{v}" for v in DB])
    assert [sweep.polarization for sweep in read(text)] == ["VV", "HH"]
    [sweep] = read(text, polarization="hh", theta="80 deg", phi=5)
    assert sweep.value == pytest.approx(VALUES) and (sweep.theta_deg[2], sweep.phi_deg[2]) == (80, 5)


def test_levels_at_one_frequency_are_cuts(read):
    text = "Theta [deg.]  Phi   [deg.]  Abs(RCS )[dB(m^2)]\n---\n" + "".join(
        f" {t} {p} {t}\n" for p in (0, 90) for t in (0, 20, 40)
    )
    cuts = read(text, frequency="10 GHz")
    assert [(cut.along, cut.phi_deg[0], cut.has_phase, cut.calibrated) for cut in cuts] == [
        ("theta", phi, False, True) for phi in (0, 90)
    ]
    assert cuts[1].value == pytest.approx([1, 10, 100])
    with pytest.raises(InputError, match="several values of phi"):
        read(text, frequency="10 GHz", phi=0)


def test_cst_parameters_give_the_aspect(read):
    text = "".join(rows(CST.format(k, "Magnitude").replace("30", str(k)), [k] * 3, separator="\t") for k in (1, 2))
    assert [(sweep.phi_deg[0], sweep.value[0]) for sweep in read(text)] == [(1, 1), (2, 2)]


def test_hfss_headings_give_the_aspect_or_the_frequency_of_their_columns(read):
    parts = "{0}(ComplexMonostaticRCSTheta) [meter] - IWavePhi='{1}deg' IWaveTheta='90deg'"
    header = ",".join(parts.format(part, phi) for part in ("re", "im") for phi in (-10, 10))
    sweeps = read(rows(f"Freq [GHz],{header}", ["1,2,3,4"] * 3))
    assert [(s.theta_deg[0], s.phi_deg[0], s.value[0], s.calibrated) for s in sweeps] == [
        (90, -10, 1 + 3j, True),
        (90, 10, 2 + 4j, True),
    ]
    header = ",".join(f"dB(MonostaticRCSTotal) [] - Freq='{f}'" for f in ("9GHz", "9500MHz"))
    cuts = read(rows(f"IWavePhi [deg],{header}", ["0,20"] * 3, [0, 10, 20]))
    assert [(cut.along, cut.frequency_hz[0], cut.value[0]) for cut in cuts] == [("phi", 9e9, 1), ("phi", 9.5e9, 10)]


def test_each_sheet_of_a_workbook_is_read(read):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        book.add_worksheet("Notes").write(0, 0, "Chamber 2")
        for title in ("HH", "VV"):
            sheet = book.add_worksheet(title)
            for k, row in enumerate([["Freq (Hz)", "Re", "Im"], *np.c_[HZ, np.real(VALUES), np.imag(VALUES)]]):
                sheet.write_row(k + 2, 1, row)
    assert [(s.polarization, s.value.tolist()) for s in read(file.getvalue(), "a.xlsx")] == [
        ("HH", VALUES),
        ("VV", VALUES),
    ]
    assert len(read(file.getvalue(), "a.xlsx", sheet="VV")) == 1


def test_a_mat_array_is_matched_to_its_axes_by_length_or_by_the_order_given(read):
    field = np.arange(6).reshape(2, 3) * 1j
    assert read(mat(f=HZ, az=[0, 10], E=field, image=np.eye(8) * 1j), "a.mat")[1].value.tolist() == [3j, 4j, 5j]
    square = mat(f=HZ[:2], az=[0, 10], E=field[:, :2])
    assert read(square, "a.mat", variables="frequency=f,phi=az")[1].value.tolist() == [1j, 4j]


@pytest.mark.parametrize("write", [mat, mat_7_3])
def test_both_aspects_of_a_track_are_read_and_gotchas_th_is_its_azimuth(read, write):
    echoes = np.outer(VALUES, [1, 2])
    gotcha = write(data={"fp": echoes, "freq": HZ, "th": [0.1, 0.2], "phi": [45.5, 45.75], "pol": "HV"})
    plain = write(E=echoes, freq=HZ, azimuth_deg=[0.1, 0.2], elevation_deg=[45.5, 45.75], pol="HV")
    for content in (gotcha, plain):
        sweeps = read(content, "a.mat")
        assert [(s.theta_deg[0], s.phi_deg[0], s.polarization) for s in sweeps] == [
            (44.5, 0.1, "HV"),
            (44.25, 0.2, "HV"),
        ]
        assert np.array([sweep.value for sweep in sweeps]) == pytest.approx(echoes.T)


def test_an_hdf5_file_that_matlab_wrote_gives_its_values():
    path = Path(scipy.io.__file__).parent / "matlab" / "tests" / "data" / "testhdf5_7.4_GLNX86.mat"
    if not path.exists():
        pytest.skip("this build of SciPy has no test data")
    assert matlab_hdf5.load(path, path.name)["testdouble"] == pytest.approx(np.arange(9) * np.pi / 4)


def test_a_cst_far_field_gives_its_total_rcs_unless_a_component_is_chosen(read):
    text = (
        "Theta [deg.]  Phi   [deg.]  Abs(RCS )[dB(m^2)]   Abs(Theta)[dB(m^2)]  Phase(Theta)[deg.]  "
        "Abs(Phi  )[dB(m^2)]  Phase(Phi  )[deg.]  Ax.Ratio[dB    ]\n--------\n"
        "  90.000  0.000  -2.000e+01  -4.000e+01  90.000  -2.004e+01  0.000  4.000e+01\n"
        "  90.000  5.000   2.000e+01   0.000e+00  180.000  1.996e+01  0.000  4.000e+01\n"
    )
    [total], [theta] = read(text, frequency="10 GHz"), read(text, frequency="10 GHz", trace="theta")
    assert total.calibrated and total.phi_deg.tolist() == [0, 5]
    assert (total.value, theta.value) == (pytest.approx([0.1, 10]), pytest.approx([0.01j, -1]))
    assert len(read(text, frequency="10 GHz", trace="all")) == 3


def test_feko_keeps_the_monostatic_direction_and_scales_to_sigma(read):
    names = ("Theta", "Phi", "Re(Etheta)", "Im(Etheta)", "Re(Ephi)", "Im(Ephi)", "RCS(Theta)", "RCS(Phi)", "RCS(Total)")
    header = "#Incident Wave Direction: (90, 30)\n# " + " ".join(f'"{name}"' for name in names)
    text = "".join(f"#Frequency: {hz}\n{header}\n90 0 9 9 9 9 9 9 9\n90 30 0 6 8 0 9 16 25\n" for hz in HZ)
    assert [(s.trace, s.phi_deg[0], s.calibrated) for s in read(text, "a.ffe")] == [
        ("Etheta", 30, True),
        ("Ephi", 30, True),
    ]
    [sweep] = read(text, "a.ffe", polarization="VV")
    assert sweep.value == pytest.approx([3j] * 3)
    with pytest.raises(InputError, match="bistatic"):
        read(text.replace("(90, 30)", "(90, 45)"), "a.ffe")


def test_a_manifest_gives_each_file_its_options():
    first, second = read_manifest(
        b"File;Azimuth (deg);Pol;Background\nrun\\a.s2p;1,5;hh;empty.s2p\nb.s2p;2;;\n", "m.csv"
    )
    assert (first.file, first.background, second.background) == ("run/a.s2p", "empty.s2p", None)
    assert first.over(ReadOptions(trace="S21")) == ReadOptions(trace="S21", phi=1.5, polarization="HH")
    for path in (b"../a", b"/a", b"C:a"):
        with pytest.raises(InputError, match=r"line 2: file: .* within the manifest's folder"):
            read_manifest(b"file,phi\n" + path + b",0\n", "m.csv")
    with pytest.raises(InputError, match="line 3: file: Total is not a file"):
        read_manifest(b"file,phi\na.s2p,1\nTotal,1\n", "m.csv")


@pytest.mark.parametrize("column", ["backgound,", "empty,b.S2P", "Turntable (deg),5", "Rotation °,5", "turn_deg,5"])
def test_a_manifests_column_that_was_meant_to_be_read_is_not_passed_over(column):
    heading, cell = column.split(",")
    assert read_manifest("file,pol,Date,Temp (°C),Note\na.s2p,HH,1.2.27,20.5,ok.".encode(), "m.csv")[0].file == "a.s2p"
    with pytest.raises(InputError, match="rename or remove it"):
        read_manifest(f"file,pol,{heading}\na.s2p,HH,{cell}\n".encode(), "m.csv")


@pytest.mark.parametrize(
    ("headings", "calibrated"),
    [
        (
            ["RCS (dB)", "RCS (dB sq m)", "RCS (dB square metres)", "RCS (dBm²)", "RCS (dBm^2)", "Draw RCS (dB)"],
            True,
        ),
        (["RCS (dB uncalibrated)", "Normalized RCS (dB)", "Relative RCS (dB)", "RCS (dBm)", "raw_rcs_db"], False),
    ],
)
def test_an_rcs_is_calibrated_unless_its_heading_says_otherwise(read, headings, calibrated):
    for heading in headings:
        [sweep] = read(rows(f"freq_ghz,{heading}", [-20, 0, 20]))
        assert (heading, sweep.calibrated, abs(sweep.value[2])) == (heading, calibrated, pytest.approx(10))


def test_a_polarization_labels_a_file_that_states_none_and_never_relabels_one(read):
    assert read(rows("freq_ghz,re,im"), polarization="VV")[0].polarization == "VV"
    with pytest.raises(InputError, match="has no VV"):
        read(rows("freq_ghz,hh_re,hh_im"), polarization="VV")


BACKHOE = "frequency_ghz,theta,phi," + ",".join(f"{p}_real,{p}_imag" for p in ("vv", "vh", "hv", "hh"))
AUSTIN = {"columns": "frequency,theta,phi,dbsm"}


def public(folder, name, **options):
    return read_sweeps(folder / name, name, ReadOptions(**options))


@pytest.mark.parametrize(
    ("name", "options", "sweeps", "points", "refusal"),
    [
        ("formats/pna_db_deg.csv", {"trace": "all"}, 4, 201, None),
        ("formats/pna_csv_reim.csv", {"trace": "all"}, 2, 2, None),
        ("formats/rs_semicolon.csv", {}, 1, 500, None),
        ("formats/rs_log_sweep.csv", {}, 1, 4001, "uneven"),
        ("formats/cst_magnitude_only.txt", {"columns": "frequency_ghz,magnitude"}, 1, 111, "needs phase"),
        ("formats/test_1p_citi_2_ri.cti", {}, 1, 5, None),
        ("rcs/spheres_hh.csv", {}, 11, 181, None),
        ("rcs/backhoe.txt", {"columns": BACKHOE}, 400, 100, None),
        ("rcs/boat.ffe", {"polarization": "VV"}, 3, 150, None),
        ("rcs/Es60.mat", {"frequency_unit": "GHz", "angle_unit": "rad"}, 64, 32, None),
        ("austin/plate_HH.txt", AUSTIN, 1, 181, "needs phase"),
        ("austin/plate_VV.txt", AUSTIN, 1, 181, "needs phase"),
        ("austin/almond_HH.txt", AUSTIN, 1, 721, "needs phase"),
        ("austin/almond_VV.txt", AUSTIN, 1, 721, "needs phase"),
    ],
)
def test_public_files_give_their_stated_results(reference_data, name, options, sweeps, points, refusal):
    found = public(reference_data, name, **options)
    assert [len(sweep.value) for sweep in found] == [points] * sweeps
    if refusal:
        with pytest.raises(InputError, match=refusal):
            found[0].even_frequencies_hz()
    else:
        assert found[0].unambiguous_range_m > 0


def test_public_files_give_the_values_that_other_readers_do(reference_data):
    import skrf

    for path in (reference_data / "formats").iterdir():
        if path.suffix.lower() in (".s1p", ".s2p", ".ts"):
            hz, s = skrf.io.Touchstone(path).get_sparameter_arrays()
            for sweep in public(path.parent, path.name, trace="all"):
                assert sweep.frequency_hz == pytest.approx(hz)
                assert sweep.value == pytest.approx(s[:, int(sweep.trace[1]) - 1, int(sweep.trace[2]) - 1])
    boat = np.loadtxt(reference_data / "rcs/boat.ffe", comments=("#", "*"))
    sigma_m2 = np.abs([sweep.value for sweep in public(reference_data, "rcs/boat.ffe")]) ** 2
    assert sigma_m2 == pytest.approx(boat[:, 6:8].reshape(150, 3, 2).T.reshape(6, 150), rel=1e-6)
    with pytest.raises(InputError, match="sweep over time"):
        public(reference_data, "formats/pna_time_sweep.csv")
