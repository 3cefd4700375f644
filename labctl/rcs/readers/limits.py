"""The limits that every format shares."""

from pathlib import Path

import numpy as np

from labctl.domain.errors import InputError
from labctl.domain.rcs import MAX_SAMPLES, MAX_SWEEPS
from labctl.rcs.readers.lines import text_chunks

# What may stand before a row's first digit is dropped, so that every row of numbers starts with a 0.
_ZEROS, _DROPPED = bytes.maketrans(b"123456789\r", b"000000000\n"), b' \t"+-.,;|HV'
_NEWLINE = ord("\n")


def check_samples(samples: int, source: str) -> None:
    if samples > MAX_SAMPLES:
        raise InputError(f"{source}: has more than the limit of {MAX_SAMPLES:,} samples; split it")


def check_sweeps(sweeps: int, source: str) -> None:
    if sweeps > MAX_SWEEPS:
        raise InputError(f"{source}: has more than the limit of {MAX_SWEEPS:,} sweeps; split it")


def check_rows(path: Path, source: str, encoding: str, samples_each: int, *, headed: bool = False) -> None:
    """Counts a text file's rows of numbers, which is far quicker than reading them, and keeps nothing.

    With `headed`, each block of rows may be a sweep under a header of its own, so those are counted too.
    """
    rows, blocks, marks, numeric = 0, 0, np.array([_NEWLINE], np.uint8), np.array([False])
    for chunk in map(str.encode, text_chunks(path, source, encoding, 2**18)):
        marks = np.append(marks[-1], np.frombuffer(chunk.translate(_ZEROS, _DROPPED), np.uint8))
        firsts = marks[np.flatnonzero(marks[:-1] == _NEWLINE) + 1]
        numeric = np.append(numeric[-1], firsts[firsts != _NEWLINE] == ord("0"))
        rows, blocks = rows + int(numeric[1:].sum()), blocks + int((numeric[1:] > numeric[:-1]).sum())
        check_samples(rows * samples_each, source)
        if headed and blocks > MAX_SWEEPS:
            raise InputError(f"{source}: has more than the limit of {MAX_SWEEPS:,} blocks of rows; split it")
