"""Who may do what, and how that is recorded."""

import json
import re
import sqlite3

import httpx
import pytest
import trustme

from labctl.api.server import Tls, daemon
from labctl.bench.emergency import remember
from labctl.bench.rack import Rack
from labctl.client import Client
from labctl.domain.errors import ConflictError, InputError, LabctlError
from labctl.home import Home
from tests.rig import labctl

ROLES = ["stranger", "viewer", "operator", "admin"]
# Written out by hand, so that a new route fails here until someone has decided who may call it.
LEAST_ROLE = {
    "stranger": "GET /health, GET /session, POST /session",
    "viewer": """GET /bench, POST /bench/stop, POST /bench/losses/query, GET /live, GET /events, GET /metrics,
        GET /runs, GET /runs/1, GET /runs/1/provenance, GET /runs/1/points, GET /runs/1/references,
        GET /runs/1/controls,
        GET /runs/1/reference.1,
        GET /runs/1/points/1/image.1, GET /runs/1/points/1/raw.npy, GET /runs/1/export.1, GET /runs/1/report.html,
        GET /runs/1/verdict, GET /runs/1/junit.xml, GET /runs/1/scpi.log, GET /runs/1/profiles, GET /campaigns,
        GET /campaigns/1, GET /schedules, GET /trainings/1, GET /models, GET /models/1, POST /predictions,
        POST /predictions/table, DELETE /session, GET /runs/1/thresholds,
        GET /runs/1/map, GET /runs/1/extrapolations, GET /comparisons/1,
        GET /comparisons/1/report.html, GET /models/1/model.1, POST /imports/images/names,
        POST /imports/sweeps/names, GET /runs/1/centres, GET /runs/1/aspects.svg, GET /runs/1/points/1/samples,
        GET /runs/1/points/1/range-profile, GET /runs/1/points/1/extrapolation, GET /runs/1/points/1/1.svg""",
    "operator": """POST /bench/rearm, PUT /bench/hold, DELETE /bench/hold, POST /bench/off, POST /bench/abort,
        DELETE /bench/alarm,
        POST /bench/checks, POST /bench/calibrations, POST /bench/losses, POST /uploads, POST /runs, POST /estimates,
        POST /manual-runs, POST /imports/images, POST /imports/results, PATCH /runs/1, POST /runs/1/commands,
        POST /runs/1/cancel, POST /runs/1/pause, POST /runs/1/resume, POST /runs/1/points/1/notes,
        POST /runs/1/profiles, POST /campaigns, DELETE /campaigns/1, POST /schedules, PATCH /schedules/1,
        DELETE /schedules/1, POST /trainings, POST /comparisons, POST /models/1/use, POST /models/1/rollback,
        POST /imports/sweeps, POST /solutions, POST /trainings/1/cancel""",
    "admin": "GET /tokens, POST /tokens, DELETE /tokens/1, GET /audit, GET /backup, GET /backup/check",
}
OUR_PAGE = {"X-Requested-With": "labctl", "Sec-Fetch-Site": "same-origin"}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = Home.at(tmp_path_factory.mktemp("access"))
    with daemon(home, None, "127.0.0.1", 0):
        yield home


@pytest.fixture
def admin(home):
    with Client.find(home) as client:
        yield client.admin


@pytest.fixture
def http(home):
    with httpx.Client(base_url=f"{home.daemon_url()}/api/v1", trust_env=False, timeout=60) as http:
        yield http


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_each_role_can_do_only_what_it_should_on_every_route(http, admin):
    least = {route.strip(): role for role, routes in LEAST_ROLE.items() for route in routes.split(",")}
    paths = http.get("/openapi.json").json()["paths"]
    served = {
        f"{m.upper()} {re.sub('{.*?}', '1', path.removeprefix('/api/v1'))}" for path in paths for m in paths[path]
    }
    assert served == least.keys()
    tokens = {"stranger": "wrong"} | {role: admin.issue_token(f"a-{role}", role).token for role in ROLES[1:]}
    for route, needed in least.items():
        for role, token in tokens.items():
            status = http.request(*route.split(), headers=bearer(token), params={"follow_s": 0}).status_code
            if ROLES.index(role) < ROLES.index(needed):
                assert status == (401 if role == "stranger" else 403), (route, role)
            else:
                assert status not in (401, 403) and status < 500, (route, role)


def test_a_token_is_stored_hashed_and_revoking_it_ends_its_session_and_its_stream(home, http, admin):
    token = admin.issue_token("day-shift", "viewer").token
    assert http.post("/session", json={"token": token}, headers=OUR_PAGE).json()["role"] == "viewer"
    with sqlite3.connect(home.path / "labctl.db") as database:
        stored = "".join(database.iterdump())
    assert "day-shift" in stored and token not in stored and next(iter(http.cookies.values())) not in stored
    with http.stream("GET", "/events") as stream:
        admin.revoke_token("day-shift")
        assert b"event: live" in stream.read()
    assert (http.get("/runs").status_code, http.get("/runs", headers=bearer(token)).status_code) == (401, 401)
    with pytest.raises(ConflictError, match="is taken"):
        admin.issue_token("day-shift", "admin")


def test_a_session_is_no_use_to_another_sites_page_and_ends_at_log_out(home, http):
    assert http.post("/session", json={"token": home.token()}).status_code == 403
    cookie = http.post("/session", json={"token": home.token()}, headers=OUR_PAGE).headers["set-cookie"].lower()
    assert "httponly" in cookie and "samesite=strict" in cookie
    for headers in ({}, {"Sec-Fetch-Site": "same-origin"}, OUR_PAGE | {"Sec-Fetch-Site": "same-site"}):
        assert http.delete("/bench/hold", headers=headers).status_code == 403
    assert "access-control-allow-origin" not in http.options("/bench/hold", headers={"Origin": "null"}).headers
    assert http.delete("/bench/hold", headers=OUR_PAGE).status_code == 204
    assert "frame-ancestors 'none'" in http.get(home.daemon_url()).headers["content-security-policy"]
    stolen = dict(http.cookies)
    http.delete("/session", headers=OUR_PAGE)
    http.cookies = stolen
    assert http.get("/runs").status_code == 401


def test_the_audit_log_says_who_did_what_and_who_was_refused(home, http, admin):
    token = labctl(home.path, "token", "create", "guest")["token"]
    http.post("/bench/stop", headers=bearer(token))
    http.post("/bench/rearm", headers=bearer(token))
    http.get("/runs", headers=bearer(token))
    labctl(home.path, "rearm")
    entries = [(entry.who.rpartition(" ")[2], entry.action, entry.result) for entry in admin.audit(4)]
    assert entries[::-1] == [
        ("(local)", "POST /tokens", "201 /tokens/guest viewer"),
        ("guest", "POST /bench/stop", "200"),
        ("guest", "POST /bench/rearm", "403"),
        ("(local)", "labctl rearm", "done"),
    ]


def test_tls_serves_other_computers_and_the_local_client_needs_no_certificate(tmp_path):
    authority, home = trustme.CA(), Home.at(tmp_path)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    with pytest.raises(InputError, match="PEM certificate"):
        Tls(tmp_path / "ca.pem", None)
    with daemon(home, None, "127.0.0.1", 0, Tls(tmp_path / "server.pem", None)) as url, Client.find(home) as local:
        assert url.startswith("https://") and local.runs() == []
        remote = {"LABCTL_URL": url, "LABCTL_TOKEN": home.token(), "LABCTL_CA": str(tmp_path / "ca.pem")}
        assert labctl(tmp_path / "elsewhere", "runs", **remote) == []
        with Client(url, home.token()) as untrusting, pytest.raises(LabctlError, match="CERTIFICATE_VERIFY_FAILED"):
            untrusting.runs()
        with Client(url, "none", authority=tmp_path / "ca.pem") as client:
            response = client._http._http.post(
                "/session", content=json.dumps({"token": home.token()}), headers={"Content-Type": "application/json"}
            )
            assert "Secure" in response.headers["set-cookie"]


def test_a_remote_stop_that_is_refused_never_reports_success(home, sim, bench_path, tmp_path):
    remember(Home.at(tmp_path), Rack.read(bench_path))
    result = labctl(tmp_path, "stop", exits=1, LABCTL_URL=home.daemon_url(), LABCTL_TOKEN="revoked")
    assert "the daemon was NOT stopped" in result["error"]
    labctl(tmp_path, "rearm")
