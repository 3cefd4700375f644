"""The bench file of a simulator that runs apart from any service."""

import tomllib
from pathlib import Path

from labctl.domain.documents import read_toml
from labctl.domain.errors import InputError
from labctl.home import write_whole


def check_replaceable(path: Path) -> None:
    """A real bench's file holds measured losses, which a slip of the keyboard must not destroy."""
    if not path.exists() or not path.stat().st_size:
        return
    instruments = read_toml(path).get("instruments")
    entries = (
        [entry for entry in instruments.values() if "SIM0" not in str(entry)] if isinstance(instruments, dict) else []
    )
    if not entries or not all("::127.0.0.1::" in str(entry) for entry in entries):
        raise InputError(f"{path} is not a simulated bench's file, so it will not be overwritten; choose another name")


def write_bench_file(path: Path, text: str) -> dict[str, str]:
    """Returns each role's VISA resource."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, text)
    return {role: entry["resource"] for role, entry in tomllib.loads(text)["instruments"].items()}
