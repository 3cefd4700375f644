"""The bench: its state, the emergency stop, checks and calibration. Their code is slow to import, so it waits."""

import anyio
from fastapi import APIRouter

from labctl.domain.losses import LossTable
from labctl.domain.records import BenchReport, BenchState, StopResult
from labctl.domain.requests import BenchClaim, CalibrationRequest, CampaignRequest, Hold, LossImport
from labctl.operations.service import Service
lazy from labctl.operations import bench_care


def router(service: Service) -> APIRouter:
    routes, store = APIRouter(prefix="/bench", tags=["bench"]), service.store

    @routes.get("")
    def bench() -> BenchState:
        return service.host().state()

    @routes.post("/stop")
    async def stop() -> StopResult:
        """RF off, and no RF until the bench is re-armed."""
        service.latch().set()  # at once, and then on a thread of its own, however busy the others are
        return await anyio.to_thread.run_sync(service.stop, limiter=anyio.CapacityLimiter(1))

    @routes.post("/rearm", status_code=204)
    def rearm() -> None:
        service.rearm()

    @routes.put("/hold", status_code=204)
    def hold(request: Hold) -> None:
        """A maintenance hold: no queued run starts."""
        service.post(store.home.hold, request.reason)

    @routes.delete("/hold", status_code=204)
    def release() -> None:
        service.post(store.home.hold, None)

    @routes.delete("/alarm", status_code=204)
    def clear_alarm() -> None:
        """Let queued runs start, although a reference has failed."""
        service.post(store.home.alarm, None)

    @routes.post("/off")
    def off() -> BenchState:
        """Switch RF off at an idle bench and read it back, as before touching a cable. It does not latch."""
        (host := service.host()).perform("switching RF off", {"do": "silence"})
        return host.state()

    @routes.post("/abort", status_code=204)
    def abort() -> None:
        """End a check or a calibration."""
        service.abort()

    @routes.post("/checks")
    def check(request: CampaignRequest) -> BenchReport:
        return bench_care.check(store, service.host(request), request)

    @routes.post("/calibrations", status_code=201)
    def calibrate(request: CalibrationRequest) -> list[LossTable]:
        """The power meter must be in place of the radar. Replies once every table is measured."""
        return bench_care.calibrate(store, service.host(request), request)

    @routes.post("/losses/query")
    def losses(claim: BenchClaim | None = None) -> list[LossTable]:
        return bench_care.losses(store, *service.bench_meant(claim or BenchClaim()))

    @routes.post("/losses", status_code=201)
    def import_losses(request: LossImport) -> LossTable:
        return bench_care.import_losses(store, *service.bench_meant(request), request)

    return routes
