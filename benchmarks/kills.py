"""SIGKILL at random moments, judged by the log of a separate simulator and by an undisturbed run."""

import json
import random
import statistics
import time
from pathlib import Path

import psutil

from benchmarks.harness import daemon, differing, finished, serving, small_campaign
from labctl.domain.records import SarPoint

_LONGEST_LIFE_S = 1.2  # from a resume, so that set-up and references are hit as well as points
_GIVE_UP_S = 30


def measure(folder: Path, count: int = 200, seed: int = 0) -> dict[str, float]:
    """Every other kill takes the bench worker too, which leaves only the watchdog."""
    chance, bench, log = random.Random(seed), folder / "bench.toml", folder / "rf.log"
    campaign, delays_s, lost, wrong, run_id = small_campaign(folder, min(50, 3 * count)), [], 0, 0, None
    seen: list[SarPoint] = []
    with serving(folder, "sim", "--write-bench", bench, "--log", log):
        for kill in range(count + 1):
            with daemon(folder, "--bench", bench) as (process, client):
                if not kill:
                    expected = finished(client, client.submit(campaign))
                if run_id:
                    now = client.points(run_id)
                    lost += _identities(now)[: len(seen)] != _identities(seen)
                    wrong += len(now) != client.run(run_id).points_done
                    if client.run(run_id).status == "finished":
                        wrong, run_id = wrong + differing(now, expected), None
                    else:
                        client.resume(run_id)
                if kill == count:
                    wrong += differing(finished(client, client.run(run_id)), expected) if run_id else 0
                    break
                run_id = run_id or client.submit(campaign).id
                time.sleep(chance.uniform(0, _LONGEST_LIFE_S))
                seen = client.points(run_id)
                delays_s.append(_kill(psutil.Process(process.pid), with_worker=bool(kill % 2), log=log))
    with_rf_on = [delay_s for delay_s in delays_s if delay_s] or [0.0]
    return {
        "kills": len(delays_s),
        "kills_with_rf_on": sum(map(bool, delays_s)),
        "points_lost": lost,
        "points_differing": wrong,
        "rf_off_median_s": statistics.median(with_rf_on),
        "rf_off_worst_s": max(with_rf_on),
    }


def _identities(points: list[SarPoint]) -> list[object]:
    """A point that was taken twice would have a later time."""
    return [(point.index, point.qf, point.captured_at) for point in points]


def _kill(daemon: psutil.Process, *, with_worker: bool, log: Path) -> float:
    """How long it was until RF went off for the last time; 0 if it was off already."""
    workers, others = daemon.children(), daemon.children(recursive=True)
    killed_at = time.time()
    for victim in [daemon, *workers * with_worker]:
        victim.kill()
    deadline = time.monotonic() + _GIVE_UP_S
    while any(map(_alive, others)) and time.monotonic() < deadline:
        time.sleep(0.01)
    last = json.loads(log.read_text().rsplit("\n", 2)[-2])
    if last["source_rf"] or last["echo_rf"]:
        raise RuntimeError("RF was left on")
    return max(0.0, float(last["time"] - killed_at))


def _alive(process: psutil.Process) -> bool:
    try:
        return bool(process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False
