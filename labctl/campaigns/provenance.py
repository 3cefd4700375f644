"""The record of what a run was measured with, which a resumed run must still match."""

from dataclasses import asdict
from typing import Any

from labctl import software
from labctl.bench.rig import Rig
from labctl.domain.errors import BenchError
from labctl.domain.records import RunDetail
from labctl.store.runs import context_of
from labctl.store.store import Store
from labctl.store.tables import now


class Provenance:
    def __init__(self, store: Store, rig: Rig, run: RunDetail) -> None:
        """Identifies the instruments, and changes nothing on them."""
        self._store, self._rig, self._run = store, rig, run
        store.reserve.fill()
        self.origin = rig.identify()
        self.instruments = {role: asdict(identity) for role, identity in rig.identities.items()}
        self._check_unchanged()

    def record(self, pooled_by: list[Any], **more: Any) -> None:
        """Runs that agree in `pooled_by` train one model."""
        self._check_unchanged()
        snapshot = {"at": now().isoformat(), "software": software.versions(), "instruments": self.instruments}
        snapshot |= {"bench": self._rig.file.model_dump(mode="json"), **more}
        if first := self._run.provenance:
            snapshot = first | {"resumed": [*first.get("resumed", []), snapshot]}
        self._store.runs.describe(self._run.id, self.origin, context_of(pooled_by), snapshot)

    def _check_unchanged(self) -> None:
        if not self._run.provenance:
            return
        before = self._run.provenance["instruments"]
        for role, identity in self.instruments.items():
            for key in ("serial", "firmware", "gain_mode") if role == "radar" else ("serial",):
                if key in identity and (was := before[role].get(key, identity[key])) != identity[key]:
                    raise BenchError(
                        f"the {role}'s {key.replace('_', ' ')} is now {identity[key]}, but this run began on {was}; "
                        "restore it, or start a new run"
                    )
