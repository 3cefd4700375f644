"""RCS files, as ranges and solvers write them, brought to one scale and phase convention. See docs/rcs_files.md."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from labctl.domain.errors import InputError
from labctl.domain.rcs import ReadOptions
from labctl.domain.text import UTF_8, decode_text
from labctl.rcs.readers import citi, feko, matlab, matlab_sizes, table, touchstone, workbook
from labctl.rcs.readers.traces import Trace, sweeps_of
from labctl.rcs.sweep import Sweep

_OPTION_LINE = re.compile(
    r"(?im)^\W*?#[ \t]*(?:[kmg]?hz\s+[syz]\s+(?:ri|ma|db)\b|(?:(?:[kmg]?hz|[syz]|ri|ma|db|r[ \t]+[\d.]+)\s+){4})"
)


@dataclass(frozen=True)
class _Format:
    read: Callable[[Path, str, ReadOptions], list[Trace]]
    max_bytes: int = 2**31
    unpacked_bytes: Callable[[Path, str], int] = lambda path, name: path.stat().st_size

    def checked_size(self, path: Path, name: str) -> int:
        if path.stat().st_size > self.max_bytes:
            raise InputError(f"{name}: is larger than the limit of {self.max_bytes >> 20} MiB for its format; split it")
        return self.unpacked_bytes(path, name)


def read_sweeps(path: Path, name: str, options: ReadOptions) -> list[Sweep]:
    """Never empty. `name` is the user's name for the file, which gives its suffix and is used in messages."""
    (form := _format_of(path, name, options.encoding)).checked_size(path, name)
    with np.errstate(all="ignore"):  # what is not finite is refused by its line
        return sweeps_of(form.read(path, name, options), name, options)


def unpacked_bytes(path: Path, name: str, encoding: str = UTF_8) -> int:
    """Found quickly and in little memory. A file that is past a limit on its size is refused."""
    return _format_of(path, name, encoding).checked_size(path, name)


def _format_of(path: Path, name: str, encoding: str) -> _Format:
    with path.open("rb") as file:
        start, suffix = file.read(2**14), Path(name).suffix.lower()
    if re.match(rb"MATLAB \S+ MAT-file", start) or suffix == ".mat":
        return _Format(matlab.read, unpacked_bytes=matlab_sizes.unpacked_bytes)
    if suffix in (".xlsx", ".xlsm"):
        return _Format(workbook.read, 2**26, workbook.unpacked_bytes)
    if "\0" in (text := decode_text(start, name, encoding, strict=False)):
        kinds = f"{encoding.upper()} text, XLSX nor a MAT file"
        raise InputError(f"{name}: is neither {kinds}; save it as one of those, or give --encoding")
    if touchstone.SUFFIX.fullmatch(suffix) or re.search(r"(?im)^\s*\[version\]", text):
        return _Format(touchstone.read, 2**27)
    if _OPTION_LINE.search(text):
        raise InputError(f"{name}: is a Touchstone file, whose name must give its ports; end it in .s1p, .s2p, ...")
    if re.search(r"(?im)^\W*?CITIFILE", text):
        return _Format(citi.read, 2**27)
    if suffix == ".ffe" or "##File Type:" in text:
        return _Format(feko.read)
    return _Format(table.read)
