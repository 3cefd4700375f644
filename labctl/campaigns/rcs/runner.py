"""An RCS campaign on the bench: each sweep that is still missing. The caller turns RF off."""

import itertools

from labctl.bench.rig import Rig
from labctl.bench.vna import VnaBench
from labctl.campaigns.provenance import Provenance
from labctl.campaigns.rcs.campaign_file import RcsCampaign
from labctl.campaigns.rcs.points import assess_sweep, commit_sweep, pooled_by
from labctl.campaigns.rcs.processing import Processor
from labctl.domain.interference import tag_of
from labctl.domain.records import RunDetail
from labctl.store.store import Store

_PROCESSING_S = 600  # for the longest sweep, or to check the largest campaign


def measure_rcs(store: Store, rig: Rig, run: RunDetail) -> str:
    """Returns a remark on how it ended."""
    campaign, bench, provenance = RcsCampaign.model_validate(run.campaign), VnaBench(rig), Provenance(store, rig, run)
    rig.observer.expect(_PROCESSING_S)
    processor = Processor(store, campaign)
    processor.check_origin(provenance.origin)
    pooled = pooled_by(provenance.origin, [processor.check()], campaign)
    bench.check(campaign.vna, campaign.target)
    provenance.record(pooled, settings=bench.snapshot())
    source, taken = (
        campaign.target.name if campaign.target else rig.identities["vna"].model,
        store.points.outcomes(run.id),
    )
    for index, (aspect, repeat) in enumerate(itertools.product(campaign.aspects(), range(campaign.repeats))):
        if index in taken:
            continue
        rig.wait(campaign.interval_s if index else 0)
        tag = tag_of(campaign.seed, campaign.target, aspect, repeat)
        raw = processor.labelled(bench.measure(campaign.vna, tag, campaign.target_at(aspect)).value, aspect)
        rig.observer.expect(_PROCESSING_S)
        sweep = processor(raw)
        commit_sweep(store, run.id, index, source, sweep, raw, assess_sweep(sweep, campaign))
    return ""
