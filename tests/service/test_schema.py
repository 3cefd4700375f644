"""Schemathesis against a daemon that has a run, a model, a saved campaign and a schedule."""

import subprocess
import sys

from labctl.api.server import daemon
from labctl.client import Client
from labctl.domain.requests import TrainingRequest
from labctl.home import Home
from tests.rig import CW, fields

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# So that its requests reach things that exist, and its event streams end.
SETTINGS = """
[parameters]
follow_s = 0
[[operations]]
include-method = "GET"
parameters = { run_id = 1, index = 1, model_id = 1, training_id = 1, campaign_id = 1, follow_s = 0 }
"""


def test_no_request_gets_a_server_error_or_a_reply_that_breaks_the_schema(tmp_path):
    home = Home.at(tmp_path)
    with daemon(home, "sim", "127.0.0.1", 0) as url, Client.find(home) as client:
        campaign = fields(CW | {"frequency": [8.8e9, 9e9, 9.2e9], "isr_db": [*range(10)]}, limit=[{"min_qf": 0.5}])
        client.wait(client.submit(client.save_campaign(campaign).id))
        assert client.wait(client.train(TrainingRequest(population=3, iterations=1))).model
        client.schedules.add(campaign, "UTC", at="2999-01-01 00:00")
        client.bench.stop()  # so that no campaign that it happens to make up takes the bench
        (tmp_path / "schemathesis.toml").write_text(SETTINGS)
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/api/v1/openapi.json", "--checks", CHECKS]
        command += ["-H", f"Authorization: Bearer {home.token()}", "--seed", "1", "--max-examples", "12"]
        command += ["--phases", "examples,fuzzing", "--exclude-path", "/api/v1/bench/rearm", "--no-color"]
        command += ["--suppress-health-check", "all", "--generation-database", "none"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:]
