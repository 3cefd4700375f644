"""What every import records."""

from collections.abc import Sequence
from typing import Any

from labctl import software
from labctl.domain.states import Origin
from labctl.store.runs import context_of
from labctl.store.store import Store
from labctl.store.tables import now


def describe(
    store: Store, run_id: int, pooled_by: list[Any], warnings: Sequence[str] = (), origin: Origin = Origin.IMPORTED
) -> None:
    """Runs that agree in `pooled_by` train one model."""
    provenance = {"at": now().isoformat(), "software": software.versions(), "instruments": {}}
    store.runs.describe(run_id, origin, context_of(pooled_by), provenance)
    for warning in warnings:
        store.runs.warn(run_id, warning)
