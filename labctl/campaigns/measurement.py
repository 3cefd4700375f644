"""One point: acquire, store, score and commit, under the outcome that is true of it."""

from dataclasses import replace

from labctl.bench.bench import Bench, Shot
from labctl.campaigns.plan import Plan, PlannedPoint
from labctl.campaigns.references import RunReferences
from labctl.domain.errors import BenchError
from labctl.domain.states import Outcome, Stage
from labctl.scoring.quality import DEFAULT_PROFILE
from labctl.store.points import NewPoint, Score
from labctl.store.store import Store

_NO_IMAGE = Score(DEFAULT_PROFILE.name, {}, 0.0)
_AUTOSCALED = "the radar seems to rescale each image, so Qf is not that of a fixed gain; see the column autoscaled"


class Measurement:
    def __init__(self, store: Store, bench: Bench, run_id: int, plan: Plan) -> None:
        """Starts with the references, which is when RF first goes on."""
        self._store, self._bench, self._run_id, self._campaign = store, bench, run_id, plan.campaign
        self.references = RunReferences(store, bench, run_id, plan.campaign)
        self._warned = False

    def take(self, point: PlannedPoint, *, again: bool = False, note: str = "") -> None:
        """Raises BenchError once the point is committed as a bench fault. `again` is for one that was before."""
        setting = self._campaign.setting_row(point.stimulus.setting, point.repeat)
        row = NewPoint(point.index, setting, Outcome.BENCH_FAULT, point.stimulus.commanded(), tag=point.tag, note=note)
        try:
            shot = self._bench.capture_point(point.stimulus, point.tag)
            if shot.image is None:
                shot = self._confirm_no_image(point)
                row = row if shot.image is None else _noted(row, "the first capture gave no image")
            row, score = self._assess(row, shot)
        except BenchError as error:
            self._store.points.commit(self._run_id, _noted(row, str(error)), None, again=again)
            raise
        self._store.points.commit(self._run_id, row, score, again=again)

    def _confirm_no_image(self, point: PlannedPoint) -> Shot:
        """It is the interference's doing only if it happens twice, and the radar images cleanly after each time."""
        self.references.check(Stage.RECOVERY, point.index)
        if (shot := self._bench.capture_point(point.stimulus, point.tag)).image is None:
            self.references.check(Stage.RECOVERY, point.index)
        return shot

    def _assess(self, row: NewPoint, shot: Shot) -> tuple[NewPoint, Score]:
        observed: dict[str, object] = {"read_back_dbm": shot.read_back_dbm}
        outcome, artefact, score = Outcome.NO_IMAGE, None, _NO_IMAGE
        if shot.image is not None:
            compared = self.references.baseline.compare(shot.image)
            outcome, artefact = Outcome.SCORED, self._store.artefacts.put_array(shot.image)
            score = Score(DEFAULT_PROFILE.name, vars(compared.metrics), DEFAULT_PROFILE.qf(compared.metrics))
            rows, columns = compared.shift or (None, None)
            observed |= {"shift_rows": rows, "shift_columns": columns, "autoscaled": compared.autoscaled}
            if compared.autoscaled and not self._warned:
                self._store.runs.warn(self._run_id, _AUTOSCALED)
                self._warned = True
        if self._campaign.keep_raw and shot.raw is not None:
            observed["raw"] = self._store.artefacts.put_array(shot.raw)
        row = replace(row, outcome=outcome, observed=observed, artefact=artefact, reference_id=self.references.last_id)
        return row, score


def _noted(row: NewPoint, note: str) -> NewPoint:
    return replace(row, note="; ".join(filter(None, [row.note, note])))
