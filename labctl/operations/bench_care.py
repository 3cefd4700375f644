"""Checking and calibrating a bench."""

from datetime import UTC, datetime, time

import numpy as np

from labctl.bench.bench_file import BenchFile
from labctl.bench.calibration import calibration_frequencies
from labctl.bench.losses import check_section
from labctl.campaigns.bench_host import BenchHost
from labctl.campaigns.rcs.campaign_file import RcsCampaign
from labctl.campaigns.set_up import calibration_key, losses_of
from labctl.domain.errors import InputError
from labctl.domain.losses import PATHS, LossTable
from labctl.domain.quantities import format_hz
from labctl.domain.records import BenchReport
from labctl.domain.requests import CalibrationRequest, CampaignRequest, LossImport
from labctl.operations.loss_files import read_losses
from labctl.operations.submission import read_campaign, spelt_out, store_scene
from labctl.operations.uploads import upload_path
from labctl.store.store import Store

_USUAL_CHANGE_DB, _DROPOUT_DB = 3, 10


def check(store: Store, host: BenchHost, request: CampaignRequest) -> BenchReport:
    campaign = read_campaign(store, request := spelt_out(store, request))
    if isinstance(campaign, RcsCampaign) or "source" not in host.file.instruments.by_role:
        fields = campaign.model_dump() if isinstance(campaign, RcsCampaign) else None
        return BenchReport(**host.perform("a check", {"do": "check-vna", "campaign": fields}))
    task = {"do": "check", "campaign": campaign.model_dump(), "scene": store_scene(store, campaign, request)["scene"]}
    return BenchReport(**host.perform("a check", task))


def losses(store: Store, bench: BenchFile, address: str) -> list[LossTable]:
    return list(losses_of(store, bench, address).tables.values())


def calibrate(store: Store, host: BenchHost, request: CalibrationRequest) -> list[LossTable]:
    """Every table, or if any reading fails, none."""
    if host.file.instruments.power_meter is None:
        raise InputError("the bench has no instruments.power_meter; add one, or import tables with --from")
    task = {"do": "calibrate", "frequencies_hz": calibration_frequencies(host.file, request)}
    tables = [LossTable(**fields) for fields in host.perform("a calibration", task)]
    store.calibrations.add(calibration_key(host.file, host.address), tables, host.file.losses.tables)
    in_force = losses_of(store, host.file, host.address).tables  # which have their dates of expiry
    return [in_force[table.name] for table in tables]


def import_losses(store: Store, bench: BenchFile, address: str, request: LossImport) -> LossTable:
    name, sections_db = request.table.lower(), bench.sections_db
    if name not in (*PATHS, *sections_db):
        raise InputError(f"table: {request.table!r} is not one of {', '.join([*PATHS, *sections_db])}")
    measured_at = datetime.combine(request.measured_on, time(), UTC)
    rows = read_losses(upload_path(store, request.upload), request.source, request.trace, request.encoding)
    if name in sections_db:
        try:
            check_section(name, sections_db[name], rows)
        except ValueError as error:
            raise InputError(f"{request.source}: {error}; give only what it adds to the path at 0 dB") from None
    elif not request.larger and (surprise := _surprise(rows, losses_of(store, bench, address).tables.get(name))):
        raise InputError(
            f"{request.source}: {surprise}. A loss that is too high overdrives the radar; if it is right, give --larger"
        )
    table = LossTable(name=name, rows=rows, method=request.source, measured_at=measured_at)
    store.calibrations.add(calibration_key(bench, address), [table], bench.losses.tables)
    return losses_of(store, bench, address).tables[name]


def _surprise(rows: list[tuple[float, float]], in_force: LossTable | None) -> str | None:
    frequencies_hz, losses_db = np.array(rows).T
    neighbours_db = np.pad(losses_db, 1, "reflect")
    excesses_db = {"the rows beside it": losses_db - np.maximum(neighbours_db[:-2], neighbours_db[2:]) - _DROPOUT_DB}
    if in_force:
        known_hz, known_db = np.array(in_force.rows).T
        before_db = np.interp(frequencies_hz, known_hz, known_db, left=np.inf, right=np.inf)
        excesses_db["the table in force"] = losses_db - before_db - _USUAL_CHANGE_DB
    for than, excess_db in excesses_db.items():
        if excess_db[k := excess_db.argmax()] > 0:
            return f"{losses_db[k]:.1f} dB at {format_hz(frequencies_hz[k])} is far above {than}"
    return None
