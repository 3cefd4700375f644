"""Two daemons on one PostgreSQL drain their queues, and one is killed midway."""

import contextlib
import os
import shutil
import time
from collections import Counter
from pathlib import Path

from sqlalchemy import create_engine, make_url, text

from benchmarks.harness import EXAMPLES, daemon, serving
from labctl.client import Client

_CAMPAIGN = (
    'radar = "small_radar.toml"\nretrain = false\n[[sweep]]\nsignal = "cw"\nfrequency = 9e9\nisr_db = [0, 9, 18]\n'
)


def measure(folder: Path, url: str, runs: int = 200) -> dict[str, float]:
    shared = {"LABCTL_DATABASE_URL": url, "LABCTL_ARTEFACTS": str(folder / "artefacts")}
    shutil.copy(EXAMPLES / "small_radar.toml", folder)
    (campaign := folder / "campaign.toml").write_text(_CAMPAIGN)
    with contextlib.ExitStack() as stack:

        def start(name: str) -> tuple[int, Client]:
            process, client = stack.enter_context(daemon(folder / name, "--bench", folder / f"{name}.toml", **shared))
            return process.pid, client

        for bench in (folder / f"{name}.toml" for name in "ab"):
            stack.enter_context(serving(folder, "sim", "--write-bench", bench))
            bench.write_text(bench.read_text().replace("[recovery]", "[recovery]\nresume_after_crash = true"))
        (victim, first), (_, second) = start("a"), start("b")
        names, queued = [client.bench.state().name for client in (first, second)], []
        for client in (first, second):
            client.bench.hold("the queue is being filled")
            queued.append([client.submit(campaign) for _ in range(runs // 2)])
        started = time.perf_counter()
        for client in (first, second):
            client.bench.release()
        while first.run(queued[0][runs // 4].id).status == "queued":
            time.sleep(0.01)
        os.kill(victim, 9)
        _, first = start("a")
        while first.live().runs or second.live().runs:
            time.sleep(0.2)
        taken_s, ended = time.perf_counter() - started, {run.id: run for run in second.runs()}
        scores = Counter(tuple(point.qf for point in second.points(run_id)) for run_id in ended)
    with create_engine(make_url(url).set(drivername="postgresql+psycopg")).connect() as connection:
        events = Counter(map(tuple, connection.execute(text("SELECT subject_id, kind FROM events"))))
    return {
        "lab_runs_finished": sum(run.status == "finished" for run in ended.values()),
        "lab_runs_resumed": sum(events[run_id, "interrupted"] for run_id in ended),
        "lab_runs_repeated": sum(events[k, "running"] - events[k, "interrupted"] != 1 for k in ended),
        "lab_runs_on_the_wrong_bench": sum(
            ended[r.id].bench != n for n, own in zip(names, queued, strict=True) for r in own
        ),
        "lab_runs_with_other_scores": len(ended) - scores.most_common(1)[0][1],
        "lab_s": taken_s,
    }
