"""An RCS run's points, as they are listed."""

from collections.abc import Iterator
from typing import Any

from labctl.domain.errors import InputError
from labctl.domain.rcs_records import RcsPoint
from labctl.domain.records import Run
from labctl.domain.requests import PointFilter
from labctl.store.points import StoredPoint
from labctl.store.store import Store


def rcs_points(store: Store, run: Run, wanted: PointFilter, page_size: int = 200) -> Iterator[StoredPoint]:
    if filters := [name for name in PointFilter.model_fields if name != "first" and getattr(wanted, name) is not None]:
        raise InputError(f"{filters[0]}: is for SAR runs, and run {run.id} is RCS")
    return store.points.stored(run.id, wanted, page_size)


def rcs_point(point: StoredPoint, run: Run) -> RcsPoint:
    centres = point.observed.get("centres")
    return RcsPoint(**fields_of(point, run) | {"centres": None if centres is None else len(centres)})


def refusal(run: Run, point: StoredPoint, cause: object) -> InputError:
    return InputError(f"run {run.id}, sweep {point.index} ({point.setting['source']}): {cause}")


def fields_of(point: StoredPoint, run: Run) -> dict[str, Any]:
    assert point.score
    own = {name: getattr(point, name) for name in ("index", "outcome", "captured_at", "note")}
    # An imported sweep keeps the origin that its file stated.
    stored = {"origin": run.origin} | point.setting | point.observed
    return stored | point.score.metrics | own | {"mean_db": point.score.value}
