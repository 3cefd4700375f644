"""All that a planner sees of a run: what has been measured, and a way to measure more."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from labctl.campaigns.sweeps import Ladder, tone_of
from labctl.domain.interference import Interference

# Each setting's mean Qf, in the order of capture. None is for a bench fault or a skipped point.
Known = dict[Interference, float | None]


@dataclass(frozen=True)
class Probe:
    """A planner's choices follow from `known` alone, so running it again continues where it was cut short."""

    known: Known
    capture: Callable[[Interference], float | None]
    foresee: Callable[[int], None] = lambda points_left: None
    rest: Callable[[], None] = lambda: None  # comes before a long computation

    def measure(self, setting: Interference) -> float | None:
        if setting not in self.known:
            self.known[setting] = self.capture(setting)
        return self.known[setting]


def mean_qf(repeats: list[float | None]) -> float | None:
    return None if None in repeats else statistics.fmean(qf or 0 for qf in repeats)


def known_of(points: Iterable[tuple[Interference, float | None]], ladders: Mapping[Interference, Ladder]) -> Known:
    """The settings that have all of their repeats."""
    repeats = defaultdict[Interference, list[float | None]](list)
    for setting, qf in points:
        repeats[setting].append(qf)
    return {s: mean_qf(found) for s, found in repeats.items() if len(found) == ladders[tone_of(s)].repeats}
