"""Finds the ISR at which Qf falls to a given value, for each signal at each frequency."""

import bisect
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from labctl.campaigns.campaign_file import Campaign
from labctl.campaigns.planners.options import ThresholdOptions
from labctl.campaigns.planners.probe import Known, Probe
from labctl.domain.interference import Interference
from labctl.domain.thresholds import Finding

_GUESSES = 4  # after so many captures, every other one halves what is left, which bounds the cost of a cliff
_SHAPE_POINTS = 200
_LEAST_SLOPE = 0.04  # of Qf per dB, as assumed until a threshold has been found
_Shape = list[tuple[float, float]]  # Qf, and how far above their threshold, of the captures at earlier frequencies


@dataclass(frozen=True)
class Bracket:
    """What the captures of one signal at one frequency say. The lowest failure counts, whatever passes above it."""

    levels_db: Sequence[float]
    qf: dict[float, float]  # by level
    target_qf: float
    passes_db: float | None
    fails_db: float | None

    @classmethod
    def of(cls, tone: Interference, levels_db: Sequence[float], known: Known, target_qf: float) -> Self:
        qf = {db: found for db in levels_db if (found := known.get(replace(tone, isr_db=db))) is not None}
        fails_db = min((db for db in qf if qf[db] < target_qf), default=None)
        passes_db = max((db for db in qf if fails_db is None or db < fails_db), default=None)
        return cls(levels_db, qf, target_qf, passes_db, fails_db)

    @property
    def span_db(self) -> tuple[float, float]:
        """The threshold lies in it."""
        return (
            -math.inf if self.passes_db is None else self.passes_db,
            math.inf if self.fails_db is None else self.fails_db,
        )

    @property
    def open_db(self) -> list[float]:
        """The levels that would narrow it."""
        low_db, high_db = self.span_db
        return [db for db in self.levels_db if low_db < db < high_db]

    @property
    def finding(self) -> Finding:
        if self.open_db:
            return Finding.UNRESOLVED
        return Finding.ABOVE if self.fails_db is None else Finding.BELOW if self.passes_db is None else Finding.FOUND

    @property
    def threshold_db(self) -> float | None:
        return self.crossing_db(self.target_qf) if self.finding == Finding.FOUND else None

    def crossing_db(self, qf: float) -> float:
        """Where the line through its two ends has this Qf."""
        low_db, high_db = self.span_db
        return low_db + (high_db - low_db) * (self.qf[low_db] - qf) / (self.qf[low_db] - self.qf[high_db])


def find_thresholds(campaign: Campaign, options: ThresholdOptions, probe: Probe) -> None:
    """Works outwards from the carrier. A radar is mostly weakest there, so each start lies below the next threshold."""
    ladders, carrier_hz = campaign.ladders(), campaign.radar.carrier_hz
    points_left, waveforms = campaign.points, defaultdict[Interference, list[Interference]](list)
    for tone in ladders:
        waveforms[replace(tone, frequency_hz=0)].append(tone)
    for tones in waveforms.values():
        shape, starts_db = _Shape(), dict[bool, float]()
        for tone in sorted(tones, key=lambda tone: abs(tone.frequency_hz - carrier_hz)):
            probe.foresee(points_left)
            side = tone.frequency_hz > carrier_hz
            start_db = starts_db.get(side, starts_db.get(not side, -math.inf))
            bracket = _search(probe, tone, ladders[tone].levels_db, options, start_db, shape)
            if (found_db := bracket.threshold_db) is not None:
                shape = [*shape, *((qf, db - found_db) for db, qf in bracket.qf.items())][-_SHAPE_POINTS:]
            # Beside a frequency that did no harm this one may, so the highest level is not the first.
            starts_db[side] = bracket.span_db[0] - options.max_step_db * (bracket.finding == Finding.ABOVE)
            starts_db.setdefault(not side, starts_db[side])
            points_left -= ladders[tone].likely_points


def _search(
    probe: Probe,
    tone: Interference,
    levels_db: Sequence[float],
    options: ThresholdOptions,
    start_db: float,
    shape: _Shape,
) -> Bracket:
    """A level that cannot be measured ends it, since its neighbours are unlikely to fare better."""
    while open_db := (bracket := Bracket.of(tone, levels_db, probe.known, options.qf)).open_db:
        aim_db = _aim_db(bracket, shape) if bracket.qf else start_db
        if bracket.passes_db is not None:
            aim_db = min(aim_db, bracket.passes_db + options.max_step_db)
        level_db = open_db[max(0, bisect.bisect_right(open_db, aim_db + 1e-6) - 1)]
        if probe.measure(replace(tone, isr_db=level_db)) is None:
            break
    return bracket


def _aim_db(bracket: Bracket, shape: _Shape) -> float:
    """Where the threshold seems to be."""
    qf, target_qf, open_db = bracket.qf, bracket.target_qf, bracket.open_db
    enclosed = bracket.passes_db is not None and bracket.fails_db is not None
    if len(qf) >= _GUESSES and len(qf) % 2 == 0 and (len(qf) > _GUESSES or len(open_db) > 2 * _GUESSES):
        return open_db[len(open_db) // 2]
    if enclosed and not shape:
        return bracket.crossing_db(target_qf)
    ends_db = [db for db in bracket.span_db if db in qf]
    if not shape:
        return ends_db[0] + _secant_db(bracket, ends_db[0])
    # Frequency mostly shifts the curve of Qf against ISR, and keeps its shape.
    qfs, offsets_db = np.sort([q for q, _ in shape]), -np.sort([-db for _, db in shape])
    nearest_db = min(ends_db, key=lambda db: abs(qf[db] - target_qf))
    if qfs[0] <= qf[nearest_db] <= qfs[-1]:
        return nearest_db - float(np.interp(qf[nearest_db], qfs, offsets_db))
    if enclosed:
        return bracket.crossing_db(target_qf)
    edge = 0 if qf[nearest_db] < qfs[0] else -1
    return nearest_db - float(offsets_db[edge] * (qf[nearest_db] - target_qf) / ((qfs[edge] - target_qf) or 1e-9))


def _secant_db(bracket: Bracket, end_db: float) -> float:
    """How far the threshold is from the one end that is known."""
    other_db = min((db for db in bracket.qf if db != end_db), key=lambda db: abs(db - end_db), default=None)
    slope = 0.0 if other_db is None else (bracket.qf[other_db] - bracket.qf[end_db]) / (end_db - other_db)
    return (bracket.qf[end_db] - bracket.target_qf) / max(slope, _LEAST_SLOPE)
