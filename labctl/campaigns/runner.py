"""A sweep: each point that is still missing, with references among them. The caller turns RF off."""

import itertools
import statistics
from collections.abc import Iterable

from labctl.bench.bench import Bench
from labctl.campaigns.measurement import Captured, Measurement
from labctl.campaigns.plan import Plan, PlannedPoint
from labctl.campaigns.planners.options import AdaptiveOptions, ThresholdOptions
from labctl.campaigns.planners.probe import Probe, known_of, mean_qf
from labctl.campaigns.planners.threshold import find_thresholds
from labctl.campaigns.spreading import captured_ahead
from labctl.campaigns.sweeps import tone_of
from labctl.campaigns.thresholds import check_clear_of_clean
from labctl.campaigns.timing import find_timings
from labctl.cluster import Map
from labctl.domain.errors import BenchError, BenchSignalError
from labctl.domain.interference import Interference
from labctl.domain.states import Outcome, Stage
from labctl.store.store import Store
lazy from labctl.campaigns.planners.adaptive import adapt

# One setting that the bench cannot make need not cost the night, but this many in a row mean that it is broken.
_MAX_FAULTS_IN_A_ROW = 3
_FITTING_S = 300


def sweep(store: Store, bench: Bench, run_id: int, plan: Plan, spread: Map | None = None) -> str:
    """Returns a remark on how it ended. With `spread`, a grid's points are captured on other simulated benches."""
    run = _Sweep(store, bench, run_id, plan, spread)
    run.retake(sorted(k for k, outcome in store.points.outcomes(run_id).items() if outcome == Outcome.BENCH_FAULT))
    remark = run.follow_planner()
    run.evidence.check(Stage.AFTER, store.runs.get(run_id).points_total)
    if run.references.voided:
        store.runs.warn(
            run_id, "a reference passed only when it was repeated, so the points before it were taken again"
        )
        run.references.one_by_one = True
        run.retake(sorted(run.references.voided))
        run.references.voided.clear()
        remark = run.follow_planner()  # its choices rested on the scores that were replaced
    if run.faults:
        raise BenchError(f"{run.faults} of the points met a bench fault, the last being {run.last_fault}")
    return remark


class _Sweep:
    def __init__(self, store: Store, bench: Bench, run_id: int, plan: Plan, spread: Map | None) -> None:
        self._store, self._rig, self._run_id, self._plan, self._campaign = store, bench.rig, run_id, plan, plan.campaign
        self._measurement, self._spread = Measurement(store, bench, run_id, plan), spread
        self.references = self._measurement.references
        self.evidence = self._measurement.evidence
        self.faults, self.last_fault, self._in_a_row = 0, "", 0
        self.evidence.begin()
        plan.set_timings(timings := store.runs.detail(run_id).timings)
        self._measurement.spot_check(plan)
        if not timings:
            self._find_timings(bench)
        self.references.voided.clear()  # those are among the bench faults

    def _find_timings(self, bench: Bench) -> None:
        """They are kept only once the bench has proved sound, since every later point rests on them."""
        if timings := list(find_timings(bench, self._plan, self.references.baseline)):
            self.evidence.check(Stage.RECOVERY, self._store.runs.get(self._run_id).points_done)
            self._store.runs.set_timings(self._run_id, timings)
            self._plan.set_timings(timings)

    def follow_planner(self) -> str:
        """Returns a remark on how it ended."""
        if self._campaign.adaptive:
            return self._adapt(self._campaign.adaptive)
        if self._campaign.threshold:
            self._find_thresholds(self._campaign.threshold)
        else:
            self._fill_grid()
        return "Dask's workers captured its points." if self._spread else ""

    def _fill_grid(self) -> None:
        outcomes = self._store.points.outcomes(self._run_id)

        def missing(index: int) -> bool:
            return index not in outcomes

        ahead: Iterable[Captured | None] = itertools.repeat(None)
        if self._spread:
            ahead = captured_ahead(self._spread, self._store, self._run_id, self._plan, missing)
        for point, captured in zip(self._plan.points(missing), ahead, strict=False):
            self._take(point, ahead=captured)

    def _find_thresholds(self, options: ThresholdOptions) -> None:
        clean_qf = self.references.baseline.qf
        check_clear_of_clean(options.qf, statistics.fmean(clean_qf), statistics.stdev(clean_qf))
        find_thresholds(self._campaign, options, probe := self._probe())
        probe.foresee(0)

    def _adapt(self, options: AdaptiveOptions) -> str:
        attained = adapt(self._campaign, options, probe := self._probe())
        probe.foresee(0)
        if options.accuracy and not attained.accurate and not (self.faults or self.references.voided):
            self._store.runs.warn(self._run_id, f"the budget ran out before the accuracy of {options.accuracy:g}")
        remark = f"The adaptive planner {'reached its accuracy' if attained.accurate else 'spent its budget'}."
        if attained.rmse is None:
            return remark
        return f"{remark} It predicted its last points with an RMSE of {attained.rmse:.4f} before measuring them."

    def retake(self, indices: Iterable[int]) -> None:
        for index in indices:
            self._take(self._plan.repeat_of(self._store.points.get(self._run_id, index)), again=True)

    def _probe(self) -> Probe:
        """Points are numbered in the order in which they are picked."""
        self._rest()
        store, run_id, ladders = self._store, self._run_id, self._campaign.ladders()
        taken = {(point.interference, point.setting["repeat"]): point.qf for point in store.points.stored(run_id)}
        total, foreseen = store.runs.get(run_id).points_total, 0

        def capture(setting: Interference) -> float | None:
            repeats = range(ladders[tone_of(setting)].repeats)
            for repeat in (repeat for repeat in repeats if (setting, repeat) not in taken):
                count(max(foreseen, len(taken) + 1))
                taken[setting, repeat] = self._take(self._plan.point(len(taken), self._plan.stimulus(setting), repeat))
            return mean_qf([taken[setting, repeat] for repeat in repeats])

        def count(points: int) -> None:
            nonlocal total
            if points != total:
                store.runs.set_total(run_id, total := points)

        def foresee(points_left: int) -> None:
            """It is stored with the next capture, so that going over old ground does not move the total."""
            nonlocal foreseen
            foreseen = len(taken) + points_left
            if not points_left:
                count(foreseen)

        return Probe(known_of(((s, qf) for (s, _), qf in taken.items()), ladders), capture, foresee, self._rest)

    def _rest(self) -> None:
        """Before a long computation. The source is already off, and the next capture restores the echo."""
        self._rig.attempt(lambda: self._rig.emitters.off("echo"))
        self._rig.observer.expect(_FITTING_S)

    def _take(self, point: PlannedPoint, *, again: bool = False, ahead: Captured | None = None) -> float | None:
        """Its Qf, or None after a bench fault."""
        references, qf = self.references, None
        if point.index and point.index % self._campaign.references.every == 0 and not references.one_by_one:
            self.evidence.check(Stage.DURING, point.index)
        try:
            qf, self._in_a_row = self._measurement.take(point, again=again, ahead=ahead), 0
        except BenchSignalError as error:
            self.faults, self._in_a_row = self.faults + 1, self._in_a_row + 1
            self.last_fault = f"point {point.index}: {error}"
            if self._in_a_row == _MAX_FAULTS_IN_A_ROW:
                raise BenchError(
                    f"{self._in_a_row} points in a row met a bench fault, the last being {self.last_fault}"
                ) from None
        if references.one_by_one and not self.evidence.check(Stage.RECOVERY, point.index + 1):
            self._store.points.annotate(self._run_id, point.index, "the radar was slow to recover from it")
        return qf
