"""How a run ended, and the record of it."""

from labctl.campaigns.retraining import wants_training
from labctl.campaigns.verdict import judge
from labctl.domain.records import Record
from labctl.domain.states import Status
from labctl.store.store import Store


def drift_alarm(run_id: int) -> str:
    return f"a reference of run {run_id} failed, so the radar may be harmed"


class Ending(Record):
    status: Status
    message: str
    drifted: bool = False

    def record(self, store: Store, run_id: int, owner: str, training_owner: str | None) -> None:
        """A second call changes nothing."""
        if self.status != Status.FINISHED:
            store.reserve.release()  # the disk may be full
        if (run := store.runs.detail(run_id)).status != Status.RUNNING:
            return
        if self.drifted and training_owner is None:  # a daemon would go on to its next run
            store.home.alarms.add(drift_alarm(run_id))
        store.points.columns(run_id)  # which caches them, so that a large run's page opens at once
        judgement = judge(store, run.model_copy(update={"status": self.status}))
        verdict = judgement.verdict if judgement else None
        if self.status == Status.FINISHED:
            retrain = wants_training(store, run)
            store.runs.finish(run_id, owner, retrain, training_owner, message=self.message, verdict=verdict)
        else:
            store.runs.end(run_id, owner, self.status, self.message, verdict=verdict)
