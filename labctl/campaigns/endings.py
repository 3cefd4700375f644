"""How a run ended, and the record of it."""

from labctl.domain.records import Record
from labctl.domain.states import Status
from labctl.store.store import Store


class Ending(Record):
    status: Status
    message: str

    def record(self, store: Store, run_id: int, owner: str, training_owner: str | None) -> None:
        """A second call changes nothing."""
        if self.status == Status.FINISHED:
            retrain = (run := store.runs.detail(run_id)).campaign["retrain"] and not run.manual
            store.runs.finish(run_id, owner, retrain, training_owner, self.message)
        else:
            store.reserve.release()  # the disk may be full
            store.runs.end(run_id, owner, self.status, self.message)
