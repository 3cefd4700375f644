"""A run's reference captures. A point keeps its score only if the next one agrees with the baseline."""

from labctl.bench.bench import Bench
from labctl.campaigns.baseline import Baseline, CleanCapture
from labctl.campaigns.campaign_file import Campaign
from labctl.domain.errors import BenchError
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
        passed = [reference for reference in store.references.of_run(run_id) if reference.passed]
        first = store.artefacts.array(passed[0].artefact) if passed else None
        self._clean_qf = {r.tag: r.qf for r in passed if r.qf is not None and r.stage in _PLANNED}
        before = [(r.qf, r.gain_db) for r in passed if r.stage == Stage.BEFORE and r.qf is not None]
        if first is not None and before:
            self.baseline = Baseline(Scorer(first), *map(list, zip(*before, strict=True)))
            self.last_id = passed[-1].id
            self.check(Stage.RESUME, store.runs.get(run_id).points_done)
        else:
            self.baseline, captures = Baseline.capture(bench, campaign.seed, campaign.references.before, first)
            self._accept(Stage.BEFORE, 0, *captures)

    def check(self, stage: Stage, points_before: int) -> None:
        """Raises BenchError, having voided the points since the last good reference, unless this one is good."""
        policy, rig = self._campaign.references, self._bench.rig
        tag = capture_tag(self._campaign.seed, None, policy.before + 2 * points_before + (stage not in _PLANNED))
        for pauses in (0, *_RECOVERY_PAUSES):
            rig.wait(pauses * rig.file.recovery.pause_s)
            clean = self.baseline.capture_again(self._bench, tag)
            if not (objection := self.baseline.objection(clean, policy)):
                if pauses:
                    self._store.runs.warn(self._run_id, "a reference passed only when it was repeated")
                self._accept(stage, points_before, clean)
                return
            self._store.references.add(self._run_id, self._row(stage, points_before, clean, passed=False))
        voided = self._store.points.void_after(self._run_id, self.last_id, f"the next reference failed: {objection}")
        raise BenchError(
            f"the bench has drifted, or the radar has not recovered: {objection}. "
            f"The {voided} points since the last good reference are now bench faults, which a resume takes again"
        )

    def _accept(self, stage: Stage, points_before: int, *captures: CleanCapture) -> None:
        rows = [self._row(stage, points_before, clean, passed=True) for clean in captures]
        self.last_id = self._store.references.add(self._run_id, *rows)
        if stage in _PLANNED:
            self._clean_qf |= {clean.tag: clean.qf for clean in captures if clean.qf is not None}
        self._store.references.summarise(self._run_id, list(self._clean_qf.values()))

    def _row(self, stage: Stage, points_before: int, clean: CleanCapture, *, passed: bool) -> NewReference:
        artefact = "" if clean.image is None else self._store.artefacts.put_array(clean.image)
        return NewReference(clean.tag, stage, points_before, artefact, clean.qf, clean.gain_db, passed)
