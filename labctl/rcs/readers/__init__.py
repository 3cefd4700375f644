"""RCS files, as ranges and solvers write them, brought to one scale and phase convention. See docs/rcs_files.md."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from labctl.domain.errors import InputError
from labctl.domain.rcs import ReadOptions
from labctl.rcs.readers import citi, feko, matlab, table, touchstone
from labctl.rcs.readers.traces import Trace, sweeps_of
from labctl.rcs.sweep import Sweep

MAX_BYTES = 2**31
_Reader = Callable[[Path, str, ReadOptions], list[Trace]]


def read_sweeps(path: Path, name: str, options: ReadOptions) -> list[Sweep]:
    """Never empty. `name` is the user's name for the file, which gives its suffix and is used in messages."""
    with path.open("rb") as file:
        read, max_bytes = _format_of(file.read(2**14), name)
    if path.stat().st_size > max_bytes:
        raise InputError(f"{name}: is larger than the limit of {max_bytes >> 20} MiB for its format; split it")
    with np.errstate(all="ignore"):  # what is not finite is refused by its line
        return sweeps_of(read(path, name, options), name, options)


def _format_of(start: bytes, name: str) -> tuple[_Reader, int]:
    suffix = Path(name).suffix.lower()
    if re.match(rb"MATLAB \S+ MAT-file", start) or suffix == ".mat":
        return matlab.read, MAX_BYTES
    if suffix in (".xlsx", ".xlsm"):
        return table.read_workbook, 2**26
    if b"\0" in start:
        raise InputError(f"{name}: is neither UTF-8 text, XLSX nor a MAT file; save it as one of those")
    if touchstone.SUFFIX.fullmatch(suffix) or re.search(rb"(?im)^\s*\[version\]", start):
        return touchstone.read, 2**27
    if re.search(rb"(?im)^\W*?#[ \t]*[kmg]?hz\s+[syz]\s+(ri|ma|db)\b", start):
        raise InputError(f"{name}: is a Touchstone file, whose name must give its ports; end it in .s1p, .s2p, ...")
    if re.search(rb"(?im)^\W*?CITIFILE", start):
        return citi.read, 2**27
    if suffix == ".ffe" or b"##File Type:" in start:
        return feko.read, MAX_BYTES
    return table.read_text, MAX_BYTES
