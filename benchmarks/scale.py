"""Every page of the API and of the web page on a database of a million points, against one of a thousand."""

import contextlib
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import httpx
import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.harness import daemon, seconds, watched
from labctl.campaigns.campaign_file import Campaign
from labctl.campaigns.rcs.points import assess_sweep, commit_sweep
from labctl.client import Client
from labctl.domain.rcs import Processing
from labctl.domain.requests import TrainingRequest
from labctl.domain.states import Origin, Outcome, Status
from labctl.home import Home
from labctl.rcs.sweep import Sweep
from labctl.store.points import NewPoint, Score
from labctl.store.runs import NewRun
from labctl.store.store import Store
from sim_instruments.rf.rcs_range import table_2_echo

_ROUTES = [
    *("runs?limit=2", "runs/1", "live", "models", "schedules", "metrics", "audit", "health"),
    *(f"runs/1/{page}" for page in ("provenance", "references", "profiles", "verdict", "thresholds", "junit.xml")),
    *("runs/1/map", "runs/1/map?against=2", "runs/1/report.html"),
    "runs/1/points?limit=100",
    "runs/1/points?limit=100&first={last}",
    "runs/1/points?limit=50&signal=cw",
    "runs/1/points?outcome=no_image",
    "runs/1/points?min_qf=2",
    *(f"runs/3/{page}" for page in ("points?limit=100", "centres", "aspects.svg", "report.html")),
]
# Each page, and what shows that it is complete.
_PAGES = {
    "": "canvas[data-cells]",
    "runs": "table",
    "runs/1": "canvas[data-cells]",
    "runs/3": "img.plot",
    "compare/1/2": "canvas[data-cells]",
    "models": ".figures",
    "schedules": ".empty",
}
_OFFLINE = ["--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
_LEVELS = 20
_TURNTABLE = {"kind": "rcs", "name": "turntable", "background": None, "sphere": None, "gate": None}


def fill(home: Path, runs: int, points: int) -> None:
    """Run 3 is of RCS. The rest are as a sweep with a limit leaves them, but for the images."""
    frequency = {"start": 8.8e9, "stop": 8.8e9 + (points // _LEVELS - 1) * 1e5, "step": 1e5}
    sweep = {"signal": "cw", "frequency": frequency, "isr_db": list(range(_LEVELS))}
    campaign = Campaign.parse({"echo_level": -50, "sweep": [sweep], "limit": [{"min_qf": 0.5}]}, "campaign")
    store, scored = Store(Home.at(home)), []
    for index, (_, setting, repeat) in enumerate(campaign.settings()):
        qf = (1 - setting.isr_db / _LEVELS) * (0.8 + 0.2 * index / points)
        point = NewPoint(index, campaign.setting_row(setting, repeat), Outcome.SCORED)
        scored.append((point, Score("default", {"pcc": qf, "ssim": qf, "psnr_db": 40 * qf}, qf)))
    for run_id in range(1, runs + 1):
        fields = _TURNTABLE if run_id == 3 else campaign.model_dump() | {"import": "results"}
        store.runs.add(NewRun(fields, {}, points, "none", origin=Origin.IMPORTED))
        store.points.commit_all(run_id, _sweeps(store, points) if run_id == 3 else scored)
        for status in (Status.RUNNING, Status.FINISHED):
            store.runs.move(run_id, status)
    store.engine.dispose()


def _sweeps(store: Store, count: int) -> list[tuple[NewPoint, Score]]:
    """One sweep, which a run of its own has had fitted, at each of many aspects."""
    hz = np.linspace(9e9, 10e9, 101)
    sweep = Sweep.at_aspect(hz, table_2_echo(hz) + np.random.default_rng(0).normal(0, 0.1, 202).view(complex))
    with tempfile.TemporaryDirectory(dir=store.home.path) as folder:
        (other := Store(Home(Path(folder)))).artefacts = store.artefacts
        run_id = other.runs.add(NewRun({"kind": "rcs", "name": "one"}, {}, 1, "none"))
        commit_sweep(other, run_id, 0, "turntable", sweep, sweep, assess_sweep(sweep, Processing()))
        one = other.points.get(run_id, 0)
    points = (
        NewPoint(k, one.setting | {"phi_deg": phi}, Outcome.SCORED, observed=one.observed, artefact=one.artefact)
        for k, phi in enumerate(np.linspace(0, 360, count).tolist())
    )
    return [(point, replace(one.score, value=10 * np.sin(point.setting["phi_deg"] / 9))) for point in points]


def measure(folder: Path) -> dict[str, float]:
    """The large database has ten runs of 100,000 points, and the small one four of 250. Each has a model of a run."""
    figures, ways = {}, []
    with contextlib.ExitStack() as stack:
        browser = stack.enter_context(sync_playwright()).chromium.launch(
            executable_path=shutil.which("chromium"), args=_OFFLINE
        )
        for runs, points in ((4, 250), (10, 100_000)):
            fill(home := folder / str(points), runs, points)
            process, client = stack.enter_context(daemon(home))
            get = stack.enter_context(_http(client, home))
            client.wait(client.train(TrainingRequest(runs=[1], population=3, iterations=1)))
            get("runs/1/map")  # which imports its code
            figures[f"map_with_no_cache_{points}_s"] = seconds(partial(get, "runs/2/map"))
            for form in ("csv", "parquet"):
                get(f"runs/1/export.{form}?first={points - 100}")  # likewise
                use = watched(process.pid, partial(client.save_export, 2, folder / f"out.{form}"))
                figures |= {f"export_{form}_{points}_s": use.seconds, f"export_{form}_{points}_grown_mb": use.grown_mb}
            page = _logged_in(browser, client, home)
            ways.append({route: partial(seconds, partial(get, route.format(last=points - 100))) for route in _ROUTES})
            ways[-1] |= {f"web /{to}": partial(_opening_s, page, f"{client.url}/#/{to}", m) for to, m in _PAGES.items()}
        for name in ways[0]:
            # In turn, so that a change in the machine's pace meets both.
            small_s, large_s = np.median([[way[name]() for way in ways] for _ in range(9)], axis=0)
            figures |= {f"{name}: seconds": large_s, f"{name}: times as long": large_s / small_s}
    return figures


@contextlib.contextmanager
def _http(client: Client, home: Path) -> Iterator[Callable[[str], object]]:
    headers = {"Authorization": f"Bearer {Home(home).token()}"}
    with httpx.Client(base_url=f"{client.url}/api/v1/", headers=headers, trust_env=False, timeout=600) as http:
        yield lambda route: http.get(route).raise_for_status()


def _logged_in(browser: Browser, client: Client, home: Path) -> Page:
    page = browser.new_page()
    page.goto(client.url)
    page.get_by_label("Token").fill(Home(home).token())
    page.get_by_role("button", name="Log in").click()
    page.wait_for_selector("main")
    return page


def _opening_s(page: Page, url: str, mark: str) -> float:
    """From a blank tab until the page is painted."""
    page.goto("about:blank")
    start = time.perf_counter()
    page.goto(url)
    page.wait_for_function("mark => document.querySelector(mark)", arg=mark)
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return time.perf_counter() - start
