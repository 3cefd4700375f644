"""The rules of SCPI, as a plain VISA client meets them."""

import io

import pytest
import pyvisa
from hypothesis import given
from hypothesis import strategies as st

from sim_instruments.bench import SimulatedBench
from sim_instruments.scpi.errors import ScpiError
from sim_instruments.scpi.messages import read_message


@pytest.fixture
def visa(sim):
    opened = []

    def open_role(role="source"):
        resource = pyvisa.ResourceManager("@py").open_resource(sim.servers[role].resource, read_termination="\n")
        opened.append(resource)
        return resource

    yield open_role
    for resource in opened:
        resource.close()


def error_code(instrument):
    return int(instrument.query("SYST:ERR?").partition(",")[0])


@pytest.mark.parametrize(
    ("command", "query", "reply"),
    [
        ("SOURce1:FREQuency:CW 9.1GHz", "freq?", "9100000000"),
        (":sour:freq 100 MHZ", "SOUR1:FREQ:CW?", "100000000"),
        ("FREQ +.5E10", "FREQ?", "5000000000"),
        ("FREQ MAX", "FREQ?;FREQ? MIN", "20000000000;100000"),
        ("FREQ 2e9;FREQ DEF", "FREQ?", "1000000000"),
        ("SOUR:FREQ 9e9;POW -10 dBm", "POW?", "-10"),
        ("SOUR:FREQ:CW 9e9;:POW -10", "SOUR:POW:LEV:IMM:AMPL?", "-10"),
        ("SOUR:POW:LIM 5;*CLS;POW -7", "POW?", "-7"),
        ("POW:OFFS 3;:POW 0", "POW:POW?", "-3"),
        ("POW:LIM 0;:POW 10", "POW?", "10"),
        ("outp on", "OUTPut1:STATe?", "1"),
        ("OUTP ON;*RST", "OUTP?", "0"),
        ("ROSC:SOUR external", "ROSC:SOUR?", "EXT"),
    ],
)
def test_a_valid_command_reads_back_and_queues_no_error(visa, command, query, reply):
    source = visa()
    source.write(command)
    assert source.query(query) == reply
    assert error_code(source) == 0


@pytest.mark.parametrize(
    ("role", "command", "code"),
    [
        ("source", "FREQU 9e9", -113),
        ("source", "SOUR:FREQ:CW 9e9;POW -10", -113),
        ("source", "SOUR3:FREQ 9e9", -114),
        ("source", "FREQ", -109),
        ("source", "FREQ 1e9,2e9", -108),
        ("source", "FREQ 9 DBM", -131),
        ("source", "FREQ fast", -104),
        ("source", "FREQ 99 GHZ", -222),
        ("source", "FREQ::CW 1", -102),
        ("source", "OUTP MAYBE", -224),
        ("source", "BB:ARB:STAT 1", -221),
        ("source", "BB:ARB:WAV:SEL 'absent'", -256),
        ("source", "MMEM:DATA 'x',#2ab", -161),
        ("source", "MMEM:DATA \"x.wv\",#13abc;:BB:ARB:WAV:SEL 'x'", -230),
        ("source", "FREQ " + "1" * 70_000, -363),
        ("source", "NONSENSE?", -113),
        ("combiner", "CONF:BANK1:Y AG8496g;:ATT:BANK1:Y 15", -224),
        ("combiner", "CLOS (@111)", -222),
        ("echo", "OUTP ON", -221),
        ("radar", "FETC:IMAG?", -230),
        ("radar", "ACQ:SRAT 1 MHZ;:INIT", -221),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_command_queues_its_error_and_sends_nothing(visa, role, command, code):
    instrument = visa(role)
    instrument.write(command)
    assert (error_code(instrument), error_code(instrument)) == (code, 0)


def test_the_status_registers_sum_up_events_and_clear_when_read_or_told(visa):
    source = visa()
    assert (source.query("*ESR?"), source.query("*ESR?")) == ("128", "0")
    source.write("*ESE 16;FREQ 0;*OPC;*RST;BAD")
    assert source.query("*STB?;*ESR?;*STB?") == "36;49;20"
    source.write("*CLS")
    assert source.query("*STB?") == "0"


def test_the_newest_error_of_a_full_queue_is_the_overflow(visa):
    source = visa()
    source.write("\n".join(["BAD"] * 50))
    assert list(iter(lambda: error_code(source), 0))[-2:] == [-113, -350]


def test_state_outlasts_a_session(visa):
    visa().query("FREQ 3e9;*OPC?")
    assert visa().query("FREQ?") == "3000000000"


def test_the_combiner_maps_attenuation_to_relays_which_need_their_supply(visa, sim):
    combiner = visa("combiner")
    assert combiner.query("CONF:BANK1:X AG8494g;Y AG8496g;:ATT:BANK1:X 7;Y 50;X?;Y?") == "7;50"
    assert sim.combiner.routing().attenuation_db == 121
    assert combiner.query("CONF:BANK1 P24v;:ROUT:CLOS (@109);CLOS? (@101:110)") == "1,1,1,0,1,0,1,0,1,0"
    assert sim.combiner.routing().attenuation_db == 57
    assert combiner.query("DIAG:REL:CYC? (@109,110)") == "1,0"


@pytest.fixture(scope="module")
def idle_bench():
    with SimulatedBench() as bench:
        yield bench


WORDS = "FREQ POW OUTP MMEM:DATA BB:ARB:WAV:SEL TRAC:DEF TRAC:DATA CLOS ATT:BANK1:X *ESE *SRE"
WORDS += " ? : ; , ' \" # #1 #14 (@ ) 1 - e9 MAX"


@given(st.lists(st.sampled_from([*WORDS.split(), " ", " ", "\n", "\xff"]), max_size=12))
def test_no_message_crashes_an_instrument(idle_bench, words):
    for server in idle_bench.servers.values():
        stream = io.BytesIO("".join([*words, "\n" * 100, "*IDN?\n"]).encode("latin-1"))
        reply = None
        while stream.tell() < len(stream.getvalue()):
            try:
                message = read_message(stream)
            except ScpiError:
                continue
            reply = message and server.instrument.execute(message)
        assert b"SIM" in reply
