"""An import that corrects earlier ones. It replaces them only where its request says so."""

from collections.abc import Sequence

from labctl.domain.errors import ConflictError, InputError, NotFoundError, naming
from labctl.domain.records import RunDetail
from labctl.domain.requests import RunChange
from labctl.domain.states import Status
from labctl.operations.training_data import saved_rows
from labctl.store.runs import NewRun
from labctl.store.store import Store

_CORRECTED_SHARE = 0.8


def check_replaced(store: Store, run: NewRun) -> None:
    """Before `run` is queued. The same rows may have made a run already, which keeps the request that it had."""
    replaced = run.campaign["replaces"]
    for run_id in replaced:
        with naming("replaces", NotFoundError):
            earlier = store.runs.detail(run_id)
        if earlier.campaign.get("import") not in ("results", "images"):
            raise InputError(f"replaces: run {run_id} is not an import of results or images; see labctl exclude")
    if not (replaced and run.submission and (same_id := store.runs.submitted(run.submission, None))):
        return
    if same_id in replaced:
        raise InputError(f"replaces: run {same_id} has these very rows, so there is nothing to replace")
    same = store.runs.detail(same_id)
    if same.status != Status.FINISHED and same.campaign.get("replaces") != replaced:
        raise ConflictError(f"replaces: these rows are run {same_id}, which is {same.status}; let that finish first")


def replace_runs(store: Store, run_id: int, replaced: Sequence[int]) -> bool:
    """Leaves them out of training, and this run in. Returns whether that changed anything."""
    changed = False
    for each in (run_id, *replaced):
        if store.runs.get(each).excluded != (excluded := each != run_id):
            store.runs.change(each, RunChange(excluded=excluded))
            changed = True
    return changed


def settle_replacement(store: Store, run: RunDetail) -> None:
    """Once its points are committed: replaces the runs that it names, and warns of others that it seems to correct."""
    if replaced := run.campaign.get("replaces"):
        replace_runs(store, run.id, replaced)
    if not (earlier := [run_id for run_id in store.runs.like(run.id) if run_id < run.id]):
        return
    rows = dict(saved_rows(store.points.columns(run.id)))
    for run_id in earlier:
        if differing := _corrected_rows(dict(saved_rows(store.points.columns(run_id))), rows):
            store.runs.warn(
                run.id,
                f"it repeats most of run {run_id}, with another Qf in {differing} of the rows. Both values train "
                f"unless one run is left out; if it corrects that run, --replaces {run_id} does so",
            )


def _corrected_rows(earlier: dict[str, str], later: dict[str, str]) -> int:
    """A table that has been corrected repeats most of its earlier values, and a new measurement few."""
    pairs = [(earlier[setting], later[setting]) for setting in earlier.keys() & later.keys()]
    distinct = set(pairs)  # each once, since saturated rows always agree
    if sum(old == new for old, new in distinct) < _CORRECTED_SHARE * len(distinct):
        return 0
    return sum(old != new for old, new in pairs)
