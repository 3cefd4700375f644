"""What a daemon answers over HTTP."""

import csv
import io
import socket

import httpx
import numpy as np
import pytest
from PIL import Image
from skimage.metrics import structural_similarity

from labctl.api.server import daemon
from labctl.client import Client
from labctl.domain.errors import ConflictError
from labctl.domain.requests import TrainingRequest
from labctl.home import Home
from tests.rig import CW, LONG, NOISE, ROOT, eventually, fields, write_campaign

GRID = {"frequency": [8.6e9, 8.8e9, 9e9, 9.2e9, 9.4e9], "isr_db": [-5, 0, 5, 10, 15]}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = Home.at(tmp_path_factory.mktemp("api"))
    with daemon(home, "sim", "127.0.0.1", 0):
        yield home


@pytest.fixture(scope="module")
def client(home):
    with Client.find(home) as client:
        yield client


@pytest.fixture(scope="module")
def http(home):
    headers = {"Authorization": f"Bearer {home.token()}"}
    with httpx.Client(base_url=f"{home.daemon_url()}/api/v1", headers=headers, trust_env=False, timeout=60) as http:
        yield http


@pytest.fixture(scope="module")
def run(client, tmp_path_factory):
    campaign = write_campaign(tmp_path_factory.mktemp("run"), CW | GRID, NOISE | GRID, name="<script>x</script>")
    return client.wait(client.submit(campaign))


@pytest.fixture(scope="module")
def model(client, run):
    return client.model(client.wait(client.train(TrainingRequest(runs=[run.id], population=3, iterations=1))).model)


def test_an_oversized_request_is_refused_before_it_is_sent(home):
    with socket.create_connection(("127.0.0.1", httpx.URL(home.daemon_url()).port)) as connection:
        head = (
            f"POST /api/v1/runs HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {home.token()}\r\nContent-Length: {10**9}"
        )
        connection.sendall(f"{head}\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("POST", "/runs", {}, 422, "campaign: this field is required"),
        ("POST", "/runs", {"campaign": fields(CW | {"isr_db": "loud"})}, 422, "sweep[1].isr_db"),
        ("POST", "/runs", {"campaign": fields(scene=str(ROOT / "docs/figures/signals.png"))}, 422, "scene:"),
        ("POST", "/runs", {"campaign": fields(radar=str(ROOT / "examples/small_radar.toml"))}, 422, "radar:"),
        ("POST", "/runs", {"campaign": fields(scene="a"), "files": {"a": "../token"}}, 422, "files:"),
        ("POST", "/trainings", {"runs": [10**30]}, 404, "no run"),
        ("POST", "/predictions", {"queries": [{"signal": "cw"}]}, 422, "queries[1].isr_db"),
        ("GET", "/runs/999", None, 404, "no run 999"),
        ("GET", "/runs/999/export.csv", None, 404, "no run 999"),
        ("GET", "/runs/first", None, 422, "run_id"),
        ("GET", "/models/999", None, 404, "no model 999"),
    ],
)
def test_a_bad_request_names_its_field_and_queues_nothing(http, method, path, body, status, words):
    before = len(http.get("/runs").json())
    response = http.request(method, path, json=body)
    assert response.status_code == status
    assert words in response.json()["detail"]
    assert len(http.get("/runs").json()) == before


def test_the_export_has_the_fixed_columns_and_scores_that_the_stored_images_bear_out(http, run):
    rows = list(csv.DictReader(io.StringIO(http.get(f"/runs/{run.id}/export.csv").text)))
    fixed = "index signal frequency_hz bandwidth_hz delta_f_hz overlap_hz isr_db pcc ssim psnr_db qf outcome origin"
    assert list(rows[0])[:13] == fixed.split()
    assert [int(row["index"]) for row in rows] == list(range(50))
    row = rows[27]
    assert [float(row[key]) for key in ("delta_f_hz", "overlap_hz", "isr_db")] == [-4e8, 1e8, 5]
    assert (row["outcome"], row["origin"]) == ("scored", "simulated")
    clean, image = (
        np.load(io.BytesIO(http.get(f"/runs/{run.id}/{n}.npy").content)) for n in ("reference", "points/27/image")
    )
    x, y = (np.rint(np.clip(a / np.percentile(clean, 99.5) * 255, 0, 255)) for a in (clean, image))
    ssim = structural_similarity(x, y, data_range=255, gaussian_weights=True, use_sample_covariance=False)
    psnr_db = 10 * np.log10(255**2 / np.mean((x - y) ** 2))
    assert float(row["qf"]) == pytest.approx(
        (np.corrcoef(x.ravel(), y.ravel())[0, 1] + ssim + (psnr_db - 5) / 35) / 3, abs=1e-4
    )
    assert np.abs(Image.open(io.BytesIO(http.get(f"/runs/{run.id}/points/27/image.png").content)) - y).max() <= 1


def test_the_papers_profile_spans_the_run_and_leaves_stored_scores_alone(http, client, run):
    rows = list(csv.DictReader(io.StringIO(http.get(f"/runs/{run.id}/export.csv?profile=paper").text)))
    qf = [float(row["qf"]) for row in rows]
    assert (min(qf), max(qf)) == pytest.approx((0, 1), abs=0.02)
    assert rows[0]["scoring_profile"].startswith("paper pcc=")
    assert {point.scoring_profile for point in client.points(run.id)} == {"default"}


def test_a_run_records_where_it_came_from(client, run):
    detail = client.provenance(run.id)
    assert detail.campaign["echo_level"] == -50 and detail.campaign["clock_offset_ppm"] == 10
    assert detail.provenance["instruments"]["source"]["serial"] == "SIM00001"
    radar = detail.provenance["instruments"]["radar"]
    assert (radar["serial"], radar["firmware"], radar["gain_mode"]) == ("SIM00004", "1.0", "fixed")
    assert detail.provenance["settings"]["echo"]["trigger"] == "EXT"
    assert detail.provenance["bench"]["limits"]["radar_input"] == 15
    assert {"labctl", "numpy"} <= detail.provenance["software"].keys()


def test_the_report_is_self_contained_and_keeps_text_as_text(http, run, model):
    page = http.get(f"/runs/{run.id}/report.html").text
    assert "<script" not in page and "&lt;script&gt;" in page
    assert page.count("<img") == page.count('src="data:') >= 9
    assert f"{model.rmse:.4f}" in page
    assert "± 1.5 dB" in page  # twice the root sum of squares of 0.5, 0.15 and 0.15, for each of two paths


def test_queued_and_running_runs_can_be_cancelled_and_a_finished_one_not_resumed(client, run, tmp_path):
    running, queued = (client.submit(write_campaign(tmp_path, LONG)) for _ in range(2))
    eventually(lambda: client.run(running.id).points_done)
    assert (client.cancel(queued.id).status, client.cancel(running.id).status) == ("cancelled", "cancelled")
    assert client.run(queued.id).points_done == 0
    assert client.cancel(run.id).status == "finished"
    with pytest.raises(ConflictError, match="nothing to resume"):
        client.resume(run.id)


def test_the_daemon_refuses_another_bench_and_a_second_daemon(client, home, tmp_path):
    with pytest.raises(ConflictError, match="another bench"):
        client.submit(write_campaign(tmp_path), ROOT / "examples" / "bench.toml")
    with pytest.raises(ConflictError, match="already serves"), daemon(home, None, "127.0.0.1", 0):
        pass
