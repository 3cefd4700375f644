"""Turning RF off, and its state, wait for neither the daemon's threads nor its database."""

import contextlib
import socket

import httpx
import psutil
import pytest

from labctl.domain.records import Live
from labctl.domain.requests import ManualCommand, TrainingRequest
from labctl.processes import in_background
from tests.rig import CW, child_process, eventually, fields, health, remote, rf_off, write_campaign

SOON_S = 8  # without its fix, each of these waits for ever or for the database's own 10 s


def lit(sim, client, how, tmp_path):
    """A run with both emitters on, and the call that ends it."""
    if how == "end":
        run = client.start_manual(CW, write_campaign(tmp_path))
        client.command(run.id, ManualCommand(capture=True))
        return run, lambda: client.command(run.id, ManualCommand(end=True))
    run = client.submit(fields(dwell="1000 s"))
    eventually(lambda: sim.source.rf_on)
    return run, client.bench.stop if how == "stop" else lambda: getattr(client, how)(run.id)


def soon(call):
    return in_background(call).result(SOON_S)


def streamed(client):
    return next(news for news in client.events() if isinstance(news, Live))


ENDINGS = {"cancel": "cancelled", "end": "finished", "pause": "paused"}


@contextlib.contextmanager
def slow_uploads(client):
    url, token = httpx.URL(client.url), remote(client)["LABCTL_TOKEN"]
    head = f"POST /api/v1/uploads HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\nContent-Length: 9\r\n\r\na"
    with contextlib.ExitStack() as uploads:
        for _ in range(45):
            uploads.enter_context(socket.create_connection((url.host, url.port))).sendall(head.encode())
        with pytest.raises(httpx.ReadTimeout):  # once every thread is taken
            eventually(lambda: not client._http._http.get("/runs", timeout=0.5), 10)
        yield


def test_slow_uploads_that_take_every_thread_hold_up_no_way_of_turning_rf_off(sim, client, tmp_path):
    for how, status in ENDINGS.items():
        run, end = lit(sim, client, how, tmp_path)
        with slow_uploads(client):
            assert soon(client.bench.state).rf == soon(lambda: streamed(client)).bench.rf == "live"
            soon(end)
            assert rf_off(sim) and soon(client.live).bench.rf == soon(client.bench.off).rf == "off"
            assert httpx.get(f"{client.url}/static/app.js", timeout=SOON_S, trust_env=False).is_success
        assert client.wait(run).status == status


@pytest.mark.parametrize("outage", ["freeze", "take_down"])
def test_an_outage_holds_up_no_way_of_turning_rf_off(sim, database, shared_client, tmp_path, outage):
    client = shared_client
    for how, status in ENDINGS.items():
        run, end = lit(sim, client, how, tmp_path)
        getattr(database, outage)()
        assert soon(client.bench.state).rf == "live"
        reply = soon(end)
        assert rf_off(sim) and soon(client.bench.state).rf == soon(lambda: streamed(client)).bench.rf == "off"
        assert how == "end" or (reply.status, "not recorded yet" in reply.message) == (status, True)
        database.heal()
        assert client.wait(run).status == status


def test_the_bench_is_watched_through_an_outage_even_by_a_new_worker(sim, database, shared_client):
    client = shared_client
    database.freeze()
    child_process("labctl.campaigns.worker").kill()
    eventually(lambda: client.bench.state().held == "the database is not available", SOON_S)
    sim.source.rf_on = True
    eventually(lambda: rf_off(sim) and client.bench.state().rf == "off", 30)
    sim.echo.rf_on = True
    eventually(lambda: rf_off(sim) and client.bench.state().alarm, SOON_S)
    assert soon(client.bench.off).rf == "off" and health(client) == "degraded"
    assert b"labctl_alarm 1" in soon(lambda: client._http.content("/metrics"))
    database.heal()
    eventually(lambda: "found on at the echo" in str(client.admin.audit()))


def test_an_outage_leaves_no_training_or_import_running(database, shared_client, tmp_path):
    client = shared_client
    rows = [f"cw,{8.5e9 + 1e6 * k},{db},{0.9 - db / 50}" for k in range(400) for db in range(20)]
    for name, count in (("few", 200), ("many", None)):
        (tmp_path / f"{name}.csv").write_text("\n".join(["signal,frequency_hz,isr_db,qf", *rows[:count]]))
    client.wait(client.import_results(tmp_path / "few.csv", retrain=False))
    jobs = client.import_results(tmp_path / "many.csv", retrain=False), client.train(TrainingRequest(runs=[1]))
    eventually(lambda: (client.run(jobs[0].id).status, client.training(jobs[1].id).status) == ("running", "running"))
    database.take_down()
    eventually(lambda: not any("labctl.operations.compute" in line for line in command_lines()))
    eventually(lambda: health(client) == "degraded")
    database.heal()
    assert [soon(lambda job=job: client.wait(job)).status for job in jobs] == ["interrupted"] * 2
    assert client.wait(client.resume(jobs[0].id)).points_done == len(rows)


def command_lines():
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.Error):
            yield child.cmdline()
