"""Which code produced a result."""

import hashlib
import platform
from functools import cache
from importlib import metadata
from pathlib import Path

from labctl import __version__

_LIBRARIES = {"numpy", "scipy", "pyvisa", "pyvisa-py", "xgboost", "xgboost-cpu"}


@cache
def code_version() -> str:
    """The release, and a digest of the source, which tells apart edited and unreleased copies."""
    root, digest = Path(__file__).parents[1], hashlib.sha256()
    for package in ("labctl", "drivers", "sim_instruments"):
        for path in sorted((root / package).rglob("*.py")):
            if "alembic" not in path.relative_to(root).parts:
                digest.update(path.read_bytes())
    return f"{__version__}+{digest.hexdigest()[:12]}"


def versions() -> dict[str, str]:
    libraries = {
        found.name: found.version for name in sorted(_LIBRARIES) for found in metadata.distributions(name=name)
    }
    return {"labctl": code_version(), "python": platform.python_version(), "platform": platform.platform()} | libraries
