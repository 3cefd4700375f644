"""A grid's points, captured and scored ahead of the runner on Dask's workers."""

import itertools
from collections.abc import Callable, Iterator

from labctl.campaigns.campaign_file import Campaign
from labctl.campaigns.measurement import Captured
from labctl.campaigns.plan import Plan
from labctl.cluster import Map, batches, scheduler_address
from labctl.domain.interference import capture_tag
from labctl.domain.records import RunDetail
from labctl.store.store import Store
lazy from labctl.campaigns.remote_bench import Brief, RemoteBench

# A task's points share its overhead and one clean capture, and their images are held in memory together.
_TASK_POINTS, _TASK_PIXELS = 8, 2**21


def may_spread(run: RunDetail, own_simulator: bool) -> bool:
    """A planner or an operator picks each point from the last, and a dwell is time that one radar must spend."""
    if not own_simulator or run.manual or not scheduler_address():
        return False
    campaign = Campaign.model_validate(run.campaign)
    return campaign.planner == "grid" and not campaign.dwell_s


def captured_ahead(
    spread: Map, store: Store, run_id: int, plan: Plan, wanted: Callable[[int], bool]
) -> Iterator[Captured | None]:
    """One for each of `plan.points(wanted)`, in a run that has its references."""
    scene, [first] = store.runs.detail(run_id).inputs["scene"], store.references.of_run(run_id, limit=1)
    reference = store.artefacts.array(first.artefact)
    bench = RemoteBench(Brief(plan.campaign, plan.losses, plan.timings, scene, store.artefacts.array(scene), reference))
    size = max(1, min(_TASK_POINTS, _TASK_PIXELS // reference.size))
    points = (
        (setting, capture_tag(plan.campaign.seed, setting, repeat))
        for index, (_, setting, repeat) in enumerate(plan.campaign.settings())
        if wanted(index)
    )
    return itertools.chain.from_iterable(spread(bench, batches(points, size)))
