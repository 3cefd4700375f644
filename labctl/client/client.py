"""One method for each thing that the service does."""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from labctl.client.bench_calls import BenchCalls
from labctl.client.bodies import campaign_body, claim
from labctl.client.http import LOOPBACK_HOSTS, Http, host_of
from labctl.domain.choices import BenchChoice, ProfileName
from labctl.domain.errors import InputError
from labctl.domain.records import (
    Estimate,
    ManualState,
    Model,
    PredictedTable,
    Prediction,
    ReferenceCapture,
    Run,
    RunDetail,
    SarPoint,
    Training,
)
from labctl.domain.requests import MAX_REQUEST_BYTES, ManualCommand, Query, TrainingRequest
from labctl.home import Home

Job = TypeVar("Job", Run, Training)

_POLL_S = 0.15


class Client:
    def __init__(self, url: str, token: str, *, temporary: bool = False) -> None:
        """`temporary` marks a service that ends when this process does."""
        self.url, self.temporary = url, temporary
        self._http = Http(url, token)
        self.bench = BenchCalls(self._http)

    @classmethod
    def find(cls, home: Home) -> Self | None:
        """The daemon at LABCTL_URL, or else the one that owns `home`, if there is one."""
        if url := os.environ.get("LABCTL_URL", "").strip():
            if token := os.environ.get("LABCTL_TOKEN", "").strip():
                return cls(url, token)
            if host_of(url) not in LOOPBACK_HOSTS:
                raise InputError("LABCTL_TOKEN is not set; `labctl token` on the daemon's computer prints it")
        else:
            url = home.daemon_url() or ""
        return cls(url, home.token()) if url else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._http.close()

    def submit(self, campaign: Path, bench: BenchChoice = None, *, scheduled: bool = False) -> Run:
        """Upload the files that the campaign names, and queue it. `bench` asserts which bench is meant."""
        return Run(**self._http.post("/runs", campaign_body(self._http, campaign, bench) | {"scheduled": scheduled}))

    def dry_run(self, campaign: Path, bench: BenchChoice = None, *, scheduled: bool = False) -> Estimate:
        body = campaign_body(self._http, campaign, bench) | {"scheduled": scheduled}
        return Estimate(**self._http.post("/estimates", body))

    def start_manual(
        self, setting: dict[str, Any], campaign: Path | None = None, bench: BenchChoice = None, timeout_s: float = 300
    ) -> Run:
        """Hold `setting`, which has a sweep's fields. `campaign` gives the scene and the radar."""
        body = campaign_body(self._http, campaign, bench)
        body["campaign"] |= {"name": "manual", "sweep": [setting], "repeats": 1}
        return Run(**self._http.post("/manual-runs", body | {"timeout_s": timeout_s}))

    def command(self, run_id: int, command: ManualCommand) -> ManualState:
        return ManualState(**self._http.post(f"/runs/{run_id}/commands", command.model_dump()))

    def annotate(self, run_id: int, index: int, note: str) -> SarPoint:
        return SarPoint(**self._http.post(f"/runs/{run_id}/points/{index}/notes", {"note": note}))

    def resume(self, run_id: int, bench: BenchChoice = None, skip: Sequence[int] = ()) -> Run:
        return Run(**self._http.post(f"/runs/{run_id}/resume", claim(bench) | {"skip": list(skip)}))

    def pause(self, run_id: int) -> Run:
        return Run(**self._http.post(f"/runs/{run_id}/pause", {}))

    def cancel(self, run_id: int) -> Run:
        return Run(**self._http.post(f"/runs/{run_id}/cancel", {}))

    def run(self, run_id: int) -> Run:
        return Run(**self._http.get(f"/runs/{run_id}"))

    def runs(self) -> list[Run]:
        return [Run(**fields) for fields in self._http.get("/runs")]

    def provenance(self, run_id: int) -> RunDetail:
        return RunDetail(**self._http.get(f"/runs/{run_id}/provenance"))

    def references(self, run_id: int) -> list[ReferenceCapture]:
        return [ReferenceCapture(**fields) for fields in self._http.get(f"/runs/{run_id}/references")]

    def points(self, run_id: int, first: int = 0) -> list[SarPoint]:
        points: list[SarPoint] = []
        while page := self._http.get(f"/runs/{run_id}/points", first=first, limit=10_000):
            points += [SarPoint(**fields) for fields in page]
            first = points[-1].index + 1
        return points

    def wait(self, job: Job, on_progress: Callable[[Job], None] = lambda job: None) -> Job:
        """Follow a run or a training to its end."""
        while True:
            job = type(job)(**self._http.get(f"/{type(job).__name__.lower()}s/{job.id}"))
            on_progress(job)
            if not job.status.active:
                return job
            time.sleep(_POLL_S)

    def save_export(self, run_id: int, output: Path, profile: ProfileName = "default", untested: bool = False) -> None:
        self._http.download(f"/runs/{run_id}/export.csv", output, profile=profile, untested=str(untested))

    def save_scpi_log(self, run_id: int, output: Path) -> None:
        self._http.download(f"/runs/{run_id}/scpi.log", output)

    def save_raw(self, run_id: int, index: int, output: Path) -> None:
        self._http.download(f"/runs/{run_id}/points/{index}/raw.npy", output)

    def save_report(self, run_id: int, output: Path) -> None:
        self._http.download(f"/runs/{run_id}/report.html", output)

    def save_image(self, run_id: int, index: int | None, output: Path) -> None:
        """A point's image, or with no index the reference, as .png (the scored grey) or .npy (amplitude)."""
        if (suffix := output.suffix.lower()) not in (".png", ".npy"):
            raise InputError(f"{output.name}: the output must end in .png or .npy")
        self._http.download(
            f"/runs/{run_id}/{'reference' if index is None else f'points/{index}/image'}{suffix}", output
        )

    def train(self, request: TrainingRequest) -> Training:
        return Training(**self._http.post("/trainings", request.model_dump()))

    def training(self, training_id: int) -> Training:
        return Training(**self._http.get(f"/trainings/{training_id}"))

    def model(self, model_id: int) -> Model:
        return Model(**self._http.get(f"/models/{model_id}"))

    def models(self) -> list[Model]:
        return [Model(**fields) for fields in self._http.get("/models")]

    def predict(self, queries: Sequence[Query], model: int | None = None) -> list[Prediction]:
        request = {"queries": [query.model_dump(exclude_none=True) for query in queries], "model": model}
        return [Prediction(**fields) for fields in self._http.post("/predictions", request)]

    def predict_table(self, table: Path, model: int | None = None) -> PredictedTable:
        options = {"source": table.name} | ({} if model is None else {"model": str(model)})
        return PredictedTable(**self._http.post_file("/predictions/table", table, MAX_REQUEST_BYTES, **options))
