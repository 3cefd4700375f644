"""The client's calls for RCS."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from labctl.client.bodies import File, id_of, upload, upload_listed
from labctl.client.http import Http
from labctl.domain.errors import InputError, LabctlError
from labctl.domain.rcs import ReadOptions
from labctl.domain.rcs_records import Centres, Extrapolated, RangeProfile, RcsPoint, RcsSample
from labctl.domain.records import Run

_MANIFESTS = ("manifest.csv", "manifest.txt", "manifest.xlsx")
_OTHER_FILES = ("background", "sphere", "sphere_background")


class RcsCalls:
    def __init__(self, http: Http) -> None:
        self._http = http

    def import_sweeps(self, path: File, **fields: Any) -> Run:
        """A file, a manifest, or a folder with one. `fields` are those of `RcsImport`, with paths for its files."""
        if (path := Path(path)).is_dir():
            if not (manifests := sorted(file for file in path.iterdir() if file.name.lower() in _MANIFESTS)):
                raise InputError(f"{path}: a folder needs a manifest.csv that lists its files and their aspects")
            path = manifests[0]
        files = {path.name: upload(self._http, path)}
        if fields.setdefault("manifest", path.name.lower() in _MANIFESTS):
            encoding = ReadOptions.parse(fields.get("options", {}), "options").encoding
            listing = {"table": files[path.name], "source": path.name, "encoding": encoding}
            files |= upload_listed(self._http, path, self._http.post("/imports/sweeps/names", listing), encoding)
        for field in (field for field in _OTHER_FILES if fields.get(field)):
            other = Path(fields[field])
            fields[field] = f"{field}/{other.name}" if other.name in files else other.name
            files[fields[field]] = upload(self._http, other)
        return Run(**self._http.post("/imports/sweeps", {"file": path.name, "files": files} | fields))

    def solve(self, mesh: File, **fields: Any) -> Run:
        """A file, or a built-in shape. `fields` are those of `RcsSolve`."""
        path = Path(mesh)
        named = {"mesh": path.name, "upload": upload(self._http, path)} if path.suffix else {"mesh": str(mesh)}
        return Run(**self._http.post("/solutions", named | fields))

    def points(self, run: Run | int) -> list[RcsPoint]:
        return [RcsPoint(**fields) for fields in self._http.pages(f"{_route(run)}/points", kind="rcs")]

    def centres(self, run: Run | int, centre_m: float | None = None, first: int = 0) -> list[Centres]:
        options: dict[str, Any] = {} if centre_m is None else {"centre_m": centre_m}
        return [Centres(**fields) for fields in self._http.pages(f"{_route(run)}/centres", first, 100, **options)]

    def samples(self, run: Run | int, index: int) -> list[RcsSample]:
        return [RcsSample(**fields) for fields in self._http.get(f"{_route(run)}/points/{index}/samples")]

    def range_profile(self, run: Run | int, index: int, centre_m: float | None = None) -> RangeProfile:
        options = {} if centre_m is None else {"centre_m": centre_m}
        return RangeProfile(**self._http.get(f"{_route(run)}/points/{index}/range-profile", **options))

    def extrapolate(self, run: Run | int, index: int, **options: Any) -> Extrapolated:
        """`options` are fraction, method and model."""
        return Extrapolated(**self._http.get(f"{_route(run)}/points/{index}/extrapolation", **options))

    def extrapolations(self, run: Run | int, indices: Iterable[int] = (), **options: Any) -> Iterator[Extrapolated]:
        """Of these sweeps, or of all that can be fitted, each as it is ready. It is quicker than one at a time."""
        for line in self._http.lines(f"{_route(run)}/extrapolations", sweep=list(indices), **options):
            if "detail" in (fields := json.loads(line)):
                raise LabctlError(fields["detail"])
            yield Extrapolated(**fields)


def _route(run: Run | int) -> str:
    return f"/runs/{id_of(run)}"
