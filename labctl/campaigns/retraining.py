"""Whether a run that finishes is followed by a training."""

import itertools

from labctl.domain.records import RunDetail
from labctl.store.store import Store

FEWEST_SWEEPS = 3  # for a network to learn across aspects, with one to spare for its test


def wants_training(store: Store, run: RunDetail) -> bool:
    if run.manual or not run.campaign["retrain"]:
        return False
    if run.kind == "sar":
        return run.points_done > run.points_unconfirmed
    points = (point for alike in store.runs.like(run.id) for point in store.points.stored(alike, page_size=100))
    fitted = (point for point in points if "problem" not in point.observed)
    return len(list(itertools.islice(fitted, FEWEST_SWEEPS))) == FEWEST_SWEEPS
