"""What users pass to the client, as requests carry it: their files, campaigns and runs."""

from pathlib import Path
from typing import Any

from labctl.client.http import Http
from labctl.domain.cells import readings
from labctl.domain.choices import BenchChoice
from labctl.domain.documents import read_toml
from labctl.domain.records import Run
from labctl.domain.requests import MAX_UPLOAD_BYTES

File = Path | str
# A file; its fields, whose files are named from the current folder; or a saved campaign's id.
CampaignSource = Path | str | dict[str, Any] | int


def id_of(run: Run | int) -> int:
    return run.id if isinstance(run, Run) else int(run)


def claim(bench: BenchChoice) -> dict[str, Any]:
    return {"bench": read_toml(bench) if isinstance(bench, Path) else bench}


def upload(http: Http, path: File) -> str:
    return str(http.post_file("/uploads", Path(path), MAX_UPLOAD_BYTES)["id"])


def _upload_named(http: Http, folder: Path, names: list[Any]) -> dict[str, str]:
    """Those that are files. A name written on Windows has backslashes."""
    paths = {name: folder / name.replace("\\", "/") for name in names if isinstance(name, str)}
    return {name: upload(http, path) for name, path in paths.items() if path.is_file()}


def campaign_body(http: Http, campaign: CampaignSource, bench: BenchChoice) -> dict[str, Any]:
    """Uploads the files that the campaign names."""
    if isinstance(campaign, int):
        return {"campaign": campaign} | claim(bench)
    if isinstance(campaign, dict):
        fields = {key: str(value) if isinstance(value, Path) else value for key, value in campaign.items()}
        folder, source = Path(), "campaign"
    else:
        fields, folder, source = read_toml(path := Path(campaign)), path.parent, path.name
    files = _upload_named(http, folder, [fields.get("scene"), fields.get("radar")])
    return {"campaign": fields, "source": source, "files": files} | claim(bench)


def table_body(http: Http, table: File, radar: File | None) -> dict[str, Any]:
    return {"table": upload(http, table), "source": Path(table).name, "radar": read_toml(Path(radar)) if radar else {}}


def upload_listed(http: Http, table: Path, names: list[str], encoding: str) -> dict[str, str]:
    """The service reads the table and asks for its files, but is sent none that the table does not name."""
    ways = readings(table.read_bytes(), table.name, encoding=encoding)
    first = {reading.sheet: reading for reading in reversed(ways)}
    text = "\n".join(",".join(cells) for reading in first.values() for _, cells in reading.rows(None))
    text += text.replace("\\", "/")
    return _upload_named(http, table.parent, [name for name in names if name in text])
