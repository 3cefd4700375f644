"""Finds the worst timing of each triggered waveform against the radar's pulses, by trying them. No rule predicts it."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from labctl.bench.bench import Bench
from labctl.campaigns.baseline import Baseline
from labctl.campaigns.control import harmful_isr_db
from labctl.campaigns.plan import Plan
from labctl.campaigns.sweeps import tone_of
from labctl.domain.interference import Interference, tag_of
from labctl.domain.records import Timing
from labctl.sar.signals import SIGNALS

# Steps of the golden ratio leave no gap of a tenth of the period after 13, and fall in with no period's harmonics.
_GOLDEN = (math.sqrt(5) - 1) / 2
_FIRST_TRIES, _SPREAD_TRIES, _MOST_TRIES = 13, 18, 22
_SLIGHT_QF = 0.01  # a difference that is not worth pursuing
_FINEST_STEP = 0.025  # of a period, at first, on either side of the worst so far
_FURTHEST_STRETCH = 2


def most_timing_captures(plan: Plan) -> int:
    return sum(_MOST_TRIES + 2 * (len(stretch) - 1) for stretch in _stretches(plan))


def find_timings(bench: Bench, plan: Plan, baseline: Baseline) -> Iterator[Timing]:
    """Searches once in each stretch of frequency. A setting with no timing of its own keeps its signal's rule."""
    for searched, *others in _stretches(plan):
        yield (found := _Tries(bench, plan, baseline, searched).search())
        # What is worst at one frequency can be harmless at the next, so each compares it with the rule.
        for setting in others if found.delay_periods else ():
            tries = _Tries(bench, plan, baseline, setting)
            tries.take(0.0)
            tries.take(found.delay_periods)
            if (timing := tries.result()).delay_periods:
                yield timing


def _stretches(plan: Plan) -> list[list[Interference]]:
    """The campaign's triggered settings, each at its level that should harm without saturating.

    A stretch has one waveform, and is as wide as that or the radar's chirp. Its first is the nearest to the carrier.
    """
    campaign, radar, telling_db = plan.campaign, plan.campaign.radar, harmful_isr_db(plan.capture) - 3
    by_tone: dict[Interference, Interference] = {}
    for sweep in campaign.offered():
        if campaign.synchronise and SIGNALS[sweep.signal].start_s:
            isr_db = min(sweep.isr_db, key=lambda db: abs(db - telling_db))
            for setting in sweep.model_copy(update={"isr_db": (isr_db,)}).settings():
                rival = by_tone.get(tone := tone_of(setting), setting)
                by_tone[tone] = min(rival, setting, key=lambda one: abs(one.isr_db - telling_db))
    stretches = defaultdict[object, list[Interference]](list)
    for setting in sorted(by_tone.values(), key=lambda one: abs(one.frequency_hz - radar.carrier_hz)):
        place = round((setting.frequency_hz - radar.carrier_hz) / max(setting.bandwidth_hz, radar.bandwidth_hz))
        place = max(-_FURTHEST_STRETCH, min(_FURTHEST_STRETCH, place))
        stretches[setting.signal, setting.bandwidth_hz, setting.period_s, place].append(setting)
    return list(stretches.values())


class _Tries:
    """Of one setting, at delays in periods after the start that its signal's rule gives."""

    def __init__(self, bench: Bench, plan: Plan, baseline: Baseline, setting: Interference) -> None:
        self._bench = bench
        self._plan = plan
        self._baseline = baseline
        self._setting = setting
        self._qf: dict[float, float] = {}

    def take(self, delay: float) -> None:
        stimulus = replace(self._plan.stimulus(self._setting, delay % 1), dwell_s=0.0)
        tag = tag_of(self._plan.campaign.seed, "timing", self._setting, len(self._qf))
        self._qf[delay % 1] = self._baseline.qf_of(self._bench.capture_point(stimulus, tag).image)

    def search(self) -> Timing:
        for number in range(_FIRST_TRIES):
            self.take(number * _GOLDEN)
        if max(self._qf.values()) - min(self._qf.values()) >= _SLIGHT_QF:
            for number in range(_FIRST_TRIES, _SPREAD_TRIES):
                self.take(number * _GOLDEN)
            for halvings in range((_MOST_TRIES - _SPREAD_TRIES) // 2):
                centre, step = self._worst(), _FINEST_STEP / 2**halvings
                self.take(centre - step)
                self.take(centre + step)
        return self.result()

    def result(self) -> Timing:
        """The rule stands unless another timing is clearly worse."""
        lowest_qf, highest_qf = min(self._qf.values()), max(self._qf.values())
        delay = self._worst() if self._qf[0.0] - lowest_qf >= _SLIGHT_QF else 0.0
        found = {"tries": len(self._qf), "lowest_qf": lowest_qf, "highest_qf": highest_qf}
        return Timing(setting=vars(self._setting), delay_periods=delay, **found)

    def _worst(self) -> float:
        return min(self._qf, key=self._qf.__getitem__)
