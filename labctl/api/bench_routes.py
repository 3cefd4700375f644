"""The bench: its state, the emergency stop, checks and calibration. Their code is slow to import, so it waits."""

from fastapi import APIRouter

from labctl.domain.losses import LossTable
from labctl.domain.records import BenchReport, BenchState, StopResult
from labctl.domain.requests import BenchClaim, CalibrationRequest, CampaignRequest, Hold, LossImport
from labctl.operations.service import Service


def router(service: Service) -> APIRouter:
    routes, store = APIRouter(prefix="/bench"), service.store

    @routes.get("")
    def bench() -> BenchState:
        return service.host().state()

    @routes.post("/stop")
    def stop() -> StopResult:
        """RF off, and no RF until the bench is re-armed."""
        return service.stop()

    @routes.post("/rearm", status_code=204)
    def rearm() -> None:
        service.rearm()

    @routes.put("/hold")
    def hold(request: Hold) -> BenchState:
        """Start no queued run."""
        (host := service.host(request)).hold = request.reason
        return host.state()

    @routes.delete("/hold")
    def release() -> BenchState:
        (host := service.host()).hold = None
        host.wake()
        return host.state()

    @routes.post("/abort", status_code=204)
    def abort() -> None:
        """End a check or a calibration."""
        service.abort()

    @routes.post("/checks")
    def check(request: CampaignRequest) -> BenchReport:
        from labctl.operations import bench_care

        return bench_care.check(store, service.host(request), request)

    @routes.post("/calibrations", status_code=201)
    def calibrate(request: CalibrationRequest) -> list[LossTable]:
        """The power meter must be in place of the radar. Replies once every table is measured."""
        from labctl.operations import bench_care

        return bench_care.calibrate(store, service.host(request), request)

    @routes.post("/losses/query")
    def losses(claim: BenchClaim | None = None) -> list[LossTable]:
        from labctl.operations import bench_care

        return bench_care.losses(store, *service.bench_meant(claim or BenchClaim()))

    @routes.post("/losses", status_code=201)
    def import_losses(request: LossImport) -> LossTable:
        from labctl.operations import bench_care

        return bench_care.import_losses(store, *service.bench_meant(request), request)

    return routes
