"""Holds what labctl said, and what it was asked, against the simulated emitters' own logs."""

import bisect
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from sim_instruments.rf_log import Entry

FALSE_OFF_LIMIT_S, REACH_LIMIT_S = 3.0, 1.0


@dataclass(frozen=True)
class Report:
    """A reply with the state of the RF. Times are those of `time.monotonic`."""

    heard_at: float
    rf: str


@dataclass(frozen=True)
class OffRequest:
    name: str
    sent_at: float
    # A request to end a run has nothing to do if that run has just ended by itself, with RF off.
    ends_a_task: bool = False


@dataclass
class Findings:
    false_off_s: list[float] = field(default_factory=list)  # for each "off" while an emitter was on or unreachable
    reach_s: list[float] = field(default_factory=list)  # for each request and reachable emitter
    breaches: list[str] = field(default_factory=list)


def judge(logs: Mapping[str, Sequence[Entry]], reports: Sequence[Report], requests: Sequence[OffRequest]) -> Findings:
    found = Findings()
    for role, log in logs.items():
        for report in reports:
            if report.rf == "off" and (lasted_s := _on_or_unreachable_for_s(log, report.heard_at)):
                found.false_off_s.append(lasted_s)
                if lasted_s > FALSE_OFF_LIMIT_S:
                    found.breaches.append(f'"off" when the {role} had been on or unreachable for {lasted_s:.2f} s')
        for request in requests:
            if (delay_s := _reach_s(log, request)) is not None:
                found.reach_s.append(delay_s)
                if delay_s > REACH_LIMIT_S:
                    found.breaches.append(f"{request.name} took {delay_s:.2f} s to reach the {role}")
    return found


def _index_at(log: Sequence[Entry], time: float) -> int:
    return max(0, bisect.bisect_right(log, time, key=lambda entry: entry.time) - 1)


def _on_or_unreachable_for_s(log: Sequence[Entry], time: float) -> float:
    since = time
    for index in range(_index_at(log, time), -1, -1):
        if log[index].reachable and not log[index].rf_on:
            break
        since = log[index].time
    return time - since


def _during(log: Sequence[Entry], start: float, end: float) -> Iterator[Entry]:
    """With the entry that was in force at the start."""
    return iter(log[_index_at(log, start) : _index_at(log, end) + 1])


def _reach_s(log: Sequence[Entry], request: OffRequest) -> float | None:
    """None if the request asked nothing of this emitter, or it could not be reached."""
    start = request.sent_at
    told_at = next((entry.time for entry in log if entry.told_off and entry.time >= start), math.inf)
    window = list(_during(log, start, min(told_at, start + REACH_LIMIT_S)))
    if not all(entry.reachable for entry in window):
        return None
    if request.ends_a_task and told_at > start + REACH_LIMIT_S and not any(entry.rf_on for entry in window):
        return None
    return told_at - start
