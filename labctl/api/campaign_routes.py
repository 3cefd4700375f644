"""Saved campaigns and schedules. Their code is slow to import, so it waits for its first request."""

from fastapi import APIRouter, Request, Response

from labctl.api.parameters import Operator, locate
from labctl.domain.records import SavedCampaign, Schedule
from labctl.domain.requests import CampaignRequest, ScheduleChange, ScheduleRequest
from labctl.operations.service import Service
lazy from labctl.operations import scheduling, submission


def router(service: Service) -> APIRouter:
    routes, store = APIRouter(tags=["campaigns and schedules"]), service.store

    @routes.post("/campaigns", status_code=201)
    def save_campaign(request: CampaignRequest, operator: Operator, response: Response) -> SavedCampaign:
        """Its id can then stand for it in a run or a schedule."""
        locate(response, f"/campaigns/{(saved := submission.save_campaign(store, request, operator)).id}")
        return saved

    @routes.get("/campaigns")
    def campaigns() -> list[SavedCampaign]:
        return store.campaigns.all()

    @routes.get("/campaigns/{campaign_id}")
    def campaign(campaign_id: int) -> SavedCampaign:
        return store.campaigns.get(campaign_id)

    @routes.delete("/campaigns/{campaign_id}", status_code=204)
    def delete_campaign(campaign_id: int) -> None:
        """Runs and schedules keep their own copies."""
        store.campaigns.delete(campaign_id)

    @routes.post("/schedules", status_code=201)
    def add_schedule(request: ScheduleRequest, operator: Operator, response: Response) -> Schedule:
        added = scheduling.add_schedule(store, service.host(request), request, operator)
        locate(response, f"/schedules/{added.id}")
        return added

    @routes.get("/schedules")
    def schedules() -> list[Schedule]:
        return service.schedules()

    @routes.patch("/schedules/{schedule_id}")
    def change_schedule(schedule_id: int, change: ScheduleChange, operator: Operator, request: Request) -> Schedule:
        """Enabling one makes it the caller's, and moves it to this bench."""
        request.state.audit_detail = "enabled" if change.enabled else "disabled"
        bench = service.bench.address if service.bench else None
        return scheduling.set_enabled(store, schedule_id, change.enabled, operator, bench)

    @routes.delete("/schedules/{schedule_id}", status_code=204)
    def delete_schedule(schedule_id: int) -> None:
        store.schedules.delete(schedule_id)

    return routes
