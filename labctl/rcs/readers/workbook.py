"""XLSX workbooks, whose sheets are read as text tables are."""

import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

from labctl.domain.cells import Reading, readings, unpacked_size
from labctl.domain.errors import InputError
from labctl.domain.rcs import MAX_SAMPLES, ReadOptions
from labctl.rcs.readers.headings import Heading
from labctl.rcs.readers.table import Table
from labctl.rcs.readers.traces import Trace

MAX_CELLS = MAX_SAMPLES
_SHEET_ROWS = 2**20


def unpacked_bytes(path: Path, source: str) -> int:
    """Refuses a workbook that is past a limit. Counting its cells takes a hundredth of the time of reading them."""
    try:
        with zipfile.ZipFile(path) as book:
            size = unpacked_size(book, source)
            if sum(_cells(book, name) for name in book.namelist() if "worksheets/" in name) > MAX_CELLS:
                raise InputError(f"{source}: has more than the limit of {MAX_CELLS:,} cells; split it")
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(f"{source}: is not an XLSX workbook ({error})") from None
    return size


def _cells(book: zipfile.ZipFile, name: str) -> int:
    with book.open(name) as file:
        return sum(chunk.count(b"</c>") for chunk in iter(lambda: file.read(2**20), b""))


def read(path: Path, source: str, options: ReadOptions) -> list[Trace]:
    """Every sheet that holds a table. Where several do, their names tell their traces apart."""
    found, refusals = {}, []
    for sheet in readings(path.read_bytes(), source, options.sheet):
        table, lines = Table(f"{source}, sheet {sheet.sheet}", options), _lines(sheet)
        try:
            found[sheet.sheet] = table.read([lines])
        except InputError as error:
            if table.started:
                raise
            refusals.append(error)
    if not found:
        raise refusals[0] if refusals else InputError(f"{source}: has no sheets")
    if len(found) == 1:
        return found.popitem()[1]
    return [
        replace(t, name=f"{title} {t.name}".strip(), polarization=t.polarization or Heading.parse(title).polarization)
        for title, traces in found.items()
        for t in traces
    ]


def _lines(sheet: Reading) -> list[str]:
    """Its rows, with tabs."""
    rows = {line: "\t".join(" ".join(cell.replace('"', "").split()) for cell in row) for line, row in sheet.rows(None)}
    return [rows.get(line, "") for line in range(1, min(max(rows, default=0), _SHEET_ROWS) + 1)]
