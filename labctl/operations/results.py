"""A run's points and images, as they are listed, shown and exported."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from labctl.domain.choices import ProfileName
from labctl.domain.errors import NotFoundError
from labctl.domain.records import Run, SarPoint
from labctl.domain.states import Outcome
from labctl.operations.tables import csv_text
from labctl.sar.images import png_bytes
from labctl.scoring.grey import GreyScale
from labctl.scoring.metrics import Metrics
from labctl.scoring.quality import DEFAULT_PROFILE, ScoringProfile
from labctl.store.points import StoredPoint
from labctl.store.store import Store

_ROWS_PER_CHUNK = 2000


def sar_points(store: Store, run_id: int, profile_name: ProfileName = "default", first: int = 0) -> Iterator[SarPoint]:
    """The points from index `first` on. The paper's profile takes its bounds from this run."""
    run, profile = store.runs.get(run_id), DEFAULT_PROFILE
    if profile_name == "paper":
        scores = (score for _, score in store.points.scored(run_id, DEFAULT_PROFILE.name))
        sample = [Metrics(**score.metrics) for score in scores if score.metrics]
        profile = ScoringProfile.paper(sample) if sample else profile
    return (
        # The run may have started since it was read.
        sar_point(point, run if run.clean_qf else store.runs.get(run_id), profile)
        for point in store.points.stored(run_id, DEFAULT_PROFILE.name, first)
    )


def sar_point(point: StoredPoint, run: Run, profile: ScoringProfile = DEFAULT_PROFILE) -> SarPoint:
    metrics, qf = (point.score.metrics, point.score.value) if point.score else ({}, None)
    default = profile is DEFAULT_PROFILE
    return SarPoint(
        index=point.index,
        **point.setting | point.commanded | point.observed | metrics,
        qf=qf if default or not metrics else profile.qf(Metrics(**metrics)),
        scoring_profile=profile.name,
        clean_qf=run.clean_qf if default else None,
        clean_qf_spread=run.clean_qf_spread if default else None,
        outcome=point.outcome,
        captured_at=None if point.outcome == Outcome.NOT_TESTED else point.captured_at,
        origin=run.origin,
        note=point.note,
    )


def with_untested(store: Store, run_id: int, points: Iterator[SarPoint]) -> Iterator[SarPoint]:
    """Every point of the campaign, with those that the run has not reached as not tested."""
    from labctl.campaigns.campaign_file import Campaign  # SciPy is slow to import

    run = store.runs.detail(run_id)
    campaign, upcoming = Campaign.model_validate(run.campaign), next(points, None)
    shared = run.model_dump(include={"origin", "clean_qf", "clean_qf_spread"})
    for index, (_, setting, repeat) in enumerate(() if run.manual else campaign.settings()):
        if upcoming and upcoming.index == index:
            yield upcoming
            upcoming = next(points, None)
        else:
            row = campaign.setting_row(setting, repeat) | shared
            yield SarPoint(index=index, outcome=Outcome.NOT_TESTED, scoring_profile="", **row)
    yield from itertools.chain([upcoming] if upcoming else [], points)


def export_csv(points: Iterator[SarPoint]) -> Iterator[str]:
    yield csv_text([SarPoint.model_fields])
    while chunk := list(itertools.islice(points, _ROWS_PER_CHUNK)):
        yield csv_text(vars(point).values() for point in chunk)


def image_artefact(store: Store, run_id: int, index: int | None) -> str:
    """Of a point, or with no index of the first reference."""
    if not (references := store.references.of_run(store.runs.get(run_id).id, limit=1)):
        raise NotFoundError(f"run {run_id} has no images yet")
    if index is None:
        return references[0].artefact
    if (point := store.points.get(run_id, index, DEFAULT_PROFILE.name)).artefact is None:
        raise NotFoundError(f"run {run_id} has no image for point {index}, whose outcome is {point.outcome}")
    return point.artefact


def raw_path(store: Store, run_id: int, index: int) -> Path:
    if not (raw := store.points.get(store.runs.get(run_id).id, index, DEFAULT_PROFILE.name).observed.get("raw")):
        raise NotFoundError(f"run {run_id} kept no raw I/Q for point {index}; a campaign asks for it with keep_raw")
    return store.artefacts.path(raw)


def image_png(store: Store, run_id: int, index: int | None) -> bytes:
    """In the grey that it was scored in."""
    reference, image = (store.artefacts.array(image_artefact(store, run_id, which)) for which in (None, index))
    return png_bytes(GreyScale.of(reference)(image))
