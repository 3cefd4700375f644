"""The state of the RF is a reading with an age."""

import http.server
import json
import signal
import socket
import threading
import time

import pytest

from labctl.domain.rf_state import Reading, Rf
from labctl.operations.webhook import WebhookTarget
from labctl.processes import in_background
from tests.rig import child_process, eventually, fields, health, labctl, rf_off

WORKER = "labctl.campaigns.worker"


def test_rf_switched_on_by_hand_is_switched_off_logged_and_raised_as_an_alarm(sim, client, caplog):
    assert (client.bench.state().rf, health(client)) == ("off", "ok")
    sim.source.rf_on = sim.echo.rf_on = sim.vna.rf_on = True
    eventually(lambda: rf_off(sim) and client.bench.state().rf == "off" and len(client.admin.audit()) == 3, 10)
    alarm, queued = client.bench.state().alarm, client.submit(fields())
    for role in ("source", "echo", "vna"):
        assert all(f"found on at the {role}" in text for text in (alarm, caplog.text, str(client.admin.audit())))
    time.sleep(0.3)
    assert (health(client), client.run(queued.id).status) == ("degraded", "queued")
    client.bench.release(alarm=True)
    assert (client.wait(queued).status, health(client)) == ("finished", "ok")


def test_the_webhook_is_told_of_the_alarm(sim, serve, monkeypatch):
    told = []

    class Hook(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            told.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"])
            self.send_response(204)
            self.end_headers()

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Hook) as hook:
        threading.Thread(target=hook.serve_forever, args=(0.01,), daemon=True).start()
        serve(webhook=WebhookTarget(f"http://127.0.0.1:{hook.server_port}/"))
        sim.echo.rf_on = True
        assert "RF was found on at the echo" in eventually(lambda: told)[0]
        hook.shutdown()


def test_during_a_hold_rf_is_only_shown_until_a_stop_or_the_holds_end(sim, client, home):
    client.bench.hold("recabling")
    sim.source.rf_on = True
    eventually(lambda: client.bench.state().rf == "on", 10)
    state = labctl(home, "bench", "status")
    assert (sim.source.rf_on, state["alarm"], state["emitters"]["echo"]["rf"]) == (True, None, "off")
    assert labctl(home, "bench", "off") == {"rf": "off"} and rf_off(sim)
    client.bench.stop()
    sim.source.rf_on = True
    eventually(lambda: rf_off(sim), 10)
    client.bench.rearm()
    client.bench.release(alarm=True)
    sim.source.rf_on, queued = True, client.submit(fields())
    eventually(lambda: client.bench.state().rf == "on", 10)
    client.bench.release()
    eventually(lambda: rf_off(sim) and client.bench.state().alarm, 10)
    assert client.run(queued.id).status == "queued"


def test_an_emitter_that_does_not_answer_is_unknown_until_it_does(sim, client):
    for fault in ("unplugged", "hang"):
        sim.echo.set_condition(fault, True)
        state = eventually(lambda: (state := client.bench.state()).rf != "off" and state, 3)
        assert (state.rf, state.emitters["source"].rf, health(client)) == ("unknown", "off", "degraded")
        assert "the echo" in state.problems[0]
        sim.echo.set_condition(fault, False)
        eventually(lambda: client.bench.state().rf == "off" and health(client) == "ok")


def test_a_frozen_workers_readings_expire_and_rf_still_goes_off_without_it(sim, client):
    run = client.submit(fields(dwell="1000 s"))
    eventually(lambda: sim.source.rf_on)
    (worker := child_process(WORKER)).send_signal(signal.SIGSTOP)
    (cancel := threading.Thread(target=client.cancel, args=(run.id,))).start()
    eventually(lambda: rf_off(sim), 5)
    worker.send_signal(signal.SIGCONT)
    cancel.join()
    assert (client.run(run.id).status, client.bench.state().rf) == ("cancelled", "off")
    worker.send_signal(signal.SIGSTOP)
    eventually(lambda: client.bench.state().rf == "unknown", 3)
    worker.kill()
    eventually(lambda: client.bench.state().rf == "off")


def test_a_frozen_worker_that_holds_the_only_session_is_killed_for_a_cancel(sim, client):
    sim.faults.add("source:single-session")
    run = client.submit(fields(dwell="1000 s"))
    eventually(lambda: sim.source.rf_on)
    child_process(WORKER).suspend()
    cancelled = in_background(lambda: client.cancel(run.id))
    eventually(lambda: rf_off(sim), 6)  # the watchdog would take 10 s
    assert cancelled.result().status == "cancelled"


def test_an_off_that_fails_while_the_worker_is_frozen_is_not_hidden_by_its_last_reading(sim, client):
    child_process(WORKER).suspend()
    sim.source.set_condition("unplugged", True)
    state = client.bench.off()
    assert state.rf == "unconfirmed" and "the source" in state.problems[0]


def test_a_single_session_instrument_is_free_between_polls_which_leave_its_errors_alone(sim, client):
    sim.faults.add("source:single-session")
    first, answers = client.bench.state().emitters["source"].read_at, []
    for command in (b"NONSENSE\n*OPC?\n", *[b"*OPC?\n"] * 6, b"SYST:ERR?\n"):
        with socket.create_connection(sim.servers["source"].server_address) as other:
            other.sendall(command)
            answers.append(other.makefile().readline())
        time.sleep(0.3)
    assert answers[:-1] == ["1\n"] * 7 and answers[-1].startswith("-113")
    assert (client.bench.state().emitters["source"].read_at - first).total_seconds() > 1


def test_a_stop_that_cannot_reach_the_source_says_so_to_everyone_and_is_retried(sim, client):
    client.bench.hold("recabling")  # so only the stop can switch it off
    sim.source.set_condition("unplugged", True)
    sim.source.rf_on = True
    assert "the source" in client.bench.stop().problems[0]
    client.bench.rearm()
    assert (client.bench.state().rf, health(client)) == ("unconfirmed", "degraded")
    client.bench.release()
    assert client.wait(client.submit(fields())).status == "failed"
    assert client.bench.state().rf == "unconfirmed" and sim.source.rf_on
    client.bench.hold("recabling")
    sim.source.set_condition("unplugged", False)
    eventually(lambda: rf_off(sim) and client.bench.state().rf == "off", 10)


def test_a_worker_killed_with_the_source_out_of_reach_leaves_the_queue_held(sim, client):
    run, queued = client.submit(fields(dwell="1000 s")), client.submit(fields())
    eventually(lambda: sim.source.rf_on)
    sim.source.set_condition("unplugged", True)
    child_process(WORKER).kill()
    assert client.wait(run).message.startswith("RF MAY STILL BE ON")
    state = client.bench.state()
    assert (state.rf, state.held, client.run(queued.id).status) == ("unconfirmed", "RF is not confirmed off", "queued")
    sim.source.set_condition("unplugged", False)
    assert client.wait(queued).status == "finished"


@pytest.mark.parametrize(
    ("read", "age_s", "worth"),
    [("off", 1, "off"), ("off", 2.6, "unknown"), ("on", 1, "on"), ("on", 2.6, "unconfirmed")],
)
def test_a_reading_counts_only_while_it_is_fresh(read, age_s, worth):
    assert Reading(rf=Rf(read), answered_at=time.monotonic() - age_s).now("source").rf == worth
