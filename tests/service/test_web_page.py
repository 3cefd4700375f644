"""The page in a real browser."""

# ruff: noqa: F811

from playwright.sync_api import expect

from labctl.domain.requests import TrainingRequest
from tests.browser import log_in, needs_chromium, page, press, served  # noqa: F401
from tests.rig import CW, ROOT, eventually, fields, rf_off

NAME = "<img src=x onerror=alert(1)> & co"

pytestmark = needs_chromium


def test_an_operator_submits_a_campaign_watches_it_fill_stops_it_and_opens_the_report(sim, served, page):
    log_in(page, served, "operator")
    page.get_by_role("link", name="New campaign").first.click()
    page.get_by_label("Name").fill(NAME)
    page.get_by_role("combobox", name="Radar").select_option("file")
    page.get_by_label("Radar file").set_input_files(ROOT / "examples" / "small_radar.toml")
    page.get_by_label("Frequency step").fill("2 MHz")
    for levels, answer in ((("0,10", ""), "is ambiguous"), (("0,5; 10", ""), "1202, and"), (("-10", "25"), None)):
        for end, text in zip(("from", "to"), levels, strict=True):
            page.get_by_label(f"ISR {end}").fill(text)
        if answer:
            press(page, "Dry run")
            expect(page.get_by_text(answer)).to_be_visible()
    press(page, "Dry run")
    expect(page.get_by_text("4808, and")).to_be_visible()
    press(page, "Start the run")
    expect(page.get_by_role("heading", name=NAME)).to_be_visible()
    expect(page.get_by_role("status")).to_have_text("RF live")
    grid = page.locator("canvas.map")
    early = eventually(lambda: int(grid.get_attribute("data-cells") or 0))
    eventually(lambda: int(grid.get_attribute("data-cells")) > early + 40)
    press(page, "STOP")
    expect(page.get_by_role("status")).to_have_text("RF off")
    expect(page.get_by_text("Emergency stop, latched")).to_be_visible()
    expect(page.locator(".badge.stopped")).to_be_visible()
    assert rf_off(sim)
    run = served[1].run(1)
    expect(grid).to_have_attribute("data-cells", str(run.points_done))
    grid.click(position={"x": 52, "y": 10})
    expect(page.get_by_text("ISR 25 dB")).to_be_visible()
    assert page.get_by_alt_text("The disturbed image").evaluate("image => image.naturalWidth") == 96
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Report").click()
    expect(opened.value.get_by_role("heading", level=1)).to_have_text(NAME)
    expect(opened.value.get_by_text("operator operator")).to_be_visible()


def test_every_page_shows_its_data_and_a_viewer_gets_no_control_but_stop(served, page):
    url, client = served
    campaign = fields(CW | {"frequency": [8.8e9, 9e9, 9.2e9], "isr_db": [*range(10)]}, limit=[{"min_qf": 0.9}])
    for scene in ("harbour", "farmland"):
        client.wait(client.submit(campaign | {"scene": scene}))
    client.wait(client.train(TrainingRequest(population=3, iterations=1)))
    client.schedules.add(campaign, "Asia/Tokyo", at="2999-05-06 07:08", name=NAME)
    log_in(page, served, "viewer")
    shown = {"": NAME, "runs": "30 / 30", "runs/1": "against a limit of 0.9", "schedules": "2999-05-06 07:08"}
    for route, text in (shown | {"models": "90% interval", "compare": "These runs differ"}).items():
        page.goto(f"{url}/#/{route}")
        expect(page.get_by_text(text).first).to_be_visible()
        assert set(page.get_by_role("button").all_inner_texts()) <= {"STOP", "CW", "Shown"}
    page.get_by_role("link", name="Log out").click()
    log_in(page, served, "admin")
    page.get_by_role("link", name="Admin").click()
    page.get_by_label("Name").fill("night-shift")
    press(page, "Create a token")
    expect(page.get_by_text("201 /tokens/night-shift").or_(page.get_by_text("token now"))).not_to_have_count(0)
    page.goto(f"{url}/docs")
    expect(page.get_by_text("/api/v1/bench/stop")).to_be_visible()


def test_the_form_starts_a_threshold_search_whose_page_plots_it_against_the_limit(served, page):
    log_in(page, served, "operator")
    page.get_by_role("link", name="New campaign").first.click()
    page.get_by_role("combobox", name="Radar").select_option("small")
    page.get_by_role("combobox", name="Retrain").select_option("no")
    page.get_by_role("combobox", name="Planner").select_option("adaptive")
    page.get_by_label("Budget").fill("37")
    press(page, "Dry run")
    expect(page.get_by_text("37, and")).to_be_visible()
    page.get_by_role("combobox", name="Planner").select_option("threshold")
    page.get_by_label("Limit line").fill("8.4 GHz: -8 dB; 9,6 GHz: 22 dB")
    page.get_by_label("Margin").fill("2 dB")
    press(page, "Start the run")
    expect(page.get_by_text("and a margin of 2 dB")).to_be_visible()
    expect(page.get_by_role("img", name="Threshold against frequency for CW")).to_be_visible()
    found = served[1].thresholds(1)
    assert found.limit == [(8.4e9, -8), (9.6e9, 22)]
    assert page.locator(".long td:nth-child(3)").all_inner_texts() == [one.summary for one in found.thresholds]


def test_a_table_of_results_has_a_page_and_a_report_with_no_images_or_clean_qf(served, page, tmp_path):
    url, client = served
    rows = [f"noise,{k}e8,{hz},{db},{0.9 - db / 50}" for k in range(3) for hz in (1e8, 3e8) for db in range(0, 40, 8)]
    (table := tmp_path / "results.csv").write_text("\n".join(["signal,delta_f_hz,overlap_hz,isr_db,qf", *rows]))
    client.wait(client.import_results(table, retrain=False))
    client.wait(client.train(TrainingRequest(population=3, iterations=1)))
    log_in(page, served, "viewer")
    page.goto(f"{url}/#/runs/1")
    press(page, "Noise, overlap 300 MHz")
    expect(page.locator("canvas.map")).to_have_attribute("data-cells", "15")
    expect(page.get_by_text("Clean").or_(page.locator("main img"))).to_have_count(0)
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Report").click()
    expect(opened.value.get_by_text("Sample predictions")).to_be_visible()
    expect(opened.value.get_by_text("clean").or_(opened.value.get_by_text("Disturbed images"))).to_have_count(0)


def test_an_rcs_run_shows_its_plots_and_centres(served, page):
    vna = {"start": "8 GHz", "stop": "12 GHz", "points": 101}
    run = served[1].submit({"kind": "rcs", "vna": vna, "target": {"name": "table-2"}, "phi": [0, 90], "retrain": False})
    log_in(page, served, "viewer")
    page.goto(f"{served[0]}/#/runs/{run.id}")
    expect(page.get_by_role("heading", name="Set-up")).to_be_visible()  # the first page shows the same plots
    expect(page.get_by_text("guessing the median level")).to_be_visible()
    expect(page.get_by_role("columnheader", name="Mean level (dB, uncalibrated)")).to_be_visible()
    press(page, "1")
    expect(page.get_by_alt_text("Sweep 1")).to_be_visible()
    expect(page.locator("img.plot")).to_have_count(6)
    eventually(lambda: page.evaluate("[...document.images].every((image) => image.naturalWidth)"))


def test_the_admin_page_lists_damaged_files_beside_a_backup(served, page, tmp_path):
    served[1].wait(served[1].submit(fields()))
    log_in(page, served, "admin")
    page.get_by_role("link", name="Admin").click()
    press(page, "Check now")
    expect(page.get_by_text("stored files are whole")).to_be_visible()
    (tmp_path / "logs" / "run-1.log").write_text("overwritten")
    with page.expect_download():
        page.get_by_role("link", name="Download a backup").click()
    expect(page.get_by_role("row", name="run 1, SCPI log damaged logs/run-1.log")).to_be_visible()
