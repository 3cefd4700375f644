"""Options that the command line, the client and the service all name."""

from pathlib import Path
from typing import Literal

from labctl.domain.errors import InputError

BenchChoice = Literal["sim"] | Path | None  # labctl's own simulator, a bench file, or none stated
Scale = Literal["auto", "amplitude", "intensity", "db"]
ExportFormat = Literal["csv", "parquet", "xlsx", "mat"]
SimulatedSource = Literal["rs-smw200a", "keysight-m9384b"]
CaptureRoute = Literal["image", "raw", "folder"]
Method = Literal["auto", "scm-ann", "gtd"]  # of extrapolating RCS
LEAST_LIKELY_HZ = 10e3  # a smaller offset or overlap was almost surely meant in MHz
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".npy", ".bmp")


def output_suffix(path: Path, *suffixes: str) -> str:
    """Refuses a file that would be named for one format and hold another."""
    if (suffix := path.suffix.lower()) not in suffixes:
        raise InputError(f"{path.name}: the output must end in {' or '.join(filter(None, suffixes))}")
    return suffix
