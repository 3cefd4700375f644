"""The compute process: one training or one import, at low priority so that a sweep keeps its pace."""

import contextlib
import functools
import importlib
import os
import sys
import threading
from pathlib import Path

from sqlalchemy.exc import OperationalError

from labctl.campaigns.retraining import wants_training
from labctl.domain.errors import LabctlError
from labctl.domain.requests import ComparisonRequest
from labctl.domain.states import Status
from labctl.home import Home
from labctl.operations.imports.replacement import settle_replacement
from labctl.operations.training_data import choose_runs
from labctl.processes import Parent
from labctl.store.store import Store
lazy from labctl.operations.comparison import compare

_TRAINERS = {"sar": "labctl.operations.trainer", "rcs": "labctl.operations.rcs.trainer"}


def _train(store: Store, training_id: int) -> None:
    request, progress = store.trainings.request(training_id), functools.partial(store.trainings.progress, training_id)
    runs = choose_runs(store, request)
    if isinstance(request, ComparisonRequest):
        comparison, report = compare(store, runs, request, progress)
        store.trainings.move(training_id, Status.FINISHED, comparison=comparison.model_dump() | {"report": report})
    else:
        trainer = importlib.import_module(_TRAINERS[runs[0].kind])
        store.trainings.move(training_id, Status.FINISHED, model=trainer.train(store, runs, request, progress))


def _import(store: Store, run_id: int, owner: str) -> None:
    run = store.runs.detail(run_id)
    importlib.import_module(f"labctl.operations.imports.{run.campaign['import']}").commit(store, run)
    store.points.columns(run_id)  # which caches them, so that a large run's page opens at once
    if run.kind == "sar":
        settle_replacement(store, run)
    store.runs.finish(run_id, owner, wants_training(store, run), owner)


def main() -> None:
    home, kind, job_id, owner = Home(Path(sys.argv[1])), sys.argv[2], int(sys.argv[3]), sys.argv[4]
    if hasattr(os, "nice"):
        os.nice(10)
    parent = Parent()

    def end_with_parent() -> None:
        parent.receive()
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    with contextlib.suppress(OperationalError):  # the service ends the job, once the database is back
        store = Store(home)
        try:
            _train(store, job_id) if kind == "training" else _import(store, job_id, owner)
        except (LabctlError, OSError) as error:
            (store.trainings if kind == "training" else store.runs).end(job_id, owner, Status.FAILED, str(error))


if __name__ == "__main__":
    main()
