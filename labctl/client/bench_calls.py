"""The bench's routes, as `client.bench`."""

import datetime
from pathlib import Path

from labctl.client.bodies import campaign_body, claim, upload
from labctl.client.http import Http
from labctl.domain.choices import BenchChoice
from labctl.domain.losses import LossTable
from labctl.domain.records import BenchReport, BenchState, StopResult
from labctl.domain.requests import CalibrationRequest
from labctl.domain.text import UTF_8

_MILD_CAMPAIGN = {"name": "the default radar", "sweep": [{"signal": "cw", "frequency": "9 GHz", "isr_db": 0}]}
_STOP_WITHIN_S = 20


class BenchCalls:
    def __init__(self, http: Http) -> None:
        self._http = http

    def state(self) -> BenchState:
        return BenchState(**self._http.get("/bench"))

    def stop(self) -> StopResult:
        return StopResult(**self._http.post("/bench/stop", {}, timeout=_STOP_WITHIN_S))

    def rearm(self) -> None:
        self._http.post("/bench/rearm", {})

    def hold(self, reason: str) -> None:
        self._http.post("/bench/hold", {"reason": reason}, "PUT")

    def release(self, *, alarm: bool = False) -> None:
        """The hold, or else the alarm that a failed reference or unexpected RF raised."""
        self._http.call("DELETE", "/bench/alarm" if alarm else "/bench/hold")

    def off(self) -> BenchState:
        """At an idle bench, with no latch."""
        return BenchState(**self._http.post("/bench/off", {}))

    def abort(self) -> None:
        """End a check or a calibration."""
        self._http.post("/bench/abort", {})

    def check(self, campaign: Path | None = None, bench: BenchChoice = None) -> BenchReport:
        """With a campaign, for its radar, scene and points."""
        body = campaign_body(self._http, campaign or _MILD_CAMPAIGN, bench)
        return BenchReport(**self._http.post("/bench/checks", body, timeout=None))

    def calibrate(self, request: CalibrationRequest, bench: BenchChoice = None) -> list[LossTable]:
        """The power meter must be in place of the radar."""
        tables = self._http.post("/bench/calibrations", request.model_dump() | claim(bench), timeout=None)
        return [LossTable(**fields) for fields in tables]

    def losses(self, bench: BenchChoice = None) -> list[LossTable]:
        return [LossTable(**fields) for fields in self._http.post("/bench/losses/query", claim(bench))]

    def import_losses(
        self,
        table: str,
        file: Path,
        bench: BenchChoice = None,
        *,
        measured_on: datetime.date | None = None,
        trace: str | None = None,
        larger: bool = False,
        encoding: str = UTF_8,
    ) -> LossTable:
        """By default it is dated as the file is."""
        measured_on = measured_on or datetime.datetime.fromtimestamp(file.stat().st_mtime, datetime.UTC).date()
        fields = {"table": table, "source": file.name, "measured_on": measured_on, "trace": trace, "larger": larger}
        fields |= {"encoding": encoding, "upload": upload(self._http, file)}
        return LossTable(**self._http.post("/bench/losses", fields | claim(bench)))
