"""Checks a submitted campaign against the bench, before it is queued."""

from labctl.bench.bench_file import BenchFile
from labctl.bench.vna import check_vna_sweep
from labctl.campaigns.campaign_file import Campaign
from labctl.campaigns.plan import Plan
from labctl.campaigns.rcs.campaign_file import RcsCampaign
from labctl.campaigns.set_up import check_current, losses_of
from labctl.domain.choices import Scale
from labctl.domain.documents import Document, parse_toml, read_toml
from labctl.domain.errors import InputError, naming
from labctl.domain.records import SavedCampaign
from labctl.domain.requests import CampaignRequest
from labctl.operations.large_uploads import in_child
from labctl.operations.uploads import upload_path
from labctl.sar import scenes
from labctl.sar.images import stated_values
from labctl.sar.profile import RadarProfile
from labctl.store.store import Store
lazy from labctl.campaigns.rcs.processing import Processor

LARGE_SCENE_VALUES = 2**22  # a larger image is read outside the service


class SceneFile(Document):
    upload: str
    name: str
    scale: Scale
    shape: tuple[int, int]


def prepare(
    store: Store, bench: BenchFile, address: str, request: CampaignRequest, *, scheduled: bool = False
) -> tuple[Campaign | RcsCampaign, dict[str, str]]:
    """The campaign with nothing left to default or to look up, and the artefacts that it needs."""
    campaign = read_campaign(store, request := spelt_out(store, request))
    if isinstance(campaign, RcsCampaign):
        with naming(request.source):
            check_vna_sweep(bench, campaign.vna)
            Processor(store, campaign).check()
        return campaign, {}
    losses = losses_of(store, bench, address)
    if scheduled:
        check_current(losses)
    with naming(request.source):
        plan = Plan(campaign, bench, losses)
        plan.check()
    return campaign.model_copy(update={"echo_level_dbm": plan.echo_level_dbm}), store_scene(store, campaign, request)


def spelt_out[R: CampaignRequest](store: Store, request: R) -> R:
    """With the campaign as its fields, however it was given."""
    if isinstance(request.campaign, str):
        return request.model_copy(update={"campaign": parse_toml(request.campaign, request.source)})
    if isinstance(request.campaign, int):
        saved = store.campaigns.get(request.campaign)
        return request.model_copy(update={"campaign": saved.campaign, "files": saved.files, "source": saved.name})
    return request


def save_campaign(store: Store, request: CampaignRequest, operator: str) -> SavedCampaign:
    """It is checked against a bench only when it is run."""
    campaign = read_campaign(store, request := spelt_out(store, request))
    if isinstance(campaign, Campaign):
        store_scene(store, campaign, request)
    assert isinstance(request.campaign, dict)
    return store.campaigns.get(store.campaigns.add(campaign.name, request.campaign, request.files, operator))


def read_campaign(store: Store, request: CampaignRequest) -> Campaign | RcsCampaign:
    uploads, fields = {name: upload_path(store, upload) for name, upload in request.files.items()}, request.campaign
    assert isinstance(fields, dict)
    if (kind := str(fields.get("kind", "sar")).strip().lower()) == "rcs":
        return RcsCampaign.parse(fields | {"kind": kind}, request.source)
    if kind != "sar":
        raise InputError(f'{request.source}: kind: must be "sar" or "rcs"')
    if isinstance(radar := fields.get("radar"), str):
        if radar not in uploads:
            raise InputError(f"{request.source}: radar: there is no file {radar!r} beside the campaign")
        fields = fields | {"radar": RadarProfile.parse(read_toml(uploads[radar], radar), radar)}
    return Campaign.parse(fields, request.source)


def store_scene(store: Store, campaign: Campaign, request: CampaignRequest) -> dict[str, str]:
    name, shape = campaign.scene, (campaign.radar.image_rows, campaign.radar.image_columns)
    with naming(request.source):
        if name.lower() in scenes.BUILT_IN:
            return {"scene": store.artefacts.put_array(scenes.built_in(name.lower(), shape))}
        if name not in request.files:
            built_in = ", ".join(scenes.BUILT_IN)
            raise InputError(f"scene: {name!r} is neither a file beside the campaign nor one of {built_in}")
        file = SceneFile(upload=request.files[name], name=name, scale=campaign.scene_scale, shape=shape)
        is_large = stated_values(upload_path(store, file.upload)) > LARGE_SCENE_VALUES
        scene = in_child(store, store_scene_file, file) if is_large else store_scene_file(store, file)
    return {"scene_file": file.upload, "scene": scene}


def store_scene_file(store: Store, request: SceneFile) -> str:
    """Returns the scene's artefact."""
    path = upload_path(store, request.upload)
    return store.artefacts.put_array(scenes.from_file(path, f"scene: {request.name}", request.scale, request.shape))
