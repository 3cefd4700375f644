"""A daemon on a simulated bench, with the means to harm either, and a record of what the daemon says."""

import contextlib
import json
import sqlite3
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.harness import command, environment
from benchmarks.outage import Relay, relayed_database
from benchmarks.rf_safety.judge import OffRequest, Report
from labctl.home import Home
from labctl.processes import in_background
from sim_instruments.bench import SimulatedBench
from sim_instruments.rf_log import EmitterLog

EMITTERS = ("source", "echo", "vna")
_ASK_EVERY_S = 0.1


class Lab:
    def __init__(self, home: Path, sim: SimulatedBench, database: Relay | None) -> None:
        self.home, self.sim, self._database = home, sim, database
        self.logs = {role: EmitterLog(sim.instruments[role]) for role in EMITTERS}
        self.reports: list[Report] = []
        self.requests: list[OffRequest] = []
        self.pending: list[Future[Any]] = []
        self.closing = threading.Event()
        variables = environment(home) | ({"LABCTL_DATABASE_URL": database.url} if database else {})
        # Each in a session of its own, as from a terminal. Linux shares the cores out by session, so otherwise all the
        # labs' daemons and commands would split one share between them.
        self._apart = {"env": variables, "start_new_session": True}
        self._write_lock: sqlite3.Connection | None = None
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {Home.at(home).token()}"}, verify=False, timeout=60
        )
        (home / "bench.toml").write_text(sim.bench_file())
        self.start_daemon()

    def start_daemon(self) -> None:
        """A predecessor's worker or watchdog may hold the instruments for some seconds more."""
        arguments, deadline = command("serve", "--bench", self.home / "bench.toml", "--port", 0), time.monotonic() + 90
        while True:
            with (self.home / "daemon.log").open("a") as log:
                self.daemon = subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=log, **self._apart)
            with self.daemon.stdout as output:
                ready = json.loads(output.readline())
            if "url" in ready:
                self._url = f"{ready['url']}/api/v1"
                return
            self.daemon.wait()
            if time.monotonic() > deadline:
                raise RuntimeError(ready["error"])

    def ask(self, method: str, route: str, body: object = None) -> httpx.Response:
        return self._http.request(method, self._url + route, json=body)

    def state(self) -> dict[str, Any]:
        state = self.ask("GET", "/bench").raise_for_status().json()
        self.reports.append(Report(time.monotonic(), state["rf"]))
        return state

    def keep_asking(self) -> None:
        while not self.closing.wait(_ASK_EVERY_S):
            with contextlib.suppress(httpx.TransportError):
                self.state()

    def meanwhile(self, work: Callable[[], object]) -> None:
        self.pending.append(in_background(work))

    def request_off(self, route: str, body: object = None, *, ends_a_task: bool = False) -> None:
        """Only a refusal for the bench's state excuses it, and never one for the database's."""
        request = OffRequest(route, time.monotonic(), ends_a_task)
        self.requests.append(request)

        def send() -> None:
            if self.ask("POST", route, body).status_code == httpx.codes.CONFLICT:
                self.requests.remove(request)

        self.meanwhile(send)

    def stop_by_command(self) -> None:
        """Timed from the start of its process."""
        self.requests.append(OffRequest("labctl stop", time.monotonic()))
        self.meanwhile(lambda: subprocess.run(command("stop"), capture_output=True, check=False, **self._apart))

    def switch_by_hand(self, role: str, on: bool) -> None:
        with (emitter := self.sim.instruments[role]).lock:
            emitter.rf_on = on
            emitter.record()

    def process(self, module: str) -> psutil.Process | None:
        for child in psutil.Process(self.daemon.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if module in child.cmdline():
                    return child
        return None

    def begin_outage(self, *, frozen: bool) -> None:
        """SQLite's only kind of outage is a writer that does not finish."""
        if self._database:
            self._database.freeze() if frozen else self._database.take_down()
        elif not self._write_lock:
            self._write_lock = sqlite3.connect(self.home / "labctl.db", timeout=30, isolation_level=None)
            self._write_lock.execute("BEGIN IMMEDIATE")

    def end_outage(self) -> None:
        if self._database:
            self._database.heal()
        elif self._write_lock:
            self._write_lock.close()
            self._write_lock = None


@contextlib.contextmanager
def running_lab(home: Path, postgresql: str | None, *, single_session: bool) -> Iterator[Lab]:
    with SimulatedBench() as sim, relayed_database(postgresql) if postgresql else contextlib.nullcontext() as database:
        if single_session:
            sim.faults.add(*(f"{role}:single-session" for role in sim.instruments))
        lab = Lab(home, sim, database)
        asking = in_background(lab.keep_asking)
        try:
            yield lab
        finally:
            lab.closing.set()
            lab.end_outage()
            lab.daemon.terminate()
            lab.daemon.wait()
        asking.result()
