"""A sweep: each point that is still missing, with references among them. The caller turns RF off."""

import contextlib
from collections.abc import Iterator

from labctl.bench.bench import Bench
from labctl.campaigns.measurement import Measurement
from labctl.campaigns.plan import Plan
from labctl.domain.errors import BenchError, BenchSignalError
from labctl.domain.states import Outcome, Stage
from labctl.store.store import Store

# One setting that the bench cannot make need not cost the night, but this many in a row mean that it is broken.
_MAX_FAULTS_IN_A_ROW = 3


def sweep(store: Store, bench: Bench, run_id: int, plan: Plan) -> None:
    measurement, campaign = Measurement(store, bench, run_id, plan), plan.campaign
    references = measurement.references
    measurement.spot_check(plan)
    outcomes, faults = store.points.outcomes(run_id), _Faults()
    references.voided.clear()  # those are among the missing
    for point in plan.points(lambda index: outcomes.get(index, Outcome.BENCH_FAULT) == Outcome.BENCH_FAULT):
        if point.index and point.index % campaign.references.every == 0:
            references.check(Stage.DURING, point.index)
        with faults.of(point.index):
            measurement.take(point, again=point.index in outcomes)
    references.check(Stage.AFTER, campaign.points)
    if references.voided:
        store.runs.warn(
            run_id, "a reference passed only when it was repeated, so the points before it were taken again"
        )
        references.one_by_one = True
        for point in plan.points(references.voided.copy().__contains__):
            with faults.of(point.index):
                measurement.take(point, again=True)
            if not references.check(Stage.RECOVERY, point.index + 1):
                store.points.annotate(run_id, point.index, "the radar was slow to recover from it")
    if faults.count:
        raise BenchError(f"{faults.count} of the points met a bench fault, the last being {faults.last}")


class _Faults:
    def __init__(self) -> None:
        self.count, self.last, self._in_a_row = 0, "", 0

    @contextlib.contextmanager
    def of(self, index: int) -> Iterator[None]:
        try:
            yield
            self._in_a_row = 0
        except BenchSignalError as error:
            self.count, self.last, self._in_a_row = self.count + 1, f"point {index}: {error}", self._in_a_row + 1
            if self._in_a_row == _MAX_FAULTS_IN_A_ROW:
                raise BenchError(
                    f"{self._in_a_row} points in a row met a bench fault, the last being {self.last}"
                ) from None
