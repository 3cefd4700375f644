"""The queue, schedules, events and the webhook of a daemon that is restarted."""

import contextlib
import hashlib
import hmac
import http.server
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from labctl.api.server import daemon
from labctl.client import Client
from labctl.domain.errors import InputError
from labctl.domain.records import Live
from labctl.home import Home
from labctl.operations.webhook import WebhookTarget
from tests.rig import CW, eventually, fields


@pytest.fixture
def serve(tmp_path, bench_path):
    @contextlib.contextmanager
    def serving(**options):
        with daemon(home := Home.at(tmp_path), bench_path, "127.0.0.1", 0, **options), Client.find(home) as client:
            yield client

    return serving


def raw(client):
    return client._http._http


def test_the_queue_and_a_hold_outlast_a_restart_and_higher_priorities_go_first(serve):
    with serve() as client:
        client.bench.hold("maintenance")
        runs = [client.submit(fields(), priority=priority) for priority in (0, 5, 0, -1)]
        client.set_priority(runs[2].id, 9)
    with serve() as client:
        assert [run.id for run in client.live().runs] == [3, 2, 1, 4]
        client.bench.release()
        ended = [client.wait(run) for run in runs]
        assert [run.id for run in sorted(ended, key=lambda run: run.started_at)] == [3, 2, 1, 4]
        families = text_string_to_metric_families(raw(client).get("/metrics").text)
        samples = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
        assert (samples["labctl_runs", "finished"], samples[("labctl_points",)]) == (4, 4)


def test_a_retried_submission_queues_once(serve, monkeypatch):
    with serve() as client:
        client.bench.hold("so that nothing runs")

        def post(campaign):
            return raw(client).post("/runs", json={"campaign": campaign}, headers={"Idempotency-Key": "k"})

        with ThreadPoolExecutor(4) as pool:
            assert {response.json()["id"] for response in pool.map(post, [fields()] * 4)} == {1}
        assert post(fields(seed=2)).status_code == 409
        plain, lost = raw(client).send, []

        def lose_the_first_reply(*request, **options):
            response = plain(*request, **options)
            if not lost:
                lost.append(response.close())
                raise httpx.ReadError("the link dropped")
            return response

        monkeypatch.setattr(raw(client), "send", lose_the_first_reply)
        assert (client.submit(fields()).id, len(client.runs()), len(lost)) == (2, 2, 1)


def test_a_schedule_fires_on_a_daemon_but_its_run_waits_out_the_quiet_hours(serve, sim, bench_path):
    bench_path.write_text(sim.bench_file() + '\n[quiet_hours]\ntimezone = "UTC"\nperiods = "00:00-24:00"')
    with serve() as client:
        for bad, words in (
            ({"cron": "0 0 31 2 *"}, "cron: "),
            ({"at": "2020-01-01"}, "at: .* has passed"),
            ({}, "either"),
        ):
            with pytest.raises(InputError, match=words):
                client.schedules.add(fields(), "UTC", **bad)
        client.schedules.add(fields(), "UTC", at=datetime.now(UTC) + timedelta(seconds=2))
        [scheduled] = eventually(client.runs)
        assert client.wait(client.submit(fields())).status == "finished"
        assert client.run(scheduled.id).status == "queued" and client.bench.state().quiet
        assert client.wait(client.start_manual(CW, fields(), timeout_s=0.1)).status == "finished"
    bench_path.write_text(sim.bench_file())
    with serve() as client:
        assert client.wait(scheduled).status == "finished"
        assert [(s.next_at, s.last_outcome) for s in client.schedules.all()] == [(None, "fired: run 1")]


def test_events_are_live_and_resume_where_they_broke_off(serve):
    with serve() as client:
        stream = client.events()
        assert next(stream).runs == []
        run, heard = client.submit(fields()), []
        for news in stream:
            heard += [] if isinstance(news, Live) else [news]
            if len(heard) == 3:
                break
        assert [(event.subject_id, event.kind) for event in heard] == [
            (run.id, k) for k in ("queued", "running", "finished")
        ]
    with serve() as client:
        text = raw(client).get("/events?follow_s=0", headers={"Last-Event-ID": str(heard[0].id)}).text
        assert [json.loads(line[6:]).get("kind") for line in text.splitlines() if line[:6] == "data: "] == [
            "running",
            "finished",
            None,
        ]


def test_the_webhook_is_signed_retried_and_told_after_a_restart(serve, sim, monkeypatch):
    told, statuses = [], [500]

    class Hook(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            assert self.headers["X-Labctl-Signature"] == "sha256=" + hmac.new(b"s", body, hashlib.sha256).hexdigest()
            told.append(json.loads(body))
            self.send_response(statuses.pop() if statuses else 204)
            self.end_headers()

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Hook) as hook:
        threading.Thread(target=hook.serve_forever, args=(0.01,), daemon=True).start()
        target = WebhookTarget(f"http://127.0.0.1:{hook.server_port}/", "s")
        with serve(webhook=target) as client:
            client.submit(fields())
            eventually(lambda: len(told) == 2)
            client.submit(fields(dwell="1000 s"))
            eventually(lambda: sim.source.rf_on)
        with serve(webhook=target):
            eventually(lambda: told[-1]["run"]["id"] == 2)
        hook.shutdown()
    assert [(news["run"]["id"], news["event"]["kind"]) for news in told] == [(1, "finished")] * 2 + [(2, "interrupted")]


def test_a_schedule_is_added_once_stops_with_its_token_and_shows_when_its_bench_has_changed(serve, bench_path):
    with serve() as client, Client(client.url, client.admin.issue_token("leaver", "operator").token) as leaver:
        assert {leaver.schedules.add(fields(), "UTC", cron="0 0 29 2 *").id for _ in range(2)} == {1}
        client.admin.revoke_token("leaver")
        assert [schedule.enabled for schedule in client.schedules.all()] == [False]
        client.schedules.set_enabled(1, True)
    bench_path.write_text(bench_path.read_text().replace("127.0.0.1", "localhost", 1))
    with serve() as client:
        assert client.schedules.all()[0].for_another_bench
        client.schedules.set_enabled(1, True)
        assert not client.schedules.all()[0].for_another_bench
        assert "id: 4\n" in raw(client).get("/events?follow_s=0&after=999").text  # as after a restore
