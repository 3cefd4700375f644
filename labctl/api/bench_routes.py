"""The bench: its state, the emergency stop, checks and calibration. Their code is slow to import, so it waits."""

from fastapi import APIRouter

from labctl.api.threads import on_own_thread
from labctl.domain.losses import LossTable
from labctl.domain.records import BenchReport, BenchState, StopResult
from labctl.domain.requests import BenchClaim, CalibrationRequest, CampaignRequest, Hold, LossImport
from labctl.operations.service import Service
lazy from labctl.operations import bench_care


def router(service: Service) -> APIRouter:
    routes, store = APIRouter(prefix="/bench", tags=["bench"]), service.store

    @routes.get("")
    @on_own_thread
    def bench() -> BenchState:
        return service.bench_state()

    @routes.post("/stop")
    async def stop() -> StopResult:
        """RF off, and no RF until the bench is re-armed."""
        service.latch().set()  # the worker obeys this without waiting for any thread here
        return await on_own_thread(service.stop)()

    @routes.post("/rearm", status_code=204)
    def rearm() -> None:
        service.rearm()

    @routes.put("/hold", status_code=204)
    @on_own_thread
    def hold(request: Hold) -> None:
        """A maintenance hold: no queued run starts, and RF that someone else switches on is left on."""
        service.hold(request.reason)

    @routes.delete("/hold", status_code=204)
    def release() -> None:
        service.hold(None)

    @routes.delete("/alarm", status_code=204)
    def clear_alarm() -> None:
        """Let queued runs start, although a reference has failed or RF was found on."""
        service.clear_alarms()

    @routes.post("/off")
    @on_own_thread
    def off() -> BenchState:
        """Switch RF off at an idle bench and read it back, as before touching a cable. It does not latch."""
        service.host().switch_off()
        return service.bench_state()

    @routes.post("/abort", status_code=204)
    @on_own_thread
    def abort() -> None:
        """End a check or a calibration."""
        service.host().abort()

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
