"""A full-size sweep under twenty clients, and the emergency stop during a training."""

import contextlib
import http.client
import json
import random
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import httpx
import numpy as np

from benchmarks.harness import daemon, finished, serving, small_campaign
from labctl.client import Client
from labctl.domain.requests import TrainingRequest
from labctl.home import Home

_CLIENTS, _ROUNDS, _POINTS, _STOPS = 20, 4, 100, 20
_QUERY = json.dumps({"queries": [{"signal": "cw", "frequency_hz": 8.47e9, "isr_db": 7.7}]})
_EMPTY_APP = """
import socket, fastapi, uvicorn
app = fastapi.FastAPI()
@app.get("/")
def nothing(): return {}
listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
"""
Request = tuple[int, str, str, str | None]  # port, method, path and body


def measure(folder: Path) -> dict[str, float]:
    bench, log = folder / "bench.toml", folder / "rf.log"
    with (
        serving(folder, "sim", "--write-bench", bench, "--log", log),
        daemon(folder, "--bench", bench) as (_, client),
        subprocess.Popen([sys.executable, "-c", _EMPTY_APP], stdout=subprocess.PIPE) as empty,
    ):
        try:
            assert empty.stdout
            finished(client, client.submit(small_campaign(folder, 10)))
            client.wait(client.train(TrainingRequest()))
            return _under_load(client, Home(folder).token(), int(empty.stdout.readline())) | _stops(client, log)
        finally:
            empty.terminate()


def _campaign(points: int) -> dict[str, object]:
    frequency = {"start": 8.6e9, "stop": 8.6e9 + (points - 1) * 1_370_037, "step": 1_370_037}
    return {"retrain": False, "sweep": [{"signal": "noise", "bandwidth": 1e8, "frequency": frequency, "isr_db": 10}]}


def _under_load(client: Client, token: str, empty_port: int) -> dict[str, float]:
    """Sweeps with and without the clients take turns. Then each client also predicts, and asks the empty route."""
    port, paces_s = httpx.URL(client.url).port or 0, defaultdict(list)
    polling: dict[str, Request] = {"status": (port, "GET", "/api/v1/runs/1", None)}
    everything = polling | {
        "prediction": (port, "POST", "/api/v1/predictions", _QUERY),
        "empty_route": (empty_port, "GET", "/", None),
    }

    def pace_s(points: int) -> float:
        run = client.submit(_campaign(points))
        while client.run(run.id).status.active:
            time.sleep(1)
        first, *_, last = finished(client, run)
        return (last.captured_at - first.captured_at).total_seconds() / (points - 1)

    client._http.post("/predictions", json.loads(_QUERY))  # the first one loads the model
    for _ in range(_ROUNDS):
        paces_s["alone"].append(pace_s(_POINTS))
        with _clients(port, token, polling):
            paces_s["watched"].append(pace_s(_POINTS))
    with _clients(port, token, everything) as latencies_s:
        pace_s(4 * _POINTS)
    p99_ms = {name: 1000 * float(np.percentile(times, 99)) for name, times in latencies_s.items()}
    return {
        "slowdown_by_20_clients": statistics.fmean(paces_s["watched"]) / statistics.fmean(paces_s["alone"]) - 1,
        "requests_of_each_kind": len(latencies_s["status"]),
        **{f"{name}_p99_ms": value for name, value in p99_ms.items()},
        **{f"{name}_p99_over_empty": p99_ms[name] / p99_ms["empty_route"] for name in ("status", "prediction")},
    }


@contextlib.contextmanager
def _clients(port: int, token: str, requests: dict[str, Request]) -> Iterator[dict[str, list[float]]]:
    """Each streams the events, and makes each request once a second."""
    done, latencies_s = threading.Event(), defaultdict(list)
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def stream() -> None:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", "/api/v1/events", headers=headers)
            response = connection.getresponse()
            while not done.is_set():
                assert response.read1()

    def poll(name: str, phase_s: float) -> None:
        target, method, path, body = requests[name]
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", target)) as connection:
            connection.connect()
            connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            due = time.monotonic() + phase_s
            while not done.wait(due - time.monotonic()):
                started, due = time.perf_counter(), due + 1
                connection.request(method, path, body, headers)
                response = connection.getresponse()
                assert response.read() and response.status == 200
                latencies_s[name].append(time.perf_counter() - started)

    chance = random.Random(0)
    threads = [threading.Thread(target=stream) for _ in range(_CLIENTS)]
    threads += [threading.Thread(target=poll, args=(n, chance.random())) for n in requests for _ in range(_CLIENTS)]
    for thread in threads:
        thread.start()
    try:
        yield latencies_s
    finally:
        done.set()
        for thread in threads:
            thread.join()


def _stops(client: Client, log: Path) -> dict[str, float]:
    """From sending the request to both outputs being off, by the simulator's own log."""
    training = client.train(TrainingRequest(runs=[1], population=200, iterations=1000))
    run, chance, delays_s = client.submit(_campaign(500)), random.Random(0), []
    for _ in range(_STOPS):
        before = client.run(run.id).points_done
        while client.run(run.id).points_done == before:
            time.sleep(0.05)
        time.sleep(chance.uniform(0, 0.3))
        pressed_at = time.time()
        client.bench.stop()
        last = json.loads(log.read_text().splitlines()[-1])
        if last["source_rf"] or last["echo_rf"] or client.training(training.id).status != "running":
            raise RuntimeError("RF is still on, or nothing is training")
        delays_s.append(last["time"] - pressed_at)
        client.wait(run)
        client.bench.rearm()
        client.resume(run.id)
    return {"stop_median_s": statistics.median(delays_s), "stop_worst_s": max(delays_s)}
