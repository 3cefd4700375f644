"""Damaged input to the parsers that are written here is read or refused, and nothing else."""

import contextlib
import io
import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from drivers.errors import InstrumentError
from drivers.wv_file import wv_bytes
from labctl.domain import quantities
from labctl.domain.errors import InputError
from labctl.operations.signal_table import read_signal_table
from sim_instruments.scpi.errors import ScpiError
from sim_instruments.scpi.messages import read_message
from sim_instruments.wv_file import read_wv
from tests.drivers.scripted import scripted

SPLINTERS = [
    b"",
    b"\0",
    b"\n",
    b"\r",
    b"#",
    b"#9",
    b"#0",
    b"{",
    b"}",
    b'"',
    b"'",
    b",",
    b";",
    b".",
    b"-",
    b"e999",
    b"nan",
]
SPLINTERS += [b"inf", b"9" * 400, b"9" * 5000, b"\xff", "²٣½".encode(), b"_", b" ", b"(", b"e-999999999999"]
WV = wv_bytes(np.exp(1j * np.arange(4)).astype(np.complex64), 1e8)


@st.composite
def damaged(draw, whole):
    content = bytearray(whole)
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(content)))
        content[start : start + draw(st.integers(0, 6))] = draw(st.sampled_from(SPLINTERS) | st.binary(max_size=3))
    return bytes(content)


@given(damaged(b"MMEM:DATA 'a#1',#15a\nb;c;:FREQ 1e9;POW -3\n*OPC?\n"))
def test_a_damaged_scpi_stream_is_read_to_its_end_or_gives_scpi_errors(content):
    stream = io.BytesIO(content)
    for _ in range(len(content) + 1):
        with contextlib.suppress(ScpiError):
            if (message := read_message(stream)) is None:
                break
            assert all(unit.header[0] in ":*" for unit in message.units())
    assert stream.read() == b""


@settings(max_examples=20)  # each starts a server
@given(damaged(b"#18abcd\nfgh\n"))
def test_a_damaged_block_reply_gives_the_length_asked_for_or_an_instrument_error(reply):
    with scripted({"DATA?": reply}, timeout_s=0.02) as (transport, _), contextlib.suppress(InstrumentError):
        block = transport.query_block("DATA?", 8)
        assert len(block) == 8 and block in reply


@example(WV.replace(b"CLOCK:1", b"CLOCK:1" + b"9" * 400))
@given(damaged(WV))
def test_a_damaged_waveform_file_is_refused_or_has_a_finite_level_and_clock(content):
    with contextlib.suppress(ScpiError):
        found = read_wv(content)
        assert 0 < found.rms < math.inf and 0 < found.clock_hz < math.inf


@pytest.mark.parametrize(("kind", "text"), [("FREQUENCY", "1,200.5 MHz"), ("TIME", "2e-1 us"), ("RATIO", "-3,5 dB")])
@given(data=st.data())
def test_a_damaged_quantity_is_refused_or_finite(kind, text, data):
    with contextlib.suppress(ValueError):
        assert math.isfinite(
            getattr(quantities, kind).parse(data.draw(damaged(text.encode())).decode(errors="replace"))
        )


@given(damaged(b'Trial\nsignal;frequency (GHz);"ISR";bw\ncw;9,1;2,5;\n1;8,75;-10;100 MHz\n'))
def test_a_damaged_table_is_refused_or_has_finite_levels(content):
    with contextlib.suppress(InputError):
        assert all(math.isfinite(query.isr_db) for query in read_signal_table(content, "t.csv").queries)
