"""What a run of the threshold planner has found."""

from enum import StrEnum

from labctl.domain.records import Record
from labctl.domain.states import Verdict


class Finding(StrEnum):
    FOUND = "found"
    ABOVE = "above"  # the highest level passed
    BELOW = "below"  # the lowest level failed
    UNRESOLVED = "unresolved"  # the search has not got there, or met a bench fault or a skipped point


class Threshold(Record):
    """Of one signal at one frequency. One row of a CSV file, in the order of its columns."""

    waveform: str  # the signal, the bandwidth and the period, in words
    signal: str
    frequency_hz: float
    bandwidth_hz: float
    period_s: float
    qf: float
    finding: Finding
    threshold_db: float | None  # only where it was found
    passes_at_db: float | None  # the highest captured ISR under the lowest that failed
    fails_at_db: float | None
    limit_db: float | None
    margin_db: float | None  # the threshold less the limit
    verdict: Verdict | None
    points: int
    summary: str  # the finding in words


class Thresholds(Record):
    qf: float
    limit: list[tuple[float, float]]  # the line's corners, as frequency and ISR
    required_margin_db: float
    thresholds: list[Threshold]  # by waveform, and then by rising frequency

    def by_waveform(self) -> dict[str, list[Threshold]]:
        found: dict[str, list[Threshold]] = {}
        for threshold in self.thresholds:
            found.setdefault(threshold.waveform, []).append(threshold)
        return found
