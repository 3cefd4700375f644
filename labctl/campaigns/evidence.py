"""Decides when a run's points count: once a later reference is clean, and the interference is shown to arrive."""

from labctl.bench.bench import Bench
from labctl.campaigns.control import NOT_ALLOWED, choose_control
from labctl.campaigns.plan import Plan
from labctl.campaigns.references import RunReferences
from labctl.domain.errors import BenchError
from labctl.domain.states import Stage
from labctl.store.store import Store

_UNPROVEN = "so points that show no harm, and that no harmful point follows, are unconfirmed"


class Evidence:
    def __init__(
        self, store: Store, bench: Bench, run_id: int, plan: Plan, references: RunReferences, *, controlled: bool
    ) -> None:
        """Unless `controlled`, as in manual mode, it switches on nothing that the operator has not asked for."""
        self._store = store
        self._bench = bench
        self._run_id = run_id
        self._campaign = plan.campaign
        self._references = references
        self._control = choose_control(plan) if controlled else None
        self._last_was_harmed = False
        self._first_harm: float | None = None  # the fall in Qf at this sitting's first control
        if controlled and not self._control:
            store.runs.warn(run_id, f"{NOT_ALLOWED}, {_UNPROVEN}")

    def begin(self) -> None:
        """Takes a control right after the first references, where a folder that lags still delivers a clean image."""
        self._take_control(self._store.runs.get(self._run_id).points_done)

    def note(self, qf: float) -> None:
        """Takes in the latest capture with interference. A cable can come loose at any time, so only the last tells."""
        self._last_was_harmed = self.shows_harm(qf)

    def shows_harm(self, qf: float) -> bool:
        return qf < self._references.baseline.lowest_clean_qf(self._campaign.references)

    def check(self, stage: Stage, points_before: int) -> bool:
        """Takes a reference, after a control if need be, and confirms the points so far if both are as they should be.

        Says whether the reference passed at once. Raises BenchError if either fails.
        """
        live = self._last_was_harmed or self._take_control(points_before)
        at_once = self._references.check(stage, points_before)
        if not at_once and self._control:  # a radar that is slow to recover and one that lags both pass late
            live = self._take_control(points_before)
            self._references.check(Stage.RECOVERY, points_before)
        if live:
            self._store.points.confirm(self._run_id)
        self._last_was_harmed = False
        return at_once

    def _take_control(self, points_before: int) -> bool:
        """Says whether it shows that the interference arrives. Raises BenchError if it shows that it does not."""
        if not (control := self._control):
            return False
        baseline = self._references.baseline
        qf = control.capture(self._bench, baseline, self._campaign.seed, points_before)
        harm = baseline.mean_qf - qf
        # A connector that is only half off still lets some through.
        harmed = self.shows_harm(qf) and harm >= (self._first_harm or 0) / 2
        self._store.references.add_control(self._run_id, str(control.stimulus.setting), points_before, qf, harmed)
        if harmed:
            self._first_harm = self._first_harm or harm
        elif control.decisive or self._first_harm:
            self._references.void_unconfirmed("the next control showed no interference")
            raise BenchError(
                f"{control.unanswered(qf)}. Any unconfirmed points are now bench faults, which a resume takes again"
            )
        else:
            self._store.runs.warn(self._run_id, f"{control.unanswered(qf)}, {_UNPROVEN}")
            self._control = None
        return harmed
