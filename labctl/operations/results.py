"""A run's points and images, as they are listed, shown and exported."""

import itertools
from collections.abc import Iterator

from labctl.domain.choices import ProfileName
from labctl.domain.errors import NotFoundError
from labctl.domain.records import SarPoint
from labctl.operations.tables import csv_text
from labctl.sar.images import png_bytes
from labctl.scoring.grey import GreyScale
from labctl.scoring.metrics import Metrics
from labctl.scoring.quality import DEFAULT_PROFILE, ScoringProfile
from labctl.store.store import Store

_ROWS_PER_CHUNK = 2000


def sar_points(store: Store, run_id: int, profile_name: ProfileName = "default", first: int = 0) -> Iterator[SarPoint]:
    """The points from index `first` on. The paper's profile takes its bounds from this run."""
    origin, profile = store.runs.get(run_id).origin, DEFAULT_PROFILE
    if profile_name == "paper":
        sample = [Metrics(**point.score.metrics) for point in store.points.scored(run_id, DEFAULT_PROFILE.name)]
        profile = ScoringProfile.paper(sample) if sample else profile
    return (
        SarPoint(
            index=point.index,
            **point.setting,
            **point.commanded,
            **point.score.metrics,
            qf=point.score.value if profile is DEFAULT_PROFILE else profile.qf(Metrics(**point.score.metrics)),
            scoring_profile=profile.name,
            outcome=point.outcome,
            captured_at=point.captured_at,
            origin=origin or store.runs.get(run_id).origin,  # the run may have started since it was read
        )
        for point in store.points.scored(run_id, DEFAULT_PROFILE.name, first)
    )


def export_csv(points: Iterator[SarPoint]) -> Iterator[str]:
    yield csv_text([SarPoint.model_fields])
    while chunk := list(itertools.islice(points, _ROWS_PER_CHUNK)):
        yield csv_text(vars(point).values() for point in chunk)


def image_artefact(store: Store, run_id: int, index: int | None) -> str:
    """Of a point, or with no index of the reference."""
    reference = store.points.first_reference(store.runs.get(run_id).id)
    if reference is None:
        raise NotFoundError(f"run {run_id} has no images yet")
    return reference.artefact if index is None else store.points.artefact(run_id, index)


def image_png(store: Store, run_id: int, index: int | None) -> bytes:
    """In the grey that it was scored in."""
    reference, image = (store.artefacts.array(image_artefact(store, run_id, which)) for which in (None, index))
    return png_bytes(GreyScale.of(reference)(image))
