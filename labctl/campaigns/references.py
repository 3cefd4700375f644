"""A run's reference captures. A point keeps its score only if the next one agrees with the baseline."""

import math

from labctl.bench.bench import Bench
from labctl.campaigns.baseline import Baseline, CleanCapture
from labctl.campaigns.campaign_file import Campaign
from labctl.domain.errors import DriftError, LabctlError
from labctl.domain.interference import capture_tag
from labctl.domain.states import Stage
from labctl.scoring.quality import Scorer
from labctl.store.references import NewReference
from labctl.store.store import Store

# Before each further try at a reference that fails, in the bench's recovery pauses: 2 s and 4 s by default.
_RECOVERY_PAUSES = (8, 16)
# The others come at times that depend on interruptions, and would make the clean Qf depend on those too.
_PLANNED = (Stage.BEFORE, Stage.DURING, Stage.AFTER)


class RunReferences:
    def __init__(self, store: Store, bench: Bench, run_id: int, campaign: Campaign) -> None:
        """Captures the baseline, or for a resumed run checks that it still holds."""
        self._store, self._bench, self._run_id, self._campaign = store, bench, run_id, campaign
        self.voided: set[int] = set()  # the indices of points that have lost their scores
        # Each point has a reference of its own, so one that passes late shows only that the radar is slow to recover.
        self.one_by_one = False
        passed = [reference for reference in store.references.of_run(run_id) if reference.passed]
        first = store.artefacts.array(passed[0].artefact) if passed else None
        self._clean_qf = {r.tag: r.qf for r in passed if r.qf is not None and r.stage in _PLANNED}
        before = [(r.qf, r.gain_db) for r in passed if r.stage == Stage.BEFORE and r.qf is not None]
        if first is not None and before:
            self.baseline = Baseline(Scorer(first), *map(list, zip(*before, strict=True)))
            self.last_id = max(r.id for r in passed if r.stage != Stage.RESUME)
            self.check(Stage.RESUME, store.runs.get(run_id).points_done)
        else:
            self.baseline, captures = Baseline.capture(bench, campaign.seed, campaign.references.before, first)
            self._accept(Stage.BEFORE, 0, *captures)
            self._compare_with_last_run()

    def check(self, stage: Stage, points_before: int) -> bool:
        """Says whether it passed at once. Raises DriftError unless it passes in the end.

        Either way the points since the last good reference are voided, since any of them may have been spoilt too.
        """
        policy, rig = self._campaign.references, self._bench.rig
        tag = capture_tag(self._campaign.seed, None, policy.before + 2 * points_before + (stage not in _PLANNED))
        for pauses in (0, *_RECOVERY_PAUSES):
            rig.wait(pauses * rig.file.recovery.pause_s)
            clean = self.baseline.capture_again(self._bench, tag)
            if not (objection := self.baseline.objection(clean, policy)):
                self._accept(stage, points_before, clean)
                return not pauses
            self._store.references.add(self._run_id, self._row(stage, points_before, clean, passed=False))
            if pauses == (_RECOVERY_PAUSES[-1] if self.one_by_one else 0):
                self.void(self.last_id, f"the next reference failed: {objection}")
        raise DriftError(
            f"the bench has drifted, or the radar has not recovered: {objection}. "
            "The points since the last good reference are now bench faults, which a resume takes again"
        )

    def void(self, reference_id: int, reason: str) -> None:
        self.voided |= set(self._store.points.void_after(self._run_id, reference_id, reason))

    def void_unconfirmed(self, reason: str) -> None:
        self.void(0, reason)

    def _compare_with_last_run(self) -> None:
        earlier = [run_id for run_id in self._store.runs.like(self._run_id) if run_id < self._run_id]
        if earlier and (found := self._store.references.of_run(earlier[-1], limit=1)):
            try:
                level = self._store.artefacts.array(found[0].artefact).mean(dtype=float)
            except LabctlError:  # another run's lost or damaged file must not fail this one
                return
            change_db = 20 * math.log10(self.baseline.scorer.reference.mean(dtype=float) / level)
            if abs(change_db) > 2 * self._campaign.references.drift_db:
                self._store.runs.warn(self._run_id, f"the clean image is {change_db:+.1f} dB from run {earlier[-1]}'s")

    def _accept(self, stage: Stage, points_before: int, *captures: CleanCapture) -> None:
        rows = [self._row(stage, points_before, clean, passed=True) for clean in captures]
        self.last_id = self._store.references.add(self._run_id, *rows)
        if stage in _PLANNED:
            self._clean_qf |= {clean.tag: clean.qf for clean in captures if clean.qf is not None}
        self._store.references.summarise(self._run_id, list(self._clean_qf.values()))

    def _row(self, stage: Stage, points_before: int, clean: CleanCapture, *, passed: bool) -> NewReference:
        artefact = "" if clean.image is None else self._store.artefacts.put_array(clean.image)
        return NewReference(
            clean.tag,
            stage,
            points_before,
            artefact,
            clean.qf,
            clean.gain_db,
            passed,
            clean.peak_loss_db,
            clean.shift_px,
        )
