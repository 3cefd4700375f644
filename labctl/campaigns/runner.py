"""A sweep: each point that is still missing, with references among them. The caller turns RF off."""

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
    outcomes = store.points.outcomes(run_id)
    done = {index for index, outcome in outcomes.items() if outcome != Outcome.BENCH_FAULT}
    faults, in_a_row, last_fault = 0, 0, ""
    for point in plan.points(but=done):
        if point.index and point.index % campaign.references.every == 0:
            measurement.references.check(Stage.DURING, point.index)
        try:
            measurement.take(point, again=point.index in outcomes)
            in_a_row = 0
        except BenchSignalError as error:
            faults, in_a_row, last_fault = faults + 1, in_a_row + 1, f"point {point.index}: {error}"
            if in_a_row == _MAX_FAULTS_IN_A_ROW:
                raise BenchError(f"{in_a_row} points in a row met a bench fault, the last being {last_fault}") from None
    measurement.references.check(Stage.AFTER, campaign.points)
    if faults:
        raise BenchError(f"{faults} of the points met a bench fault, the last being {last_fault}")
