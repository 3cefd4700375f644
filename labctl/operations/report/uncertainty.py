"""How well the ISR is known: the root sum of squares of independent parts, as in the GUM."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from labctl.bench.bench_file import Uncertainty
from labctl.domain.losses import PATHS
from labctl.domain.records import ReferenceCapture, RunDetail

COVERAGE_FACTOR = 2


@dataclass(frozen=True)
class Budget:
    parts_db: dict[str, float]  # standard uncertainties
    assumed: bool  # the bench file gives none of its own

    @property
    def expanded_db(self) -> float:
        return COVERAGE_FACTOR * math.hypot(*self.parts_db.values())


def isr_budget(run: RunDetail, references: Sequence[ReferenceCapture]) -> Budget | None:
    """None for a run that had no bench."""
    if not (run.provenance and "bench" in run.provenance):
        return None
    given, parts_db = Uncertainty.model_validate(run.provenance["bench"].get("uncertainty", {})), {}
    metered = {table["name"] for table in run.provenance.get("losses", []) if table["serials"]}
    for path in PATHS:
        # A power meter's table takes in the generator's absolute error, and leaves only its linearity.
        kind, level_db = (
            ("linearity", given.generator_linearity_db) if path in metered else ("level", given.generator_level_db)
        )
        parts_db[f"{path.capitalize()}: generator's {kind}"] = level_db
        parts_db[f"{path.capitalize()}: loss table"] = given.loss_table_db
        parts_db[f"{path.capitalize()}: mismatch"] = given.mismatch_db
    if len(gains_db := [r.gain_db for r in references if r.passed and r.gain_db is not None]) > 1:
        parts_db["Scatter of the references, measured"] = statistics.stdev(gains_db)
    return Budget(parts_db, given == Uncertainty())
