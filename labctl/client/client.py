"""One method for each thing that the service does."""

import os
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self, get_args

from labctl.client.admin_calls import AdminCalls
from labctl.client.bench_calls import BenchCalls
from labctl.client.bodies import CampaignSource, File, campaign_body, claim, table_body, upload, upload_listed
from labctl.client.http import LOOPBACK_HOSTS, Http, host_of, patiently
from labctl.client.model_calls import ModelCalls
from labctl.client.rcs_calls import RcsCalls
from labctl.client.schedule_calls import ScheduleCalls
from labctl.domain.choices import IMAGE_SUFFIXES, BenchChoice, ExportFormat, output_suffix
from labctl.domain.errors import ConflictError, InputError
from labctl.domain.rcs_records import RcsPoint
from labctl.domain.records import (
    ControlCapture,
    Estimate,
    Event,
    Judgement,
    Live,
    ManualState,
    Profile,
    ReferenceCapture,
    Run,
    RunDetail,
    SarPoint,
    SavedCampaign,
    Training,
)
from labctl.domain.requests import MAX_ID, ManualCommand, Rescoring, TableUpload
from labctl.domain.thresholds import Thresholds
from labctl.home import Home

_POLL_S = 0.15
_SUBMIT_FOR_S, _FOLLOW_FOR_S = 3, 10  # while the daemon cannot be reached


class Client(ModelCalls):
    def __init__(self, url: str, token: str, *, authority: Path | None = None, temporary: bool = False) -> None:
        """`authority` is the certificate to trust. `temporary` marks a service that ends when this process does."""
        self.url, self.temporary = url, temporary
        self._http = http = Http(url, token, authority)
        self.bench, self.schedules, self.admin = BenchCalls(http), ScheduleCalls(http), AdminCalls(http)
        self.rcs = RcsCalls(http)

    @classmethod
    def connect(cls) -> Self:
        """The daemon that a command would use."""
        if client := cls.find(Home.from_environment()):
            return client
        raise ConflictError("no daemon is running; start one with `labctl serve`, or set LABCTL_URL")

    @classmethod
    def find(cls, home: Home) -> Self | None:
        """The daemon at LABCTL_URL, or else the one that owns `home`, if there is one."""
        authority = Path(name) if (name := os.environ.get("LABCTL_CA")) else None
        if authority and not authority.is_file():
            raise InputError(f"LABCTL_CA: there is no file {authority}")
        if url := os.environ.get("LABCTL_URL", "").strip():
            if token := os.environ.get("LABCTL_TOKEN", "").strip():
                return cls(url, token, authority=authority)
            if host_of(url) not in LOOPBACK_HOSTS:
                raise InputError("LABCTL_TOKEN is not set; `labctl token` on the daemon's computer prints it")
        else:
            url = home.daemon_url() or ""
        return cls(url, home.token(), authority=authority) if url else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._http.close()

    def submit(
        self, campaign: CampaignSource, bench: BenchChoice = None, *, scheduled: bool = False, priority: int = 0
    ) -> Run:
        """Upload the files that the campaign names, and queue it. `bench` asserts which bench is meant."""
        body = campaign_body(self._http, campaign, bench) | {"scheduled": scheduled, "priority": priority}
        once = {"Idempotency-Key": uuid.uuid4().hex}
        return Run(**patiently(lambda: self._http.post("/runs", body, headers=once), _SUBMIT_FOR_S))

    def save_campaign(self, campaign: CampaignSource) -> SavedCampaign:
        return SavedCampaign(**self._http.post("/campaigns", campaign_body(self._http, campaign, None)))

    def import_results(self, table: File, radar: File | None = None, **options: Any) -> Run:
        """`options` are the fields of `TableImport`: name, serial, sheet, columns, encoding, replaces and retrain."""
        return Run(**self._http.post("/imports/results", table_body(self._http, table, radar) | options))

    def import_images(self, table: File, reference: File, radar: File | None = None, **options: Any) -> Run:
        """`options` are those of `import_results`, and scale."""
        body = table_body(self._http, table, radar) | options
        listing = TableUpload.parse({k: body[k] for k in TableUpload.model_fields if k in body}, "options")
        names = self._http.post("/imports/images/names", listing.model_dump())
        names = [name for name in names if name.lower().endswith(IMAGE_SUFFIXES)]
        files = upload_listed(self._http, Path(table), names, listing.encoding)
        images = {"reference": upload(self._http, reference), "files": files}
        return Run(**self._http.post("/imports/images", body | images))

    def set_priority(self, run_id: int, priority: int) -> Run:
        return Run(**self._http.post(f"/runs/{run_id}", {"priority": priority}, "PATCH"))

    def exclude(self, run_id: int, excluded: bool = True) -> Run:
        """Leave it out of training, or take it back."""
        return Run(**self._http.post(f"/runs/{run_id}", {"excluded": excluded}, "PATCH"))

    def dry_run(self, campaign: CampaignSource, bench: BenchChoice = None, *, scheduled: bool = False) -> Estimate:
        body = campaign_body(self._http, campaign, bench) | {"scheduled": scheduled}
        return Estimate(**self._http.post("/estimates", body))

    def start_manual(
        self, setting: dict[str, Any], campaign: Path | None = None, bench: BenchChoice = None, timeout_s: float = 300
    ) -> Run:
        """Hold `setting`, which has a sweep's fields. `campaign` gives the scene and the radar."""
        body = campaign_body(self._http, campaign or {}, bench)
        body["campaign"] |= {"name": "manual", "sweep": [setting], "repeats": 1, "limit": []}
        body["campaign"] |= {"planner": "grid", "threshold": None, "adaptive": None}
        return Run(**self._http.post("/manual-runs", body | {"timeout_s": timeout_s}))

    def command(self, run_id: int, command: ManualCommand) -> ManualState:
        return ManualState(**self._http.post(f"/runs/{run_id}/commands", command.model_dump()))

    def annotate(self, run_id: int, index: int, note: str) -> SarPoint | RcsPoint:
        fields = self._http.post(f"/runs/{run_id}/points/{index}/notes", {"note": note})
        return SarPoint(**fields) if "signal" in fields else RcsPoint(**fields)

    def resume(self, run_id: int, bench: BenchChoice = None, skip: Sequence[int] = ()) -> Run:
        return Run(**self._http.post(f"/runs/{run_id}/resume", claim(bench) | {"skip": list(skip)}))

    def pause(self, run_id: int) -> Run:
        return Run(**self._http.post(f"/runs/{run_id}/pause", {}))

    def cancel(self, run_id: int) -> Run:
        return Run(**self._http.post(f"/runs/{run_id}/cancel", {}))

    def run(self, run_id: int) -> Run:
        return Run(**self._http.get(f"/runs/{run_id}"))

    def runs(self, statuses: Sequence[str] = (), last: int | None = None) -> list[Run]:
        """Oldest first."""
        runs: list[Run] = []
        while len(runs) < (last or MAX_ID) and (
            page := self._http.get("/runs", status=list(statuses), before=runs[-1].id if runs else MAX_ID)
        ):
            runs += [Run(**fields) for fields in page]
        return runs[:last][::-1]

    def live(self) -> Live:
        return Live(**self._http.get("/live"))

    def events(self, after: int | None = None) -> Iterator[Event | Live]:
        """What happens from now, or from after that event. It ends if the daemon does."""
        kind = ""
        for line in self._http.lines("/events", **{} if after is None else {"after": after}):
            field, _, value = line.partition(": ")
            if field == "data":
                yield (Event if kind == "event" else Live).model_validate_json(value)
            kind = value if field == "event" else kind

    def verdict(self, run_id: int) -> Judgement | None:
        """None for a campaign that states no limits."""
        fields = self._http.get(f"/runs/{run_id}/verdict")
        return Judgement(**fields) if fields else None

    def thresholds(self, run_id: int) -> Thresholds | None:
        """As far as they are known. None for a run of another planner."""
        fields = self._http.get(f"/runs/{run_id}/thresholds")
        return Thresholds(**fields) if fields else None

    def rescore(self, run_id: int, request: Rescoring) -> Profile:
        return Profile(**self._http.post(f"/runs/{run_id}/profiles", request.model_dump()))

    def provenance(self, run_id: int) -> RunDetail:
        return RunDetail(**self._http.get(f"/runs/{run_id}/provenance"))

    def references(self, run_id: int) -> list[ReferenceCapture]:
        return [ReferenceCapture(**fields) for fields in self._http.get(f"/runs/{run_id}/references")]

    def controls(self, run_id: int) -> list[ControlCapture]:
        return [ControlCapture(**fields) for fields in self._http.get(f"/runs/{run_id}/controls")]

    def points(self, run_id: int, first: int = 0, **wanted: Any) -> list[SarPoint]:
        """`wanted` are the fields of `PointFilter`."""
        return [SarPoint(**row) for row in self._http.pages(f"/runs/{run_id}/points", first, kind="sar", **wanted)]

    def wait[Job: (Run, Training)](self, job: Job, on_progress: Callable[[Job], object] = lambda job: None) -> Job:
        """Follow a run or a training to its end."""
        route = f"/{type(job).__name__.lower()}s/{job.id}"
        while True:
            job = type(job)(**patiently(lambda: self._http.get(route), _FOLLOW_FOR_S))
            on_progress(job)
            if not job.status.active:
                return job
            time.sleep(_POLL_S)

    def save_export(self, run_id: int, output: File, profile: str | None = None, untested: bool = False) -> None:
        """As the output's suffix says: .parquet, .xlsx, .mat, or else CSV."""
        form = suffix if (suffix := Path(output).suffix.lower()[1:]) in get_args(ExportFormat) else "csv"
        named = {"profile": profile} if profile else {}
        self._http.download(f"/runs/{run_id}/export.{form}", output, untested=untested, **named)

    def save_junit(self, run_id: int, output: File) -> None:
        self._http.download(f"/runs/{run_id}/junit.xml", output)

    def save_scpi_log(self, run_id: int, output: File) -> None:
        self._http.download(f"/runs/{run_id}/scpi.log", output)

    def save_raw(self, run_id: int, index: int, output: File) -> None:
        self._http.download(f"/runs/{run_id}/points/{index}/raw.npy", output)

    def save_report(self, run_id: int, output: File) -> None:
        self._http.download(f"/runs/{run_id}/report.html", output)

    def save_image(self, run_id: int, index: int | None, output: File) -> None:
        """A point's image, or with no index the reference, as .png (the scored grey) or .npy (amplitude)."""
        suffix = output_suffix(Path(output), ".png", ".npy")
        self._http.download(self._image_route(run_id, index, suffix), output)

    @staticmethod
    def _image_route(run_id: int, index: int | None, suffix: str) -> str:
        return f"/runs/{run_id}/{'reference' if index is None else f'points/{index}/image'}{suffix}"
