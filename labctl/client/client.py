"""One method for each thing that the service does."""

import contextlib
import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

import httpx

from labctl.domain.choices import BenchChoice, ProfileName
from labctl.domain.documents import read_toml
from labctl.domain.errors import ConflictError, InputError, LabctlError, NotFoundError
from labctl.domain.records import Model, PredictedTable, Prediction, Run, RunDetail, SarPoint, Training
from labctl.domain.requests import MAX_REQUEST_BYTES, MAX_UPLOAD_BYTES, Query, TrainingRequest
from labctl.home import Home

Job = TypeVar("Job", Run, Training)

_ERRORS = {404: NotFoundError, 409: ConflictError, 413: InputError, 422: InputError}
_POLL_S = 0.15
_LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")


class Client:
    def __init__(self, url: str, token: str, *, temporary: bool = False) -> None:
        """`temporary` marks a service that ends when this process does."""
        self.url, self.temporary = url, temporary
        if not (token.isascii() and token.isprintable()):
            raise InputError("the token holds characters that no token has; copy it again")
        self._http = httpx.Client(
            base_url=f"{url.rstrip('/')}/api/v1",
            headers={"Authorization": f"Bearer {token}"},
            verify=url.lower().startswith(
                "https"
            ),  # loading the certificates is slow, and plain HTTP has no use for them
            timeout=httpx.Timeout(600, connect=10),
            # A proxy set for the web must not be sent the token of a daemon on this computer.
            trust_env=_host(url) not in _LOOPBACK_HOSTS,
        )

    @classmethod
    def find(cls, home: Home) -> Self | None:
        """The daemon at LABCTL_URL, or else the one that owns `home`, if there is one."""
        if url := os.environ.get("LABCTL_URL", "").strip():
            if token := os.environ.get("LABCTL_TOKEN", "").strip():
                return cls(url, token)
            if _host(url) not in _LOOPBACK_HOSTS:
                raise InputError("LABCTL_TOKEN is not set; `labctl token` on the daemon's computer prints it")
        else:
            url = home.daemon_url() or ""
        return cls(url, home.token()) if url else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._http.close()

    def submit(self, campaign: Path, bench: BenchChoice = None) -> Run:
        """Upload the files that the campaign names, and queue it. `bench` asserts which bench is meant."""
        fields, files = read_toml(campaign), {}
        for name in (fields.get("scene"), fields.get("radar")):
            # A campaign written on Windows has backslashes.
            if isinstance(name, str) and (path := campaign.parent / name.replace("\\", "/")).is_file():
                files[name] = self._post_file("/uploads", path, MAX_UPLOAD_BYTES)["id"]
        return Run(**self._post("/runs", {"campaign": fields, "source": campaign.name, "files": files} | _claim(bench)))

    def resume(self, run_id: int, bench: BenchChoice = None) -> Run:
        return Run(**self._post(f"/runs/{run_id}/resume", _claim(bench)))

    def cancel(self, run_id: int) -> Run:
        return Run(**self._post(f"/runs/{run_id}/cancel", {}))

    def run(self, run_id: int) -> Run:
        return Run(**self._get(f"/runs/{run_id}"))

    def runs(self) -> list[Run]:
        return [Run(**fields) for fields in self._get("/runs")]

    def provenance(self, run_id: int) -> RunDetail:
        return RunDetail(**self._get(f"/runs/{run_id}/provenance"))

    def points(self, run_id: int) -> list[SarPoint]:
        points: list[SarPoint] = []
        while page := self._get(f"/runs/{run_id}/points", first=points[-1].index + 1 if points else 0, limit=10_000):
            points += [SarPoint(**fields) for fields in page]
        return points

    def wait(self, job: Job, on_progress: Callable[[Job], None] = lambda job: None) -> Job:
        """Follow a run or a training to its end."""
        while True:
            job = type(job)(**self._get(f"/{type(job).__name__.lower()}s/{job.id}"))
            on_progress(job)
            if not job.status.active:
                return job
            time.sleep(_POLL_S)

    def save_export(self, run_id: int, output: Path, profile: ProfileName = "default") -> None:
        self._download(f"/runs/{run_id}/export.csv", output, profile=profile)

    def save_report(self, run_id: int, output: Path) -> None:
        self._download(f"/runs/{run_id}/report.html", output)

    def save_image(self, run_id: int, index: int | None, output: Path) -> None:
        """A point's image, or with no index the reference, as .png (the scored grey) or .npy (amplitude)."""
        if (suffix := output.suffix.lower()) not in (".png", ".npy"):
            raise InputError(f"{output.name}: the output must end in .png or .npy")
        self._download(f"/runs/{run_id}/{'reference' if index is None else f'points/{index}/image'}{suffix}", output)

    def train(self, request: TrainingRequest) -> Training:
        return Training(**self._post("/trainings", request.model_dump()))

    def training(self, training_id: int) -> Training:
        return Training(**self._get(f"/trainings/{training_id}"))

    def model(self, model_id: int) -> Model:
        return Model(**self._get(f"/models/{model_id}"))

    def models(self) -> list[Model]:
        return [Model(**fields) for fields in self._get("/models")]

    def predict(self, queries: Sequence[Query], model: int | None = None) -> list[Prediction]:
        request = {"queries": [query.model_dump(exclude_none=True) for query in queries], "model": model}
        return [Prediction(**fields) for fields in self._post("/predictions", request)]

    def predict_table(self, table: Path, model: int | None = None) -> PredictedTable:
        options = {"source": table.name} | ({} if model is None else {"model": str(model)})
        return PredictedTable(**self._post_file("/predictions/table", table, MAX_REQUEST_BYTES, **options))

    def _get(self, route: str, **parameters: int) -> Any:
        return self._json("GET", route, params=parameters)

    def _post(self, route: str, fields: dict[str, Any]) -> Any:
        # TOML has dates, which JSON lacks. As text they reach the field that refuses them by name.
        return self._json(
            "POST", route, content=json.dumps(fields, default=str), headers={"Content-Type": "application/json"}
        )

    def _post_file(self, route: str, path: Path, max_bytes: int, **parameters: str) -> Any:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path.name}: is larger than the limit of {max_bytes >> 20} MiB")
        with path.open("rb") as file:
            return self._json(
                "POST", route, content=file if path.is_file() else file.read(max_bytes), params=parameters
            )

    def _json(self, method: str, route: str, **options: Any) -> Any:
        with self._request(method, route, **options) as response:
            if "json" not in response.headers.get("content-type", ""):
                raise LabctlError(f"{self.url} does not answer as labctl does; check LABCTL_URL")
            return json.loads(response.read())

    def _download(self, route: str, output: Path, **parameters: str) -> None:
        with self._request("GET", route, params=parameters) as response, output.open("wb") as file:
            file.writelines(response.iter_bytes())

    @contextlib.contextmanager
    def _request(self, method: str, route: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, route, **options) as response:
                if not response.is_success:
                    response.read()
                    raise _ERRORS.get(response.status_code, LabctlError)(_detail(response))
                yield response
        except httpx.TransportError as error:
            raise LabctlError(f"the daemon at {self.url} cannot be reached: {error}") from None


def _detail(response: httpx.Response) -> str:
    try:
        return str(response.json()["detail"])
    except (ValueError, KeyError, TypeError):
        return f"the daemon answered {response.status_code} {response.reason_phrase}; see its log"


def _host(url: str) -> str:
    with contextlib.suppress(httpx.InvalidURL):
        if (parsed := httpx.URL(url)).scheme in ("http", "https") and parsed.host:
            return parsed.host
    raise InputError(f"{url!r} is not a daemon's address, such as http://127.0.0.1:8765")


def _claim(bench: BenchChoice) -> dict[str, Any]:
    return {"bench": read_toml(bench) if isinstance(bench, Path) else bench}
