"""A link or a driver that fails costs only its own instrument, and delivers nothing late."""

import contextlib
import gc
import socket
import socketserver
import struct
import subprocess
import sys
import threading
import tracemalloc

import psutil
import pytest

from drivers.errors import InstrumentError
from drivers.rs_smw200a import Smw200a
from drivers.transport import Transport
from labctl.bench.bench_file import BenchFile
from labctl.bench.emergency import emergency_stop
from labctl.bench.latch import Latch
from labctl.processes import in_background
from sim_instruments.rf_log import EmitterLog
from tests.rig import eventually, fields, labctl, ready_bench, rf_off

HISLIP_HEADER = struct.Struct("!2sBBIQ")
DATA_END = 7
# IVI-6.1: the replies to Initialize, AsyncInitialize and AsyncMaximumMessageSize.
HANDSHAKE = {0: (1, 0x01000001, b""), 17: (18, 0, b""), 15: (16, 0, (2**20).to_bytes(8))}


@contextlib.contextmanager
def hislip_that_drops():
    """The address of an instrument that opens a HiSLIP session, and drops it at the first command."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError):
                while header := self.rfile.read(HISLIP_HEADER.size):
                    _, kind, _, _, size = HISLIP_HEADER.unpack(header)
                    self.rfile.read(size)
                    if kind == DATA_END:
                        return
                    kind, parameter, payload = HANDSHAKE[kind]
                    self.wfile.write(HISLIP_HEADER.pack(b"HS", kind, 0, parameter, len(payload)) + payload)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"TCPIP::127.0.0.1::hislip0,{server.server_address[1]}::INSTR"
        server.shutdown()


def combiner_is_open(sim):
    return not sim.combiner._commanded & {109, 110}


@pytest.fixture
def all_on(sim, monkeypatch):
    monkeypatch.setattr("labctl.bench.silencing._RETRY_FOR_S", 0)
    sim.source.rf_on = sim.echo.rf_on = sim.vna.rf_on = True
    sim.combiner._commanded = {109, 110}


@pytest.mark.usefixtures("all_on")
def test_a_dropped_hislip_link_does_not_end_the_stop(sim, bench_path):
    with hislip_that_drops() as address:
        bench_path.write_text(sim.bench_file().replace(sim.servers["source"].resource, address))
        [problem] = emergency_stop(Latch(), BenchFile.read(bench_path)).problems
    assert "the source" in problem and "dropped by server" in problem
    assert not (sim.echo.rf_on or sim.vna.rf_on) and combiner_is_open(sim)


@pytest.mark.usefixtures("all_on")
@pytest.mark.parametrize("method", ["__init__", "identify", "set_rf", "close"])
@pytest.mark.parametrize("error", [KeyError, SystemExit])
def test_no_exception_from_one_driver_ends_the_attempts_on_the_others(sim, bench_file, monkeypatch, method, error):
    def fail(*_, **__):
        raise error("broken")

    monkeypatch.setattr(Smw200a, method, fail)
    [problem] = emergency_stop(Latch(), bench_file).problems
    assert "the source's driver failed" in problem
    assert not (sim.echo.rf_on or sim.vna.rf_on) and combiner_is_open(sim)


@pytest.mark.usefixtures("all_on")
def test_a_driver_that_cannot_be_loaded_does_not_keep_the_others_on(sim, bench_path, home):
    bench_path.write_text(sim.bench_file().replace("rs-smw200a", "uninstalled"))
    assert "uninstalled" in labctl(home, "stop", "--bench", bench_path, exits=1)["problems"][0]
    assert not (sim.echo.rf_on or sim.vna.rf_on)


OWNER = """
import os, pathlib, sys
from labctl.bench.latch import Latch
from labctl.bench.rack import Rack
from labctl.bench.watchdog import Watchdog
Watchdog(Rack.read(pathlib.Path(sys.argv[1])), Latch()).arm(600)
os._exit(0)
"""


@pytest.mark.usefixtures("all_on")
def test_a_dropped_hislip_link_does_not_end_the_watchdog(sim, bench_path):
    with hislip_that_drops() as address:
        bench_path.write_text(sim.bench_file().replace(sim.servers["source"].resource, address))
        owner = subprocess.Popen([sys.executable, "-c", OWNER, bench_path], start_new_session=True)
        watchdog = eventually(lambda: next(iter(psutil.Process(owner.pid).children()), None))
        eventually(lambda: not (sim.echo.rf_on or sim.vna.rf_on) and combiner_is_open(sim), 20)
        owner.wait()
        watchdog.kill()  # it would go on trying the source


UNHEARD = """
import os, sys
from drivers.transport import Transport
transport = Transport("source", sys.argv[1], timeout_s=0.2)
transport._connected().send(" " * 8000)  # more than the instrument's kernel takes
if sys.argv[2] == "killed":
    transport._session.send("OUTP1 1")
    os._exit(0)
transport.write("OUTP1 1", once=True)
"""


@pytest.mark.parametrize("ending", ["timed out", "killed"])
def test_the_kernel_never_delivers_a_command_that_was_given_up(ending):
    """The instrument is not reading, so the command waits in the sender's kernel, as it would for a lost packet."""
    with socket.create_server(("127.0.0.1", 0)) as instrument:
        instrument.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2000)
        address = f"TCPIP::127.0.0.1::{instrument.getsockname()[1]}::SOCKET"
        sender = subprocess.run([sys.executable, "-c", UNHEARD, address, ending], capture_output=True, text=True)
        assert "no reply in time" in sender.stderr if ending == "timed out" else sender.returncode == 0
        received = b""
        with instrument.accept()[0] as connection, contextlib.suppress(ConnectionResetError):
            while data := connection.recv(2**16):
                received += data
    assert received and b"OUTP" not in received


def test_a_late_rf_on_does_not_follow_a_confirmed_stop(sim, bench_file):
    (bench, _), log = ready_bench(bench_file), EmitterLog(sim.source)
    bench.rig.identify()
    sim.source.set_condition("late-packets", True)

    def switch_on():
        with pytest.raises(InstrumentError):
            bench.rig.emitters.on("source")

    (stuck := threading.Thread(target=switch_on)).start()
    eventually(lambda: sim.source.stalled_sessions)
    sim.source.set_condition("late-packets", False)
    assert bench.rig.close() == {}
    stuck.join()
    eventually(lambda: not sim.source.stalled_sessions)
    assert log.entries[-1].told_off and not any(entry.rf_on for entry in log.entries)


def test_a_cancel_does_not_wait_for_an_exchange_that_is_stuck_on_the_only_session(sim, client, monkeypatch):
    monkeypatch.setattr("sim_instruments.scpi.server._RESENT_AFTER_S", 600)
    sim.faults.add("source:single-session")
    run = client.submit(fields(dwell="0.5 s", repeats=1000))
    eventually(lambda: sim.source.rf_on)
    sim.source.set_condition("late-packets", True)
    eventually(lambda: sim.source.stalled_sessions)
    sim.source.set_condition("late-packets", False)
    cancelled = in_background(lambda: client.cancel(run.id))
    eventually(lambda: rf_off(sim), 5)  # the exchange would take 10 s to time out
    assert cancelled.result().status == "cancelled"


def test_polling_leaves_nothing_behind(sim):
    def poll(times):
        for _ in range(times):
            with contextlib.closing(Transport("source", sim.servers["source"].resource)) as transport:
                transport.query("OUTP1?")
        eventually(lambda: not sim.servers["source"].sessions)
        gc.collect()
        sys._clear_internal_caches()
        return sum(one.size for one in tracemalloc.take_snapshot().statistics("filename") if "visa" in str(one))

    tracemalloc.start()
    try:
        before = poll(20)
        assert poll(300) - before < 5000
    finally:
        tracemalloc.stop()
