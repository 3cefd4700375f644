"""Requests that carry the user's files."""

from pathlib import Path
from typing import Any

from labctl.client.http import Http
from labctl.domain.choices import BenchChoice
from labctl.domain.documents import read_toml
from labctl.domain.requests import MAX_UPLOAD_BYTES


def claim(bench: BenchChoice) -> dict[str, Any]:
    return {"bench": read_toml(bench) if isinstance(bench, Path) else bench}


def upload(http: Http, path: Path) -> str:
    return str(http.post_file("/uploads", path, MAX_UPLOAD_BYTES)["id"])


def campaign_body(http: Http, campaign: Path | None, bench: BenchChoice) -> dict[str, Any]:
    """Uploads the files that the campaign names. With no campaign, its fields are left to the caller."""
    if campaign is None:
        return {"campaign": {}, "source": "setting"} | claim(bench)
    fields, files = read_toml(campaign), {}
    for name in (fields.get("scene"), fields.get("radar")):
        # A campaign written on Windows has backslashes.
        if isinstance(name, str) and (path := campaign.parent / name.replace("\\", "/")).is_file():
            files[name] = upload(http, path)
    return {"campaign": fields, "source": campaign.name, "files": files} | claim(bench)
