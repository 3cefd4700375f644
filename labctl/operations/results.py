"""A run's points and images, as they are listed and shown."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from labctl.domain.errors import InputError, NotFoundError, naming
from labctl.domain.records import Run, SarPoint
from labctl.domain.requests import PointFilter
from labctl.domain.states import Origin, Outcome
from labctl.operations.rescoring import PAPER, paper_profile, qf_under
from labctl.sar.images import png_bytes
from labctl.scoring.grey import GreyScale
from labctl.scoring.quality import ScoringProfile
from labctl.store.points import StoredPoint
from labctl.store.store import Store
lazy from labctl.campaigns.campaign_file import Campaign
lazy from labctl.sar.signals import signal_named

_ALL = PointFilter()


def sar_points(store: Store, run_id: int, wanted: PointFilter = _ALL, page_size: int = 2000) -> Iterator[SarPoint]:
    run, paper = store.runs.get(run_id, "sar"), None
    if wanted.signal:
        with naming("signal", ValueError):
            wanted = wanted.model_copy(update={"signal": signal_named(wanted.signal).name})
    if wanted.profile == PAPER:
        if wanted.min_qf is not None or wanted.max_qf is not None:
            raise InputError("profile: to filter by the paper's Qf, rescore the run under a name first")
        paper, wanted = paper_profile(store, [run_id]), wanted.model_copy(update={"profile": None})
    elif wanted.profile not in (None, run.scoring_profile) and wanted.profile not in store.points.profiles(run_id):
        raise NotFoundError(f"profile: run {run_id} has no scores under {wanted.profile!r}; rescore it first")
    points = store.points.stored(run_id, wanted, page_size)
    first = list(itertools.islice(points, 1))
    run = store.runs.get(run_id)  # again, since it may have started meanwhile
    return (sar_point(point, run, wanted.profile, paper) for point in itertools.chain(first, points))


def sar_point(
    point: StoredPoint, run: Run, profile: str | None = None, instead: ScoringProfile | None = None
) -> SarPoint:
    """`instead` is a profile under which no scores are stored."""
    metrics, qf = (point.score.metrics, point.score.value) if point.score else ({}, None)
    default = profile in (None, run.scoring_profile) and not instead
    return SarPoint(
        index=point.index,
        **point.setting | point.commanded | point.observed | metrics,
        qf=qf_under(instead, point) if instead and point.score else qf,
        scoring_profile=instead.name if instead else profile or run.scoring_profile,
        clean_qf=run.clean_qf if default else None,
        clean_qf_spread=run.clean_qf_spread if default else None,
        outcome=point.outcome,
        captured_at=None if point.outcome == Outcome.NOT_TESTED else point.captured_at,
        origin=run.origin,
        note=point.note,
        confirmed=point.confirmed if point.score else None,
    )


def with_untested(store: Store, run_id: int, points: Iterator[SarPoint]) -> Iterator[SarPoint]:
    """Every point of a grid, with those that the run has not reached as not tested. Other runs list none ahead."""
    run = store.runs.detail(run_id)
    if run.manual or run.origin == Origin.IMPORTED or run.campaign.get("planner", "grid") != "grid":
        yield from points
        return
    campaign, upcoming = Campaign.model_validate(run.campaign), next(points, None)
    shared = run.model_dump(include={"origin", "clean_qf", "clean_qf_spread"})
    for index, (_, setting, repeat) in enumerate(campaign.settings()):
        if upcoming and upcoming.index == index:
            yield upcoming
            upcoming = next(points, None)
        else:
            row = campaign.setting_row(setting, repeat) | shared
            yield SarPoint(index=index, outcome=Outcome.NOT_TESTED, scoring_profile="", **row)


def image_artefact(store: Store, run_id: int, index: int | None) -> str:
    """Of a point, or with no index of the first reference."""
    if not (references := store.references.of_run(store.runs.get(run_id).id, limit=1)):
        raise NotFoundError(f"run {run_id} has no images")
    if index is None:
        return references[0].artefact
    if (point := store.points.get(run_id, index)).artefact is None:
        raise NotFoundError(f"run {run_id} has no image for point {index}, whose outcome is {point.outcome}")
    return point.artefact


def raw_path(store: Store, run_id: int, index: int) -> Path:
    if not (raw := store.points.get(store.runs.get(run_id).id, index).observed.get("raw")):
        raise NotFoundError(f"run {run_id} kept no raw I/Q for point {index}; a campaign asks for it with keep_raw")
    return store.artefacts.path(raw)


def image_png(store: Store, run_id: int, index: int | None) -> bytes:
    """In the grey that it was scored in."""
    reference, image = (store.artefacts.array(image_artefact(store, run_id, which)) for which in (None, index))
    return png_bytes(GreyScale.of(reference)(image))
