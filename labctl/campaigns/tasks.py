"""What the bench worker can be asked to do. Each task has the instruments to itself."""

import contextlib
import logging
import queue
from collections.abc import Callable
from typing import Any

from sqlalchemy.exc import OperationalError

from labctl.bench.bench import Bench
from labctl.bench.calibration import Calibration
from labctl.bench.rig import Rig
from labctl.campaigns.bench_check import check_bench, check_vna
from labctl.campaigns.campaign_file import Campaign
from labctl.campaigns.manual import Answer, manual
from labctl.campaigns.rcs.campaign_file import RcsCampaign
from labctl.campaigns.runner import sweep
from labctl.campaigns.set_up import losses_of, set_up
from labctl.campaigns.spreading import may_spread
from labctl.cluster import dask_map
from labctl.domain.errors import BenchError, InputError, LabctlError
from labctl.domain.records import ManualState
from labctl.domain.requests import ManualCommand
from labctl.domain.states import Status
from labctl.processes import Message
from labctl.store.database import describe_outage
from labctl.store.store import Store
lazy from labctl.campaigns.rcs.runner import measure_rcs

_log = logging.getLogger("labctl")


class Task:
    def __init__(self, request: Message, rig: Rig, send: Callable[[Message], None]) -> None:
        self.request, self.rig, self._send = request, rig, send
        self.run_id: int | None = request.get("run")
        self.halted_as: Status | None = None
        self._capturing = False  # in manual mode
        self._commands: queue.SimpleQueue[Message | None] = queue.SimpleQueue()

    def perform(self, store: Store, address: str) -> Any:
        """Returns the result as JSON would hold it: for a run, a remark on how it ended."""
        request, rig = self.request, self.rig
        if request["do"] == "calibrate":
            calibration = Calibration(rig, request["frequencies_hz"], lambda *done: self._send({"progress": done}))
            return [table.model_dump(mode="json") for table in calibration.measure()]
        if request["do"] == "rcs":
            return measure_rcs(store, rig, store.runs.detail(request["run"]))
        if request["do"] == "check-vna":
            fields = request["campaign"]
            return check_vna(rig, fields and RcsCampaign.model_validate(fields)).model_dump(mode="json")
        bench = Bench(rig)
        if request["do"] == "check":
            campaign, losses = Campaign.model_validate(request["campaign"]), losses_of(store, rig.file, address)
            return check_bench(store, bench, campaign, request["scene"], losses).model_dump(mode="json")
        run = store.runs.detail(request["run"])
        spreading = may_spread(run, request["own_simulator"])
        with dask_map(self._keep_waiting) if spreading else contextlib.nullcontext() as spread:
            plan = set_up(store, bench, run, address)
            if run.manual:
                return manual(store, bench, run.id, plan, self._next_command, request["timeout_s"])
            return sweep(store, bench, run.id, plan, spread)

    def command(self, message: Message) -> None:
        """From another thread, for manual mode."""
        self._commands.put(message)

    def halt(self, status: Status) -> None:
        """From another thread, has the task end as `status`. It returns at once, and the caller turns RF off."""
        if status == Status.FINISHED and self._capturing:
            status = Status.CANCELLED
        self.halted_as = self.halted_as or status
        self.rig.emitters.forbid()
        self._commands.put(None)

    def _keep_waiting(self) -> None:
        """A halt ends a wait for Dask, and the watchdog does not take that wait for a hang."""
        self.rig.emitters.check_running()
        self.rig.observer.expect(0)

    def _next_command(self, held: ManualState) -> tuple[ManualCommand, Answer] | None:
        self._send({"manual": held.model_dump()})
        try:
            message = self._commands.get(timeout=held.timeout_s)
        except queue.Empty:
            return None

        def answer(result: ManualState | InputError) -> None:
            assert message
            if isinstance(result, InputError):
                content = failure(result)
            else:
                content = {"result": result.model_dump(), "manual": result.model_dump()}
            self._capturing = False
            self._send({"id": message["id"]} | content)

        if message is None:
            return None
        command = ManualCommand.model_validate(message["command"])
        self._capturing = command.capture
        return command, answer


def failure(error: Exception) -> Message:
    """The error as a message, in words for the user."""
    if isinstance(error, LabctlError):
        return {"error": str(error), "kind": type(error).__name__}
    if outage := describe_outage(error):
        return failure(BenchError(outage))
    if isinstance(error, OSError | OperationalError):
        cause = getattr(error, "orig", error)
        return failure(BenchError(f"results could not be stored: {cause}; free some space or mend the disk"))
    _log.error("a task failed unexpectedly", exc_info=error)
    return failure(BenchError(f"internal error: {error!r}"))
