"""The compute process: one training or one import, at low priority so that a sweep keeps its pace."""

import os
import sys
import threading
from pathlib import Path

from labctl.domain.errors import LabctlError
from labctl.domain.states import Status
from labctl.home import Home
from labctl.processes import Parent
from labctl.store.store import Store


def _train(store: Store, training_id: int) -> None:
    from labctl.operations.trainer import train

    store.trainings.move(training_id, Status.FINISHED, model=train(store, training_id))


def _import(store: Store, run_id: int, owner: str) -> None:
    from labctl.operations.image_import import import_images

    import_images(store, run := store.runs.detail(run_id))
    store.runs.finish(run_id, owner, run.campaign["retrain"], owner)


def main() -> None:
    home, kind, job_id, owner = Home(Path(sys.argv[1])), sys.argv[2], int(sys.argv[3]), sys.argv[4]
    if hasattr(os, "nice"):
        os.nice(10)
    parent, store = Parent(), Store(home)

    def end_with_parent() -> None:
        parent.receive()
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    try:
        _train(store, job_id) if kind == "training" else _import(store, job_id, owner)
    except (LabctlError, OSError) as error:
        (store.trainings if kind == "training" else store.runs).end(job_id, owner, Status.FAILED, str(error))


if __name__ == "__main__":
    main()
