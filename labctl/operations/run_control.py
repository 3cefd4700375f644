"""Starting, halting and resuming the runs of one bench."""

import time
from dataclasses import replace

from labctl.campaigns.bench_host import BenchHost
from labctl.campaigns.campaign_file import Campaign
from labctl.campaigns.endings import drift_alarm
from labctl.domain.errors import ConflictError, InputError
from labctl.domain.records import ManualState, Run
from labctl.domain.requests import ManualCommand, ManualRequest, RunRequest
from labctl.domain.states import Outcome
from labctl.operations.submission import prepare
from labctl.store.points import NewPoint
from labctl.store.runs import NewRun, digest_of
from labctl.store.store import Store

_POLL_S = 0.01
_BEFORE_ANY_OTHER = 101


class RunControl:
    def __init__(self, store: Store, host: BenchHost, queue_for: str | None) -> None:
        """`queue_for` is the service that is to take the runs, or None for any daemon."""
        self._store, self._host, self._queue_for = store, host, queue_for

    def submit(self, request: RunRequest, operator: str, key: str | None = None) -> Run:
        """Every try of one request has the same `key`, and gets the same run."""
        store, host = self._store, self._host
        submission = key and f"{operator}\n{key}"
        digest = key and digest_of(request.model_dump())
        if submission and (run_id := store.runs.submitted(submission, digest)):
            return store.runs.get(run_id)
        host.latch.check_clear()
        campaign, inputs = prepare(store, host.file, host.address, request, scheduled=request.scheduled)
        run = NewRun(campaign.model_dump(), inputs, campaign.points, host.address, self._queue_for, operator)
        run = replace(run, priority=request.priority, scheduled=request.scheduled)
        run_id = store.runs.add(replace(run, submission=submission, request_digest=digest))
        host.wake()
        return store.runs.get(run_id)

    def resume(self, run_id: int, skip: list[int]) -> Run:
        runs, run = self._store.runs, self._store.runs.get(run_id)
        self._host.latch.check_clear()
        if run.manual:
            raise ConflictError(f"run {run_id} was manual; start another")
        if skip and not run.status.active:
            self._skip(runs.get(run_id, "sar").id, set(skip))
        if not runs.requeue(run_id, self._host.address, self._queue_for):
            raise ConflictError(f"run {run_id} is {runs.get(run_id).status}, so there is nothing to resume")
        self._store.home.alarms.remove(drift_alarm(run_id))  # its first step is another reference
        self._host.wake()
        return runs.get(run_id)

    def start_manual(self, request: ManualRequest, operator: str) -> Run:
        store, host = self._store, self._host
        campaign, inputs = prepare(store, host.file, host.address, request)
        if not isinstance(campaign, Campaign):
            raise InputError(f"{request.source}: kind: manual mode is for SAR")
        if campaign.planner != "grid":
            raise InputError(f"{request.source}: planner: manual mode has none; remove {campaign.planner!r}")
        if campaign.points != 1:
            raise InputError(f"{request.source}: sweep: manual mode holds one setting, not {campaign.points}")
        run = NewRun(
            campaign.model_dump(), inputs, 0, host.address, host.owner, operator, _BEFORE_ANY_OTHER, manual=True
        )
        run_id = host.start_manual(lambda: store.runs.add(run), request.timeout_s)
        return store.runs.get(run_id)

    def command(self, run_id: int, command: ManualCommand) -> ManualState:
        """Waits for a manual run that has yet to start. For one that has ended, the refusal says how."""
        while (run := self._store.runs.get(run_id)).manual and run.status.active:
            if state := self._host.command(run_id, command):
                return state
            if self._store.runs.owner(run_id) != self._host.owner:
                raise ConflictError(f"run {run_id} belongs to another labctl command")
            time.sleep(_POLL_S)
        raise ConflictError(
            f"run {run_id} is {run.status}: {run.message}" if run.manual else f"run {run_id} is a sweep"
        )

    def _skip(self, run_id: int, indices: set[int]) -> None:
        campaign = Campaign.model_validate(self._store.runs.detail(run_id).campaign)
        outcomes = self._store.points.outcomes(run_id)
        for index in sorted(indices):
            if campaign.planner != "grid" and index not in outcomes:
                raise InputError(
                    f"skip: the {campaign.planner} planner has not picked a point {index}; "
                    "only one that met a bench fault can be skipped"
                )
            if campaign.planner == "grid" and not 0 <= index < campaign.points:
                raise InputError(f"skip: run {run_id} has the points 0 to {campaign.points - 1}, not {index}")
            if outcomes.get(index) in (Outcome.SCORED, Outcome.NO_IMAGE):
                raise InputError(f"skip: point {index} has been measured")
        settings = {index: self._store.points.get(run_id, index).setting for index in indices & outcomes.keys()}
        ahead = indices - outcomes.keys()
        settings |= {k: campaign.setting_row(*point[1:]) for k, point in enumerate(campaign.settings()) if k in ahead}
        for index, setting in settings.items():
            if outcomes.get(index) != Outcome.NOT_TESTED:
                row = NewPoint(index, setting, Outcome.NOT_TESTED, note="skipped")
                self._store.points.commit(run_id, row, None, again=index in outcomes)
