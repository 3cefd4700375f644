"""Checks a submitted campaign against the bench, before it is queued."""

from labctl.bench.bench_file import BenchFile
from labctl.campaigns.campaign_file import Campaign
from labctl.campaigns.plan import Plan
from labctl.domain.documents import read_toml
from labctl.domain.errors import InputError, NotFoundError
from labctl.domain.requests import RunRequest
from labctl.sar import scenes
from labctl.sar.profile import RadarProfile
from labctl.store.store import Store


def prepare(store: Store, bench: BenchFile, request: RunRequest) -> tuple[Campaign, dict[str, str]]:
    """The campaign with nothing left to default or to look up, and the artefacts that it needs."""
    try:
        uploads = {name: store.artefacts.path(upload) for name, upload in request.files.items()}
    except NotFoundError as error:
        raise InputError(f"files: {error}; upload it first") from None
    fields = request.campaign
    if isinstance(radar := fields.get("radar"), str):
        if radar not in uploads:
            raise InputError(f"{request.source}: radar: there is no file {radar!r} beside the campaign")
        fields = fields | {"radar": RadarProfile.parse(read_toml(uploads[radar], radar), radar)}
    campaign = Campaign.parse(fields, request.source)
    name, shape = campaign.scene, (campaign.radar.image_rows, campaign.radar.image_columns)
    try:
        plan = Plan(campaign, bench)
        plan.check()
        if name.lower() in scenes.BUILT_IN:
            scene, inputs = scenes.built_in(name.lower(), shape), {}
        elif name in uploads:
            scene = scenes.from_file(uploads[name], f"scene: {name}", campaign.scene_scale, shape)
            inputs = {"scene_file": request.files[name]}
        else:
            built_in = ", ".join(scenes.BUILT_IN)
            raise InputError(f"scene: {name!r} is neither a file beside the campaign nor one of {built_in}")
    except InputError as error:
        raise InputError(f"{request.source}: {error}") from None
    campaign = campaign.model_copy(update={"echo_level_dbm": plan.echo_level_dbm})
    return campaign, inputs | {"scene": store.artefacts.put_array(scene)}
