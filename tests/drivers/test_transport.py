import socket
import socketserver
import struct
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from drivers.errors import InstrumentError
from drivers.transport import Transport, quoted
from tests.drivers.scripted import scripted


@pytest.fixture
def source(sim):
    transport = Transport("source", sim.servers["source"].resource, timeout_s=0.3)
    yield transport
    transport.close()


def test_a_refused_command_raises_the_instruments_error_and_leaves_the_queue_empty(source):
    with pytest.raises(InstrumentError, match=r"the source .* -222,.* after FREQ 1e15"):
        source.write("FREQ 1e15")
    source.write("FREQ 2e9")
    assert source.query_number("FREQ?") == 2e9


def test_a_refused_query_is_explained_by_the_error_queue(source):
    with pytest.raises(InstrumentError, match="-113"):
        source.query("NONSENSE?")


@pytest.mark.parametrize("data", [b"", b"\n", b"a;\"b'\n\r\n#15", np.random.default_rng(0).bytes(3_000_000)], ids=len)
def test_a_block_of_any_bytes_goes_there_and_back(source, data):
    source.write_block("MMEM:DATA 'x',", data)
    assert source.query_block("MMEM:DATA? 'x'", len(data)) == data
    assert source.query("*OPC?") == "1"


@pytest.mark.parametrize("late", [b"", b"\n", b"\r\n"])
def test_a_whole_block_needs_no_line_feed_and_a_late_one_answers_nothing(late):
    with scripted({"DATA?": b"#14a\nc\n", "*OPC?": late + b"1\n", "*IDN?": "me"}) as (transport, lines):
        assert transport.query_block("DATA?", 4) == b"a\nc\n"
        assert transport.query("*IDN?") == "me"
    assert lines.count("DATA?") == 1


def test_bytes_that_come_late_after_a_block_are_an_error():
    replies = {"DATA?": b"#13abc", "*OPC?": b"def\n1\n"}
    with scripted(replies) as (transport, _), pytest.raises(InstrumentError, match="'def' follows the block"):
        transport.query_block("DATA?", 3)


@pytest.mark.parametrize("ending", [b"", b"\n", b"\r\n"])
def test_over_hislip_the_end_of_the_message_may_end_a_block(ending):
    header, data_end, asked = struct.Struct("!2sBBIQ"), 7, []
    # IVI-6.1: the replies to Initialize, AsyncInitialize and AsyncMaximumMessageSize.
    handshake = {0: (1, 0x01000001, b""), 17: (18, 0, b""), 15: (16, 0, (2**20).to_bytes(8))}
    replies = {b"DATA?\n": b"#14a\nc\n" + ending, b"*IDN?\n": b"me\n"}

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            while fields := self.rfile.read(header.size):
                _, kind, _, parameter, size = header.unpack(fields)
                payload = self.rfile.read(size)
                if kind == data_end:
                    asked.append(payload)
                    payload = replies[payload]
                else:
                    kind, parameter, payload = handshake[kind]
                self.wfile.write(header.pack(b"HS", kind, 0, parameter, len(payload)) + payload)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        transport = Transport("box", f"TCPIP::127.0.0.1::hislip0,{server.server_address[1]}::INSTR", 2)
        try:
            assert (transport.query_block("DATA?", 4), transport.query("*IDN?")) == (b"a\nc\n", "me")
        finally:
            transport.close()
            server.shutdown()
    assert asked == list(replies)


def test_threads_never_get_each_others_replies(source):
    queries = ["FREQ?", "*OPC?"] * 300
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(source.query, queries)) == ["1000000000", "1"] * 300


def test_small_writes_are_not_held_back(source):
    source.query("*OPC?")
    assert source._session._socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_a_late_reply_never_answers_the_next_query():
    timed_out = threading.Event()
    with scripted({"SLOW?": lambda: timed_out.wait() and "late", "*IDN?": "me"}, timeout_s=0.1) as (transport, _):
        with pytest.raises(InstrumentError, match="no reply in time"):
            transport.query("SLOW?")
        timed_out.set()
        assert transport.query("*IDN?") == "me"


@pytest.mark.parametrize("reply", [b"#15abc", b"1,2,3\n", b"#13abcdef\n", b"#9999999999", b"#x\n"])
def test_a_broken_block_is_an_error_and_spoils_nothing_after_it(reply):
    with scripted({"DATA?": reply}, timeout_s=0.1) as (transport, _):
        with pytest.raises(InstrumentError, match="DATA"):
            transport.query_block("DATA?", 100)
        assert transport.query("*OPC?") == "1"


def test_an_upload_to_an_instrument_that_stops_reading_times_out(monkeypatch):
    monkeypatch.setattr("drivers.transport._SLOWEST_LINK_BYTES_S", 1e12)
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        transport = Transport("echo", f"TCPIP::127.0.0.1::{deaf.getsockname()[1]}::SOCKET", timeout_s=0.1)
        with pytest.raises(InstrumentError, match="TRAC:DATA"):
            transport.write_block("TRAC:DATA 0,", bytes(50_000_000))


def test_an_instrument_that_is_off_is_named():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        transport = Transport("radar", f"TCPIP::127.0.0.1::{not_listening.getsockname()[1]}::SOCKET")
        with pytest.raises(InstrumentError, match=r"the radar \(TCPIP"):
            transport.query("*IDN?")


def test_text_in_a_command_stays_text(source, sim):
    name = quoted("a';OUTP ON;'")
    source.write_block(f"MMEM:DATA {name},", b"x")
    assert source.query_block(f"MMEM:DATA? {name}", 1) == b"x"
    assert not sim.source.rf_on
    with pytest.raises(InstrumentError, match="printable"):
        quoted("a\nOUTP ON")


@pytest.mark.parametrize("kind", ["late-reply", "dropped-connection", "truncated-block", "scpi-error"])
def test_a_mishap_is_retried_and_shifts_no_later_reply(sim, source, kind):
    source.write_block("MMEM:DATA 'x',", b"abcdef")
    for exchange, expected in [
        (lambda: source.query_block("MMEM:DATA? 'x'", 6), b"abcdef"),
        (lambda: source.query("FREQ?"), "1000000000"),
        (lambda: source.write("POW -7"), None),
    ]:
        sim.faults.add(f"source:{kind}")
        assert exchange() == expected
    assert sim.faults.struck[kind] >= 1
    assert source.query("POW?") == "-7"


def test_retries_are_bounded_and_a_command_that_must_not_repeat_is_sent_once():
    with scripted({"SYST:ERR?": None}, timeout_s=0.05) as (transport, lines):
        for command, once in (("FREQ 1", False), ("INIT", True)):
            with pytest.raises(InstrumentError, match="no reply in time"):
                transport.write(command, once=once)
    assert (lines.count("FREQ 1"), lines.count("INIT")) == (3, 1)


def test_after_a_power_cycle_nothing_is_set_until_a_reset_but_rf_can_be_forced_off(sim, source):
    source.watch_power()
    sim.source.rf_on = True
    sim.faults.add("source:power-cycle")
    with pytest.raises(InstrumentError, match="switched off and on"):
        source.write("POW 10")
    assert (sim.source.connector_dbm, sim.source.rf_on) == (-30, True)
    source.force("OUTP 0", "OUTP?", "0".__eq__)
    assert not sim.source.rf_on
    source.watch_power()
    source.check_status()


def test_a_power_cycle_shows_too_where_the_event_mask_is_kept(sim, source):
    source.watch_power()
    sim.source.power_cycle()
    sim.source.status.event_enable = 128
    with pytest.raises(InstrumentError, match="switched off and on"):
        source.check_status()
