"""Schedules, as `client.schedules`."""

from datetime import datetime

from labctl.client.bodies import CampaignSource, campaign_body
from labctl.client.http import Http
from labctl.domain.choices import BenchChoice
from labctl.domain.records import Schedule


class ScheduleCalls:
    def __init__(self, http: Http) -> None:
        self._http = http

    def add(
        self,
        campaign: CampaignSource,
        timezone: str,
        *,
        cron: str | None = None,
        at: datetime | str | None = None,
        name: str | None = None,
        priority: int = 0,
        grace_s: float = 3600,
        bench: BenchChoice = None,
    ) -> Schedule:
        """Give `cron` or `at`."""
        timing = {"timezone": timezone, "cron": cron, "at": at, "name": name, "priority": priority, "grace_s": grace_s}
        return Schedule(**self._http.post("/schedules", campaign_body(self._http, campaign, bench) | timing))

    def all(self) -> list[Schedule]:
        return [Schedule(**fields) for fields in self._http.get("/schedules")]

    def set_enabled(self, schedule_id: int, enabled: bool) -> Schedule:
        return Schedule(**self._http.post(f"/schedules/{schedule_id}", {"enabled": enabled}, "PATCH"))

    def delete(self, schedule_id: int) -> None:
        self._http.call("DELETE", f"/schedules/{schedule_id}")
