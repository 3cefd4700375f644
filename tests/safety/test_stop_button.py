"""The page's stop button, its lamp, and the buttons that let RF come on."""

# ruff: noqa: F811

import threading
import time

import psutil
import pytest
from playwright.sync_api import expect

from labctl.client import Client
from labctl.home import Home
from labctl.operations.rcs import extrapolating
from tests.browser import log_in, needs_chromium, page, press, served  # noqa: F401
from tests.rig import eventually, fields, rf_off, serving

pytestmark = needs_chromium
RCS = {"kind": "rcs", "vna": {"start": "8 GHz", "stop": "12 GHz", "points": 101}, "target": {"name": "table-2"}}


def test_stop_does_not_wait_behind_the_slow_requests_of_any_tab(sim, served, page, monkeypatch):
    url, client = served
    answer, asked = threading.Event(), []
    monkeypatch.setattr(
        "labctl.api.rcs_routes.extrapolated", lambda *a: asked.append(answer.wait(60)) or extrapolating.extrapolated(*a)
    )
    rcs = client.wait(client.submit(RCS | {"retrain": False}))
    log_in(page, served, "operator")
    client.submit(fields(dwell="1000 s"))
    eventually(lambda: sim.source.rf_on)
    try:
        for tab in (*(page.context.new_page() for _ in range(2)), page):
            tab.goto(f"{url}/#/runs/{rcs.id}")
            for _ in range(10):
                tab.get_by_label("Fraction of the band").press("ArrowUp")
        page.wait_for_timeout(500)
        press(page, "STOP")
        eventually(lambda: rf_off(sim), 10)
        assert not asked
    finally:
        answer.set()
    expect(page.get_by_text("Back-test error of auto")).to_be_visible()  # what gave way is asked again
    page.mouse.wheel(0, 2000)
    for words in ("Every emitter read back as off", "Emergency stop, latched"):
        expect(page.get_by_text(words)).to_be_in_viewport(ratio=1)


def test_a_double_click_on_rearm_releases_nothing_and_release_asks_first(sim, served, page):
    client = served[1]
    client.bench.hold("the bench is being calibrated, and the radar may not be connected")
    run = client.submit(fields(dwell="1000 s"))
    log_in(page, served, "operator")
    press(page, "STOP")
    expect(page.get_by_text("Every emitter read back as off")).to_be_visible()
    page.get_by_role("button", name="Re-arm").dblclick(delay=150)
    expect(page.get_by_text("Emergency stop, latched")).to_be_hidden()
    page.get_by_role("button", name="Release").dblclick(delay=100)
    expect(page.get_by_text("Is the bench cabled")).to_be_visible()
    press(page, "No")
    press(page, "Release")
    time.sleep(0.3)
    assert client.bench.state().hold and client.run(run.id).status == "queued" and rf_off(sim)
    press(page, "Yes, let runs start")
    expect(page.get_by_role("status")).to_have_text("RF live")


def test_the_lamp_follows_an_idle_bench(sim, served, page):
    served[1].bench.hold("recabling")
    log_in(page, served, "operator")
    sim.source.rf_on = True
    expect(page.get_by_role("status")).to_have_text("RF on")
    press(page, "Switch RF off")
    expect(page.get_by_role("status")).to_have_text("RF off")
    sim.echo.set_condition("unplugged", True)
    expect(page.get_by_role("status")).to_have_text("RF unknown")
    expect(page.get_by_text("RF is not confirmed off: the echo")).to_be_visible()


class TestAFrozenDaemon:
    @pytest.fixture
    def served(self, bench_path, home):
        with serving(home, "--bench", bench_path) as process, Client.find(Home.at(home)) as client:
            yield client.url, client, psutil.Process(process.pid)

    def test_the_page_soon_says_that_nothing_is_confirmed(self, served, page):
        log_in(page, served, "viewer")
        served[2].suspend()
        try:
            press(page, "STOP")
            expect(page.get_by_role("alert")).to_be_visible(timeout=1000)
            expect(page.get_by_role("status")).to_have_text("RF unknown", timeout=4000)
            expect(page.get_by_text("the stop has not been confirmed yet")).to_be_in_viewport(timeout=2000)
        finally:
            served[2].resume()
        expect(page.get_by_text("Every emitter read back as off")).to_be_visible()
