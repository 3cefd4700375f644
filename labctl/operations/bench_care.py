"""Checking and calibrating a bench."""

from datetime import UTC, datetime, time

from labctl.bench.bench_file import BenchFile
from labctl.bench.calibration import calibration_frequencies
from labctl.bench.losses import check_section
from labctl.campaigns.bench_host import BenchHost
from labctl.campaigns.set_up import losses_of
from labctl.domain.errors import InputError
from labctl.domain.losses import PATHS, LossTable
from labctl.domain.records import BenchReport
from labctl.domain.requests import CalibrationRequest, CampaignRequest, LossImport
from labctl.operations.loss_files import read_losses
from labctl.operations.submission import read_campaign, store_scene, upload_path
from labctl.store.store import Store


def check(store: Store, host: BenchHost, request: CampaignRequest) -> BenchReport:
    campaign = read_campaign(store, request)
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
    store.calibrations.add(host.address, tables, host.file.losses.tables)
    return tables


def import_losses(store: Store, bench: BenchFile, address: str, request: LossImport) -> LossTable:
    name, sections_db = request.table.lower(), bench.sections_db
    if name not in (*PATHS, *sections_db):
        raise InputError(f"table: {request.table!r} is not one of {', '.join([*PATHS, *sections_db])}")
    measured_at = datetime.combine(request.measured_on, time(), UTC)
    if (measured_at - datetime.now(UTC)).days > 0:
        raise InputError(f"measured_on: {request.measured_on} is in the future")
    rows = read_losses(upload_path(store, request.upload), request.source, request.trace)
    if name in sections_db:
        try:
            check_section(name, sections_db[name], rows)
        except ValueError as error:
            raise InputError(f"{request.source}: {error}; give only what it adds to the path at 0 dB") from None
    table = LossTable(name=name, rows=rows, method=request.source, measured_at=measured_at)
    store.calibrations.add(address, [table], bench.losses.tables)
    return table
