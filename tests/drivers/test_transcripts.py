import struct

import numpy as np
import pytest

from drivers.errors import InstrumentError, SignalError
from drivers.keysight_11713c import Keysight11713c
from drivers.keysight_m9384b import KeysightM9384b
from drivers.keysight_pna import KeysightPna
from drivers.roles import EchoSetup, VnaSetup
from drivers.rs_nrp import Nrp
from drivers.rs_smw200a import Smw200a
from drivers.scpi_echo import ScpiEcho
from drivers.scpi_radar import ScpiRadar, ScpiRawRadar
from drivers.wv_file import wv_bytes
from tests.drivers.scripted import scripted

CHECK, STATUS = "SYST:ERR?", "*ESE?;*STB?"
WATCH = ["*CLS;*ESE 128", CHECK]


def setting(header, value):
    return [f"{header} {value}", CHECK, f"{header}?"]


def test_the_smw_is_tuned_checked_and_read_back_and_goes_off_with_no_other_step():
    with scripted() as (transport, lines):
        assert Smw200a(transport).tune(9.1e9, -21.37) == -21.37
        Smw200a(transport).set_rf(True)
        Smw200a(transport).set_rf(False)
    assert lines == [
        *[*setting("SOUR1:FREQ", "9100000000"), *setting("SOUR1:POW", "-21.37"), "*OPC?", "SOUR1:POW?"],
        *[*setting("OUTP1", 1), "OUTP1 0", "OUTP1?"],
    ]


def test_a_wv_file_has_the_documented_bytes():
    assert wv_bytes(np.array([2, -1j], np.complex64), 375e6) == (
        b"{TYPE:SMU-WV,0}{CLOCK:375000000.000}{LEVEL OFFS:5.139277,3.098001}{SAMPLES:2}{WAVEFORM-9:#"
        + struct.pack("<4h", 22937, 0, 0, -11468)
        + b"}"
    )


def test_the_source_uploads_selects_and_plays():
    samples = np.array([2, -1j], np.complex64)
    with scripted({"SOUR1:BB:ARB:WAV:POIN?": "2"}) as (transport, lines):
        Smw200a(transport).play(samples, 375e6)
    assert lines == [
        *setting("SOUR1:BB:ARB:STAT", 0),
        *["MMEM:DATA '/var/user/labctl.wv',#299" + wv_bytes(samples, 375e6).decode("latin-1"), "*OPC?", CHECK],
        *["SOUR1:BB:ARB:WAV:SEL '/var/user/labctl.wv'", CHECK, "*OPC?", "SOUR1:BB:ARB:WAV:POIN?"],
        *setting("SOUR1:BB:ARB:CLOC", "375000000"),
        *setting("SOUR1:BB:ARB:STAT", 1),
        *setting("SOUR1:IQ:STAT", 1),
    ]


def test_a_setting_that_the_instrument_clips_silently_is_an_error():
    with scripted({"SOUR1:POW?": "+1.80000000E+01"}) as (transport, _), pytest.raises(InstrumentError, match="back 18"):
        Smw200a(transport).tune(9e9, 25)


@pytest.mark.parametrize(
    ("options", "bandwidth_hz"),
    [("SMW-B120,SMW-B10", 120e6), ("SMW-B9, SMW-K525", 1e9), ("SMW-B120,SMW-K527", 0)],
)
def test_the_sources_reach_follows_its_options(options, bandwidth_hz):
    replies = {"*OPT?": options, "SOUR1:FREQ? MIN": "1E5", "SOUR1:FREQ? MAX": "2E10", "SOUR1:POW:LIM?": "7"}
    replies |= {"SOUR1:POW? MIN": "-145", "SOUR1:POW? MAX": "30"}
    with scripted(replies) as (transport, _):
        reach = Smw200a(transport).reach()
    assert (reach.frequency_hz, reach.bandwidth_hz, reach.level_dbm) == ((1e5, 2e10), bandwidth_hz, (-145, 7))


def test_a_real_source_is_identified_and_another_model_is_refused():
    with scripted({"*IDN?": "Rohde&Schwarz,SMW200A,1412.0000K02/101234,4.70.128 beta"}) as (transport, _):
        identity = Smw200a(transport).identify()
        assert (identity.serial, identity.firmware, identity.simulated) == ("101234", "4.70.128 beta", False)
        with pytest.raises(InstrumentError, match="not 11713"):
            Keysight11713c(transport).identify()


VXG_FILE = r'"D:\Users\Instrument\Documents\Keysight\PathWave\SignalGenerator\Waveforms\labctl.bin"'
VXG_WAVEFORM = "SIGNAL1:WAVEFORM"


def test_the_vxg_gets_big_endian_words_of_a_legal_length_and_its_clock_and_rms_after_the_selection():
    with scripted() as (transport, lines):
        KeysightM9384b(transport).play(np.array([2, -1j, 1], np.complex64), 375e6)
    words = struct.pack(">6h", 32767, 0, 0, -16384, 16384, 0) * 176  # 528 samples: over 512, and a multiple of 8
    assert lines == [
        *[*setting("SIGNAL1:STATE", 0), *setting("RF1:OUTP:MOD", 0)],
        *[f"MMEM:DATA {VXG_FILE},#42112" + words.decode("latin-1"), "*OPC?", CHECK],
        *[f"{VXG_WAVEFORM}:SELECT {VXG_FILE}", CHECK, "*OPC?"],
        *[*setting(f"{VXG_WAVEFORM}:SCLOCK:RATE", 375000000), *setting(f"{VXG_WAVEFORM}:RMS", 0.707114)],
        *[*setting(f"{VXG_WAVEFORM}:SCALE", 70), *setting("RF1:POW:ALC", 0)],
        *[*setting("SIGNAL1:STATE", 1), *setting("RF1:OUTP:MOD", 1)],
    ]


def test_the_vxg_is_armed_and_searches_its_level_once_rf_is_on():
    with scripted() as (transport, lines):
        (source := KeysightM9384b(transport)).play(np.ones(512, np.complex64), 1e6)
        lines.clear()
        source.tune(9e9, -20)
        source.start_after_trigger(2.5e-6)
        source.set_rf(True)
    assert lines == [
        *[*setting("RF1:FREQ", 9000000000), *setting("RF1:POW", -20), "*OPC?", "RF1:POW?"],
        *[*setting(f"{VXG_WAVEFORM}:TRIG:TYPE:CONT", "TRIG"), *setting(f"{VXG_WAVEFORM}:TRIG:SOUR", "EXT")],
        *[*setting(f"{VXG_WAVEFORM}:TRIG:EXT:DEL", "2.5e-06"), *setting("SIGNAL1:STATE", 0)],
        *[*setting("SIGNAL1:STATE", 1), *setting("RF1:OUTP", 1), "RF1:POW:ALC:SEAR ONCE", CHECK, "*OPC?"],
    ]


@pytest.mark.parametrize(("options", "bandwidth_hz"), [('"001,F44,B2X"', 2e9), ("002, B1X", 1e9), ("001", 500e6)])
def test_the_vxgs_reach_follows_its_options(options, bandwidth_hz):
    replies = {"*OPT?": options, "RF1:FREQ? MIN": "+1E6", "RF1:FREQ? MAX": "+4.4E10", "RF1:POW:USER:MAX?": "+3.0E+01"}
    with scripted(replies | {"RF1:POW? MIN": "-120", "RF1:POW? MAX": "23"}) as (transport, _):
        reach = KeysightM9384b(transport).reach()
    assert (reach.frequency_hz, reach.level_dbm, reach.bandwidth_hz) == ((1e6, 4.4e10), (-120, 23), bandwidth_hz)


def test_the_sensor_is_set_up_zeroed_polled_and_read_in_watts():
    busy = iter(["16", "+16", "0"])
    with scripted({"STAT:OPER:COND?": lambda: next(busy), "FETCH?": "-2.5E-11", "*RST": None}) as (transport, lines):
        (meter := Nrp(transport)).reset()
        meter.zero()
        assert meter.read_mw(9e9) == pytest.approx(-2.5e-8)
    assert lines == [
        *[*WATCH, "*RST", CHECK, *setting("INIT:CONT", 0), 'SENS:FUNC "POW:AVG"', CHECK],
        *[*setting("SENS:AVER:COUN:AUTO", 0), *setting("SENS:AVER:COUN", 16), "CAL:ZERO:AUTO ONCE", CHECK],
        *[*setting("SENS:FREQ", 9000000000), "INIT:IMM", CHECK, *["STAT:OPER:COND?"] * 3, "FETCH?"],
    ]


def test_the_sensors_not_a_number_is_no_reading():
    replies = {"STAT:OPER:COND?": "0", "FETCH?": "9.91E37"}
    with scripted(replies) as (transport, _), pytest.raises(InstrumentError, match="no reading"):
        Nrp(transport).read_mw(9e9)


def test_the_combiner_adds_sections_before_it_removes_others_and_moves_nothing_twice():
    relays = "ROUT:CLOS? (@101:110)"
    states = iter(["0,0,0,0,1,0,1,0,1,1", "0,0,0,0,0,1,1,0,1,1"])
    replies = {"CONF:BANK1?": "P24", "CONF:BANK1:X?": "AG8494", "CONF:BANK1:Y?": "AG8496"}
    with scripted(replies | {relays: lambda: next(states)}) as (transport, lines):
        (combiner := Keysight11713c(transport)).reset()
        for _ in range(2):
            combiner.insert(frozenset({"y2", "y3"}))
            combiner.connect(echo=True, interference=True)
    assert lines == [
        *[*WATCH, *setting("CONF:BANK1", "P24v")],
        *[*setting("CONF:BANK1:X", "AG8494g"), *setting("CONF:BANK1:Y", "AG8496g")],
        *[relays, "ROUT:CLOS (@106)", CHECK, "ROUT:OPEN (@105)", CHECK, relays],
    ]


def test_the_echo_is_uploaded_once_and_configured():
    names = iter(['""', '"e"', '"e"'])
    with scripted({"TRAC:NAME?": lambda: next(names)}) as (transport, lines):
        for _ in range(2):
            ScpiEcho(transport).load("e", np.array([[[0x6261, 0x6463]]], np.int16))
        ScpiEcho(transport).configure(EchoSetup(9e9, -43.7, 600e6, 6.5e-5))
    assert lines == [
        *["TRAC:NAME?", "TRAC:DEF 'e',1,1", CHECK, "TRAC:DATA 0,#14abcd", "*OPC?", CHECK, "TRAC:NAME?", "TRAC:NAME?"],
        *[*setting("FREQ", "9000000000"), *setting("POW", -43.7)],
        *[*setting("CLOC", "600000000"), *setting("TRIG:DEL", "6.5e-05")],
    ]


def test_settings_are_verified_in_one_message_and_a_changed_one_is_named():
    replies = {"ROSC:LOCK?": "1", "FREQ?;:POW?": "9E9;-12"}
    with scripted(replies) as (transport, lines):
        echo = ScpiEcho(transport)
        echo.frequency_hz, echo.level_dbm = 9e9, -40
        with pytest.raises(InstrumentError, match="changed its POW from -40 to -12") as raised:
            echo.confirm()
    assert lines[-3:] == ["POW?", "ROSC:LOCK?", "FREQ?;:POW?"]
    assert not isinstance(raised.value, SignalError)


RADAR = {"FETC:TAG?;VAL?": "7;1", "FETC:IMAG?": b"#18" + struct.pack("<2f", 1, 2) + b"\n"}


def capture(driver, transport):
    radar = driver(transport)
    radar._shape = 1, 2
    return radar.fetch() if radar.acquire(7, 1) else None


def test_the_radar_captures_under_a_tag():
    with scripted(RADAR) as (transport, lines):
        assert capture(ScpiRadar, transport).tolist() == [[1, 2]]
    assert lines == [*setting("CAPT:TAG", 7), "INIT", CHECK, "*OPC?", STATUS, "FETC:TAG?;VAL?", "FETC:IMAG?"]
    with scripted(RADAR | {"FETC:TAG?;VAL?": "+7;+0"}) as (transport, _):
        assert capture(ScpiRadar, transport) is None


def test_raw_pulses_are_little_endian_pairs():
    with scripted(RADAR | {"FETC:RAW? 0,1": b"#216" + struct.pack("<4f", 1, 2, 3, -4) + b"\n"}) as (transport, _):
        assert capture(ScpiRawRadar, transport).tolist() == [[1 + 2j, 3 - 4j]]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"FETC:TAG?;VAL?": "6;1"}, "holds capture 6"),
        ({"FETC:IMAG?": b"#14abcd\n"}, "4 bytes"),
        ({"FETC:IMAG?": b"#18" + struct.pack("<2f", 1, np.nan) + b"\n"}, "not amplitudes"),
    ],
)
def test_a_stale_short_or_garbled_image_is_an_error(fault, cause):
    with scripted(RADAR | fault) as (transport, _), pytest.raises(InstrumentError, match=cause):
        capture(ScpiRadar, transport)


def test_the_pna_is_preset_with_no_moment_of_rf():
    with scripted() as (transport, lines):
        KeysightPna(transport).reset()
    assert lines == [
        *[*WATCH, "OUTP 0", "OUTP?", *setting("SYST:PREF:ITEM:PRES:POW", "AUTO")],
        *["*RST;:OUTP 0;:SENS1:SWE:MODE HOLD", CHECK, "OUTP 0", "OUTP?"],
        *[*setting("SENS1:SWE:TYPE", "LIN"), *setting("SENS1:SWE:GEN", "STEP"), *setting("TRIG:SOUR", "IMM")],
        *[*setting("SENS1:AVER", 1), *setting("FORM:BORD", "SWAP"), "FORM REAL,64", CHECK],
    ]


def test_the_pna_sweeps_a_group_and_sends_little_endian_pairs():
    replies = {
        "*IDN?": "Keysight Technologies,N5245B,MY12345678,A.13.95.09",
        "CALC1:PAR:CAT:EXT?": '"CH1_S11_1,S21"',
        "SENS1:SWE:TIME?": "+2.50000000000E-001",
        "SENS1:SWE:MODE?": iter(["GRO", "HOLD"]).__next__,
        "CALC1:DATA? SDATA": b"#232" + struct.pack("<4d", 1, -2, 0.5, 3.25) + b"\n",
    }
    with scripted(replies) as (transport, lines):
        (pna := KeysightPna(transport)).configure(VnaSetup(8e9, 12e9, 2, 1e3, -10, 4, "S21"))
        pna.stage(9, None)
        assert (pna.start(), pna.finished(), pna.finished(), pna.fetch().tolist()) == (1, 0, 1, [1 - 2j, 0.5 + 3.25j])
    assert lines == [
        *["CALC1:PAR:MNUM 1;MOD:EXT 'S21'", CHECK, "CALC1:PAR:CAT:EXT?"],
        *[*setting("SENS1:FREQ:STAR", "8000000000"), *setting("SENS1:FREQ:STOP", "12000000000")],
        *[*setting("SENS1:SWE:POIN", 2), *setting("SENS1:BAND", 1000), *setting("SOUR1:POW", -10)],
        *[*setting("SENS1:AVER:COUN", 4), *setting("SENS1:SWE:GRO:COUN", 4), "*IDN?"],
        *["SENS1:SWE:TIME?", "SENS1:SWE:GRO:COUN?", "SENS1:AVER:CLE;:SENS1:SWE:MODE GRO", CHECK],
        *["SENS1:SWE:MODE?", "SENS1:SWE:MODE?", "SENS1:SWE:POIN?", "CALC1:DATA? SDATA"],
    ]
