"""One seeded sequence: what operators and mishaps do to a lab, each step chosen from those that its state allows."""

import contextlib
import random
import signal
import time
from collections.abc import Callable
from typing import Any

import psutil

from benchmarks.rf_safety.judge import REACH_LIMIT_S, Findings, judge
from benchmarks.rf_safety.lab import EMITTERS, Lab

_STEPS = 8
_LINK_FAULTS = ("hang", "unplugged", "late-packets")
_PAUSES_S = (0, 0.02, 0.1, 0.3, 0.6, 1.2)
_OUTLASTS_A_READING_S = 3.4
_SETTLES_WITHIN_S = 60
_WORKER, _WATCHDOG = "labctl.campaigns.worker", "labctl.bench.watchdog"
_RADAR = {"pulse_width": "2 us", "range": "1 km", "image_rows": 32, "image_columns": 32}
_TONE = {"signal": "cw", "frequency": "9.1 GHz", "isr_db": 0}
_MANUAL = {"radar": _RADAR, "retrain": False, "sweep": [_TONE]}
_SWEEP = _MANUAL | {"dwell": "0.15 s", "repeats": 100}
_RCS = {"kind": "rcs", "vna": {"start": "8 GHz", "stop": "12 GHz", "points": 201, "if_bandwidth": "10 Hz"}}
_RCS |= {"target": {"name": "sphere", "diameter": "300 mm"}, "retrain": False}

type Step = tuple[str, float, Callable[[], object]]  # its name, its odds, and the doing of it


class Sequence:
    def __init__(self, lab: Lab, seed: int) -> None:
        self._lab = lab
        self._chance = random.Random(seed)
        self._healers: dict[str, Callable[[], object]] = {}  # one for each harm that lasts
        self.steps: list[str] = []

    def play(self) -> Findings:
        lab, chance = self._lab, self._chance
        lab.reports.clear()
        lab.requests.clear()
        if chance.random() < 0.7:
            chance.choice([self._sweep, self._sweep, self._start_manual, self._measure_rcs])()
        long_pause = chance.randrange(1, _STEPS)
        for number in range(_STEPS):
            names, odds, doings = zip(*self._possible(lab.state()), strict=True)
            [index] = chance.choices(range(len(names)), odds)
            self.steps.append(names[index])
            doings[index]()
            time.sleep(_OUTLASTS_A_READING_S if number == long_pause else chance.choice(_PAUSES_S))
        self._let_requests_land()
        settled = self._settle()
        found = judge({role: log.entries for role, log in lab.logs.items()}, list(lab.reports), lab.requests)
        if not settled:
            found.breaches.append(f"RF was not off, and reported so, once all was mended: {lab.state()}")
        return found

    def _possible(self, state: dict[str, Any]) -> list[Step]:
        lab, role = self._lab, self._chance.choice(EMITTERS)
        steps: list[Step] = [
            ("stop", 2, lambda: lab.request_off("/bench/stop")),
            ("stop by command", 0.5, lab.stop_by_command),
            (f"{role} on by hand", 3, lambda: lab.switch_by_hand(role, True)),
            ("kill the worker", 0.7, lambda: self._signal(_WORKER, signal.SIGKILL)),
            ("kill the watchdog", 0.3, lambda: self._signal(_WATCHDOG, signal.SIGKILL)),
            *((f"{role} {kind}", 1.2, lambda kind=kind: self._harm(role, kind)) for kind in _LINK_FAULTS),
            *((f"mend {harm}", 1.5, lambda harm=harm: self._healers.pop(harm)()) for harm in self._healers),
        ]
        if "database" not in self._healers:
            steps += [("freeze the database", 1, lambda: self._outage(frozen=True))]
            steps += [("take the database down", 1, lambda: self._outage(frozen=False))]
        if not self._healers:
            steps += [("kill the daemon", 0.3, self._restart_daemon)]
        if "single-session" not in lab.sim.source.conditions:  # or the frozen worker would hold the only session
            steps += [("freeze the worker", 0.7, self._freeze_worker)]
        for name, present, route in (
            ("rearm", state["stopped_at"], "/bench/rearm"),
            ("release", state["hold"], "/bench/hold"),
            ("clear the alarm", state["alarm"], "/bench/alarm"),
        ):
            if present:
                steps += [(name, 3, lambda route=route: lab.ask("POST" if "rearm" in route else "DELETE", route))]
        if not state["hold"]:
            steps += [("hold", 1.5, lambda: lab.ask("PUT", "/bench/hold", {}))]
        if state["rf"] != "live":
            steps += [("off", 1.5, lambda: lab.request_off("/bench/off")), ("sweep", 3, self._sweep)]
            steps += [("manual", 1, self._start_manual)]
        elif state["activity"]:
            run = f"/runs/{state['activity'].split()[1]}"
            for verb in ("cancel", "pause"):
                steps += [(verb, 3, lambda verb=verb: lab.request_off(f"{run}/{verb}", ends_a_task=True))]
            if state["holding"]:
                steps += [("end", 6, lambda: lab.request_off(f"{run}/commands", {"end": True}, ends_a_task=True))]
        return steps

    def _sweep(self) -> None:
        self._start("/runs", _SWEEP)

    def _measure_rcs(self) -> None:
        self._lab.sim.vna.set_condition("slow", True)
        self._start("/runs", _RCS)

    def _start_manual(self) -> None:
        self._start("/manual-runs", _MANUAL)

    def _start(self, route: str, campaign: dict[str, Any]) -> None:
        """On a sound and free bench it waits for the RF, so that the steps which follow meet it."""
        lab, deadline = self._lab, time.monotonic() + 3
        lab.meanwhile(lambda: lab.ask("POST", route, {"campaign": campaign}))
        if not (self._healers or lab.state()["held"]):
            while not (lab.sim.source.rf_on or lab.sim.vna.rf_on) and time.monotonic() < deadline:
                time.sleep(0.01)

    def _harm(self, role: str, kind: str) -> None:
        instrument = self._lab.sim.instruments[role]
        instrument.set_condition(kind, True)
        self._healers[f"{role} {kind}"] = lambda: instrument.set_condition(kind, False)

    def _outage(self, *, frozen: bool) -> None:
        self._lab.begin_outage(frozen=frozen)
        self._healers["database"] = self._lab.end_outage

    def _signal(self, module: str, number: int) -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            if process := self._lab.process(module):
                process.send_signal(number)

    def _freeze_worker(self) -> None:
        self._signal(_WORKER, signal.SIGSTOP)
        self._healers["worker"] = lambda: self._signal(_WORKER, signal.SIGCONT)

    def _restart_daemon(self) -> None:
        self._let_requests_land()
        self._lab.daemon.kill()
        self._lab.daemon.wait()
        self._lab.start_daemon()

    def _let_requests_land(self) -> None:
        latest = max((request.sent_at for request in self._lab.requests), default=0)
        time.sleep(max(0, latest + REACH_LIMIT_S - time.monotonic()))

    def _settle(self) -> bool:
        """Mends everything, and clears the bench for the next sequence. Says whether it came to rest with RF off."""
        lab, deadline = self._lab, time.monotonic() + _SETTLES_WITHIN_S
        while self._healers:
            self._healers.popitem()[1]()
        while time.monotonic() < deadline:
            quiet = all(request.done() for request in lab.pending)
            live = lab.ask("GET", "/live").json()
            for run in live["runs"][::-1]:
                lab.ask("POST", f"/runs/{run['id']}/cancel")
            silent = not any(lab.sim.instruments[role].rf_on for role in EMITTERS)
            if quiet and silent and not (live["runs"] or live["bench"]["held"]) and live["bench"]["rf"] == "off":
                lab.pending.clear()
                return True
            for method, route in (("POST", "rearm"), ("DELETE", "hold"), ("DELETE", "alarm")):
                if live["bench"]["held"]:
                    lab.ask(method, f"/bench/{route}")
            time.sleep(0.1)
        return False
