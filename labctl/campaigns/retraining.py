"""Whether a run that finishes is followed by a training."""

from labctl.domain.records import RunDetail
from labctl.store.store import Store


def wants_training(store: Store, run: RunDetail) -> bool:
    if run.manual or not run.campaign["retrain"]:
        return False
    return run.kind == "sar" or any("problem" not in point.observed for point in store.points.stored(run.id))
