"""The limits that every format shares."""

from pathlib import Path

from labctl.domain.errors import InputError
from labctl.domain.rcs import MAX_SAMPLES, MAX_SWEEPS

# What may stand before a row's first digit is dropped, so that every row of numbers starts with a 0.
_ZEROS, _DROPPED = bytes.maketrans(b"123456789\r", b"000000000\n"), b' \t"+-.,;|HV'


def check_samples(samples: int, source: str) -> None:
    if samples > MAX_SAMPLES:
        raise InputError(f"{source}: has more than the limit of {MAX_SAMPLES:,} samples; split it")


def check_sweeps(sweeps: int, source: str) -> None:
    if sweeps > MAX_SWEEPS:
        raise InputError(f"{source}: has more than the limit of {MAX_SWEEPS:,} sweeps; split it")


def check_rows(path: Path, source: str, samples_each: int) -> None:
    """Counts a text file's rows of numbers, which is far quicker than reading them, and keeps nothing."""
    rows, marks = 0, b"\n"
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            marks = marks[-1:] + chunk.translate(_ZEROS, _DROPPED)
            rows += marks.count(b"\n0")
            check_samples(rows * samples_each, source)
