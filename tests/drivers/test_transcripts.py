import struct

import numpy as np
import pytest

from drivers.catalogue import DRIVERS, ROLES
from drivers.keysight_11713c import Keysight11713c
from drivers.roles import EchoSetup
from drivers.rs_smw200a import Smw200a
from drivers.scpi_echo import ScpiEcho
from drivers.scpi_radar import ScpiRadar
from drivers.transport import InstrumentError
from drivers.wv_file import wv_bytes
from labctl.bench.emitters import driver_for
from tests.drivers.scripted import scripted

CHECK = "SYST:ERR?"


def setting(header, value):
    return [f"{header} {value}", CHECK, f"{header}?"]


def test_the_source_is_tuned_checked_and_read_back():
    with scripted() as (transport, lines):
        Smw200a(transport).tune(9.1e9, -21.37)
        Smw200a(transport).set_rf(True)
    assert lines == [
        *setting("SOUR1:FREQ", "9100000000"),
        *setting("SOUR1:POW", "-21.37"),
        "*OPC?",
        *setting("OUTP1", 1),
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
    with scripted(replies) as (transport, _):
        reach = Smw200a(transport).reach()
    assert (reach.frequency_hz, reach.bandwidth_hz, reach.peak_dbm) == ((1e5, 2e10), bandwidth_hz, 7)


def test_a_real_source_is_identified_and_another_model_is_refused():
    with scripted({"*IDN?": "Rohde&Schwarz,SMW200A,1412.0000K02/101234,4.70.128 beta"}) as (transport, _):
        identity = Smw200a(transport).identify()
        assert (identity.serial, identity.firmware, identity.simulated) == ("101234", "4.70.128 beta", False)
        with pytest.raises(InstrumentError, match="not 11713"):
            Keysight11713c(transport).identify()


def test_the_combiner_is_configured_with_both_paths_open_and_splits_its_attenuation():
    replies = {"CONF:BANK1?": "P24", "CONF:BANK1:X?": "AG8494", "CONF:BANK1:Y?": "AG8496"}
    with scripted(replies | {"ROUT:CLOS? (@109)": "0", "ROUT:CLOS? (@110)": "0"}) as (transport, lines):
        Keysight11713c(transport).reset()
        Keysight11713c(transport).attenuate(47)
    assert lines == [
        *["*CLS", CHECK, *setting("CONF:BANK1", "P24v")],
        *[*setting("CONF:BANK1:X", "AG8494g"), *setting("CONF:BANK1:Y", "AG8496g")],
        *["ROUT:OPEN (@109)", CHECK, "ROUT:CLOS? (@109)", "ROUT:OPEN (@110)", CHECK, "ROUT:CLOS? (@110)"],
        *[*setting("ATT:BANK1:Y", 40), *setting("ATT:BANK1:X", 7)],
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


RADAR = {"IMAG:ROWS?": "1", "IMAG:COL?": "2", "FETC:TAG?": "7", "FETC:IMAG?": b"#18" + struct.pack("<2f", 1, 2) + b"\n"}


def test_the_radar_captures_under_a_tag():
    with scripted(RADAR) as (transport, lines):
        assert ScpiRadar(transport).capture(7, 1).tolist() == [[1, 2]]
    assert lines[2:] == [*setting("CAPT:TAG", 7), "INIT", CHECK, "*OPC?", CHECK, "FETC:TAG?", "FETC:IMAG?"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"FETC:TAG?": "6"}, "image of capture 6"),
        ({"FETC:IMAG?": b"#14abcd\n"}, "4 bytes"),
        ({"FETC:IMAG?": b"#18" + struct.pack("<2f", 1, np.nan) + b"\n"}, "not amplitudes"),
    ],
)
def test_a_stale_short_or_garbled_image_is_an_error(fault, cause):
    with scripted(RADAR | fault) as (transport, _), pytest.raises(InstrumentError, match=cause):
        ScpiRadar(transport).capture(7, 1)


@pytest.mark.parametrize("name", DRIVERS)
def test_every_driver_has_one_role_and_reads_all_its_settings_from_its_simulator(bench_file, name):
    [role] = [role for role, interface in ROLES.items() if issubclass(DRIVERS[name], interface)]
    driver = driver_for(bench_file, role)
    driver.reset()
    assert driver.identify().simulated
    assert len(snapshot := driver.snapshot()) >= 5
    assert not snapshot.get("rf_on")
    driver.transport.close()
