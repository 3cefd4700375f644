"""One point: acquire, store, score and commit, under the outcome that is true of it."""

from dataclasses import dataclass, replace

import numpy as np

from labctl.bench.bench import Bench, Shot
from labctl.campaigns.assessment import Assessor
from labctl.campaigns.evidence import Evidence
from labctl.campaigns.plan import Plan, PlannedPoint
from labctl.campaigns.references import RunReferences
from labctl.domain.errors import BenchError, InputError
from labctl.domain.states import Outcome, Stage
from labctl.scoring.quality import DEFAULT_PROFILE, Comparison
from labctl.store.points import NewPoint, Score
from labctl.store.store import Store


@dataclass(frozen=True)
class Captured:
    """A point that another simulated bench has imaged, and compared with this run's reference."""

    shot: Shot
    compared: Comparison


class Measurement:
    def __init__(self, store: Store, bench: Bench, run_id: int, plan: Plan, *, controlled: bool = True) -> None:
        """Starts with the references, which is when RF first goes on."""
        self._store, self._bench, self._run_id, self._campaign = store, bench, run_id, plan.campaign
        self.references = RunReferences(store, bench, run_id, plan.campaign)
        self.evidence = Evidence(store, bench, run_id, plan, self.references, controlled=controlled)
        self._assessor = Assessor(store, run_id, self.references.baseline.scorer)

    def take(self, point: PlannedPoint, *, again: bool = False, note: str = "", ahead: Captured | None = None) -> float:
        """Its Qf. Raises BenchError once it is committed as a bench fault. `again` is for one that was before."""
        setting = self._campaign.setting_row(point.stimulus.setting, point.repeat)
        row = NewPoint(point.index, setting, Outcome.BENCH_FAULT, point.stimulus.commanded(), tag=point.tag, note=note)
        try:
            shot = ahead.shot if ahead else self._bench.capture_point(point.stimulus, point.tag)
            if shot.image is None:
                shot = self._confirm_no_image(point)
                row = row if shot.image is None else _noted(row, "the first capture gave no image")
            row, score = self._assess(row, shot, ahead.compared if ahead else None)
        except BenchError as error:
            self._store.points.commit(self._run_id, _noted(row, str(error)), None, again=again)
            raise
        self._store.points.commit(self._run_id, row, score, again=again)
        self.evidence.note(score.value)
        return score.value

    def spot_check(self, plan: Plan) -> None:
        """Nothing saw the bench as it was just before a break, so some of the unconfirmed points are tried again.

        They are the weakest, which would show a harmed radar the most, and all from the last that shows harm, since a
        cable may have been off for any of those.
        """
        indices = np.array(sorted(self._store.points.unconfirmed(self._run_id)), int)
        tail = sorted(
            self._store.points.chosen(self._run_id, indices, DEFAULT_PROFILE.name), key=lambda p: p.captured_at
        )
        if not (scored := [point for point in tail if point.outcome == Outcome.SCORED]):
            return
        weakest = min(reversed(scored), key=lambda point: point.setting["isr_db"])
        last_harmed = max((k for k, point in enumerate(scored) if self.evidence.shows_harm(point.qf or 0)), default=0)
        for stored in (point for k, point in enumerate(scored) if point is weakest or k >= last_harmed):
            point = plan.repeat_of(stored)
            image = self._bench.capture_point(point.stimulus, point.tag).image
            self.evidence.note(self.references.baseline.qf_of(image))
            if not self.references.baseline.repeats(image, stored.qf or 0, self._campaign.references):
                self.references.void_unconfirmed(f"point {point.index} scored otherwise after the resume")
                break
        self.evidence.check(Stage.RECOVERY, point.index)

    def _confirm_no_image(self, point: PlannedPoint) -> Shot:
        """It is the interference's doing only if it happens twice, and the radar images cleanly after each time."""
        self.references.check(Stage.RECOVERY, point.index)
        if (shot := self._bench.capture_point(point.stimulus, point.tag)).image is None:
            self.references.check(Stage.RECOVERY, point.index)
        return shot

    def _assess(self, row: NewPoint, shot: Shot, compared: Comparison | None) -> tuple[NewPoint, Score]:
        observed: dict[str, object] = {"read_back_dbm": shot.read_back_dbm}
        if self._campaign.keep_raw and shot.raw is not None:
            observed["raw"] = self._store.artefacts.put_array(shot.raw)
        row = replace(row, observed=observed, reference_id=self.references.last_id)
        try:
            return self._assessor(row, shot.image, compared)
        except InputError as error:
            raise BenchError(f"the radar's image cannot be scored: {error}") from None


def _noted(row: NewPoint, note: str) -> NewPoint:
    return replace(row, note="; ".join(filter(None, [row.note, note])))
