"""What the tests of the web page share."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from labctl.api.server import daemon
from labctl.client import Client
from labctl.home import Home

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
NO_TRAFFIC_OF_ITS_OWN = ["--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]

needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
expect.set_options(timeout=60_000)


@pytest.fixture
def served(sim, bench_path, tmp_path):
    with daemon(home := Home.at(tmp_path), bench_path, "127.0.0.1", 0) as url, Client.find(home) as client:
        yield url, client


@pytest.fixture
def page(served):
    """Fails the test on any console error, dialogue or request to another host."""
    wrong, url = [], served[0]
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=CHROMIUM, args=NO_TRAFFIC_OF_ITS_OWN).new_context()
        context.set_default_timeout(60_000)
        context.on("console", lambda message: message.type == "error" and wrong.append(message.text))
        context.on("weberror", lambda error: wrong.append(error.error))
        context.on("dialog", lambda dialog: wrong.append(dialog.message) or dialog.dismiss())
        context.on("request", lambda request: request.url.startswith((f"{url}/", "data:")) or wrong.append(request.url))
        yield context.new_page()
    assert wrong == []


def log_in(page, served, role):
    page.goto(served[0])
    page.get_by_label("Token").fill(served[1].admin.issue_token(role, role).token)
    press(page, "Log in")
    expect(page.get_by_role("status")).to_have_text("RF off")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()
