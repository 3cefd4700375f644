"""Readies the bench for a run, and records what it is. All that can be refused is refused here, with RF off."""

from labctl.bench.bench import Bench
from labctl.bench.bench_file import BenchFile
from labctl.bench.losses import STATED, Losses
from labctl.bench.rack import EMITTER_ROLES
from labctl.campaigns.campaign_file import Campaign
from labctl.campaigns.echoes import echo_of
from labctl.campaigns.plan import Plan
from labctl.campaigns.provenance import Provenance
from labctl.domain.errors import ConflictError, InputError
from labctl.domain.records import RunDetail
from labctl.domain.states import Origin
from labctl.sar.geometry import Capture
from labctl.store.store import Store
from labctl.store.tables import now

_PLANNING_S = 1800  # to synthesise the largest echo and check the largest campaign
# Runs are pooled for training only if they agree in these, and in their scene, origin and radar.
_POOLED_FIELDS = ("radar", "echo_level", "clock_offset_ppm", "synchronise")


def calibration_key(bench: BenchFile, address: str) -> str:
    """The radar plays no part in it. labctl's own simulator has new ports each time, and a name for an address."""
    return bench.address_of((*EMITTER_ROLES, "combiner")) if address == bench.address else address


def losses_of(store: Store, bench: BenchFile, address: str) -> Losses:
    key = calibration_key(bench, address)
    calibrated = store.calibrations.current(key, bench.losses.tables)
    return Losses(bench, calibrated, store.calibrations.first_uses(key, address, Losses(bench, calibrated).undated))


def check_current(losses: Losses) -> None:
    """For a run that nobody is watching."""
    if expiry := losses.expiry():
        raise ConflictError(f"a scheduled run needs a current calibration, but {expiry}; run `labctl bench calibrate`")


def ready_bench(store: Store, bench: Bench, campaign: Campaign, scene: str, losses: Losses) -> Plan:
    """For instruments that have been identified."""
    losses.check_instruments({role: identity.serial for role, identity in bench.rig.identities.items()})
    if campaign.keep_raw and not bench.rig.devices["radar"].raw:
        raise InputError("keep_raw: this bench's radar sends images, not raw I/Q")
    reaches = bench.reaches()
    bench.rig.observer.expect(_PLANNING_S)
    echo_name, echo = echo_of(store, Capture.of(campaign.radar), scene)
    plan = Plan(campaign, bench.rig.file, losses, echo.crest_db, reaches)
    plan.check()
    bench.set_scene(plan.capture, echo_name, echo, plan.levels.echo_source_dbm)
    return plan


def set_up(store: Store, bench: Bench, run: RunDetail, address: str) -> Plan:
    losses = losses_of(store, bench.rig.file, address)
    if run.scheduled:
        check_current(losses)
    provenance = Provenance(store, bench.rig, run)
    origin, instruments = provenance.origin, provenance.instruments
    if origin == Origin.MEASURED and losses.undated:  # a simulator's cables do not age
        store.calibrations.note_use(calibration_key(bench.rig.file, address), losses.undated, now())
        losses = losses_of(store, bench.rig.file, address)
    plan = ready_bench(store, bench, Campaign.model_validate(run.campaign), run.inputs["scene"], losses)
    instruments["radar"]["gain_mode"] = gain_mode = bench.gain_mode()
    radar = instruments["radar"]["serial"], instruments["radar"]["firmware"], gain_mode
    pooled = [[run.campaign[key] for key in _POOLED_FIELDS], run.inputs["scene"], origin, radar]
    tables = [table.model_dump(mode="json") for table in losses.tables.values()]
    provenance.record(pooled, losses=tables, settings=bench.snapshot())
    if expiry := losses.expiry():
        store.runs.warn(run.id, expiry)
    stated = all(table.method == STATED for table in losses.tables.values())
    if stated and origin == Origin.MEASURED and store.calibrations.include("source", instruments["source"]["serial"]):
        store.runs.warn(run.id, "the bench file's losses were used; its calibration was for other addresses or losses")
    return plan
