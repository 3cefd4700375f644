"""Requests to the service, with its refusals raised as labctl's errors."""

import contextlib
import json
import ssl
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import httpx

from labctl.domain.documents import check_size
from labctl.domain.errors import ConflictError, InputError, LabctlError, NotFoundError, UnreachableError

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
_API = "/api/v1"
_RETRY_AFTER_S = 0.5
_TIMEOUT = httpx.Timeout(600, connect=10)
_ERRORS = {404: NotFoundError, 409: ConflictError, 413: InputError, 422: InputError}


class Http:
    def __init__(self, url: str, token: str, authority: Path | None = None) -> None:
        """`authority` is the certificate to trust, where the system does not know the daemon's."""
        self.url = url
        if not (token.isascii() and token.isprintable()):
            raise InputError("the token holds characters that no token has; copy it again")
        self._http = httpx.Client(
            base_url=f"{url.partition('#')[0].rstrip('/').removesuffix(_API)}{_API}",
            headers={"Authorization": f"Bearer {token}"},
            # Loading the certificates is slow, and plain HTTP has no use for them.
            verify=url.lower().startswith("https") and ssl.create_default_context(cafile=authority),
            timeout=_TIMEOUT,
            # A proxy set for the web must not be sent the token of a daemon on this computer.
            trust_env=host_of(url) not in LOOPBACK_HOSTS,
        )

    def close(self) -> None:
        self._http.close()

    def get(self, route: str, **parameters: Any) -> Any:
        return self.call("GET", route, params=parameters)

    def pages(self, route: str, first: int = 0, limit: int = 10_000, **parameters: Any) -> Iterator[dict[str, Any]]:
        """Every item of a list that is paged by index."""
        while page := self.get(route, first=first, limit=limit, **parameters):
            yield from page
            first = page[-1]["index"] + 1

    def post(self, route: str, fields: dict[str, Any], method: str = "POST", **options: Any) -> Any:
        # TOML has dates, which JSON lacks. As text they reach the field that refuses them by name.
        headers = {"Content-Type": "application/json"} | options.pop("headers", {})
        return self.call(method, route, content=json.dumps(fields, default=_plain), headers=headers, **options)

    def post_file(self, route: str, path: Path, max_bytes: int, **parameters: str) -> Any:
        check_size(path.stat().st_size, max_bytes, path.name)
        with path.open("rb") as file:
            return self.call("POST", route, content=file if path.is_file() else file.read(max_bytes), params=parameters)

    def call(self, method: str, route: str, **options: Any) -> Any:
        with self._request(method, route, **options) as response:
            if response.status_code == httpx.codes.NO_CONTENT:
                return None
            if "json" not in response.headers.get("content-type", ""):
                raise LabctlError(f"{self.url} does not answer as labctl does; check LABCTL_URL")
            return json.loads(response.read())

    def download(
        self, route: str, output: Path | str, timeout: httpx.Timeout = _TIMEOUT, /, **parameters: Any
    ) -> httpx.Headers:
        """One that breaks off leaves an earlier file of that name as it was."""
        request = self._request("GET", route, params=parameters, timeout=timeout)
        with request as response, _replacing(Path(output)) as file:
            file.writelines(response.iter_bytes())
        return response.headers

    def content(self, route: str, **parameters: Any) -> bytes:
        with self._request("GET", route, params=parameters) as response:
            return response.read()

    def lines(self, route: str, **parameters: Any) -> Iterator[str]:
        with self._request("GET", route, params=parameters) as response:
            yield from response.iter_lines()

    @contextlib.contextmanager
    def _request(self, method: str, route: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, route, **options) as response:
                if not response.is_success:
                    response.read()
                    raise _ERRORS.get(response.status_code, LabctlError)(_detail(response))
                yield response
        except httpx.TransportError as error:
            raise UnreachableError(f"the daemon at {self.url} cannot be reached: {error}") from None


@contextlib.contextmanager
def _replacing(output: Path) -> Iterator[IO[bytes]]:
    if output.is_symlink() or (output.exists() and not output.is_file()):  # such as /dev/stdout
        with output.open("wb") as file:
            yield file
        return
    draft = output.with_name(f"{output.name}.partial")
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(output)
    finally:
        draft.unlink(missing_ok=True)


def patiently[T](request: Callable[[], T], within_s: float) -> T:
    """For a request that is safe to repeat, across a dropped link or a daemon's restart."""
    deadline = time.monotonic() + within_s
    while True:
        try:
            return request()
        except UnreachableError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(_RETRY_AFTER_S)


def _plain(value: Any) -> Any:
    """NumPy's arrays and numbers become lists and numbers."""
    return value.tolist() if hasattr(value, "tolist") else list(value) if isinstance(value, range) else str(value)


def _detail(response: httpx.Response) -> str:
    try:
        return str(response.json()["detail"])
    except ValueError, KeyError, TypeError:
        return f"the daemon answered {response.status_code} {response.reason_phrase}; see its log"


def host_of(url: str) -> str:
    with contextlib.suppress(httpx.InvalidURL):
        if (parsed := httpx.URL(url)).scheme in ("http", "https") and parsed.host:
            return parsed.host
    raise InputError(f"{url!r} is not a daemon's address, such as http://127.0.0.1:8765")
