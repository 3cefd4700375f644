"""Every page of the API on a database of a million points, against one of a thousand."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

import httpx
import psutil

from benchmarks.harness import daemon, seconds
from labctl.domain.states import Origin, Outcome, Status
from labctl.home import Home
from labctl.sar.profile import RadarProfile
from labctl.store.points import NewPoint, Score
from labctl.store.runs import NewRun
from labctl.store.store import Store

_PAGES = [
    *("runs?limit=10", "runs/1", "live", "models", "schedules", "metrics", "audit", "health"),
    *(f"runs/1/{page}" for page in ("provenance", "references", "profiles", "verdict", "thresholds", "junit.xml")),
    "runs/1/points?limit=100",
    "runs/1/points?limit=100&first={last}",
    "runs/1/points?limit=50&signal=cw",
    "runs/1/points?outcome=no_image",
    "runs/1/points?min_qf=2",
]


def fill(home: Path, runs: int, points: int) -> None:
    store, campaign = Store(Home.at(home)), {"kind": "sar", "name": "survey", "radar": RadarProfile().model_dump()}
    for _ in range(runs):
        run_id = store.runs.add(NewRun(campaign, {}, points, "elsewhere", origin=Origin.IMPORTED))
        store.points.commit_all(run_id, [_point(index) for index in range(points)])
        for status in (Status.RUNNING, Status.FINISHED):
            store.runs.move(run_id, status)
    store.engine.dispose()


def _point(index: int) -> tuple[NewPoint, Score]:
    offset_hz, qf = index // 40 * 2e5, 1 - index % 40 / 40
    setting = {"signal": "cw", "frequency_hz": 8.8e9 + offset_hz, "delta_f_hz": offset_hz - 2e8, "isr_db": index % 40}
    setting |= dict.fromkeys(("bandwidth_hz", "overlap_hz", "period_s", "repeat"), 0)
    return NewPoint(index, setting, Outcome.SCORED), Score("default", {"pcc": qf, "ssim": qf, "psnr_db": 40 * qf}, qf)


def measure(folder: Path) -> dict[str, float]:
    """The large database has ten runs of 100,000 points, and the small one ten of 100."""
    times, figures = [], {}
    for points in (100, 100_000):
        fill(home := folder / str(points), 10, points)
        with daemon(home) as (process, client):
            headers = {"Authorization": f"Bearer {Home(home).token()}"}
            with httpx.Client(base_url=f"{client.url}/api/v1/", headers=headers, trust_env=False, timeout=600) as http:
                routes = {page: page.format(last=points - 100) for page in _PAGES}
                times.append({p: seconds(lambda r=r: http.get(r).raise_for_status(), 9) for p, r in routes.items()})
            for form in ("csv", "parquet"):
                client._http.content(f"/runs/1/export.{form}", first=points - 100)  # which imports its library
                taken_s, grown_mb = _watched(process.pid, lambda f=form: client.save_export(2, folder / f"out.{f}"))
                figures |= {f"export_{form}_{points}_s": taken_s, f"export_{form}_{points}_grown_mb": grown_mb}
    return figures | {f"times as long: {page}": times[1][page] / times[0][page] for page in _PAGES}


def _watched(pid: int, work: Callable[[], object]) -> tuple[float, float]:
    """Its time, and how far the daemon's resident size rose meanwhile."""
    process, thread, started = psutil.Process(pid), threading.Thread(target=work), time.perf_counter()
    before = peak = process.memory_info().rss
    thread.start()
    while thread.is_alive():
        peak = max(peak, process.memory_info().rss)
        thread.join(0.02)
    return time.perf_counter() - started, (peak - before) / 1e6
