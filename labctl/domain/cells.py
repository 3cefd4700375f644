"""The cells of a CSV file or of a workbook, as text."""

import csv
import io
import itertools
import warnings
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

lazy import openpyxl

from labctl.domain.errors import InputError
from labctl.domain.text import UTF_8, decode_text

_SEPARATORS = ",;\t| "
_MAX_UNPACKED_BYTES = 2**29
_MAX_LINE_BYTES = 2**20

Rows = Iterator[tuple[int, list[str]]]  # those that are not empty, with their line numbers


@dataclass(frozen=True)
class Reading:
    """One way to find rows in a file: by a separator, or in a sheet."""

    sheet: str
    rows: Callable[[int | None], Rows]  # after this line; with None, from the top and forgiving of title rows
    spaced: bool = False  # so an empty cell leaves no trace


def readings(content: str | bytes, source: str, sheet: str | None = None, encoding: str = UTF_8) -> list[Reading]:
    if source.lower().endswith((".xls", ".ods", ".xlsb", ".numbers", ".parquet", ".mat")):
        raise InputError(f"{source}: this kind of table cannot be read; save it as XLSX or CSV")
    if isinstance(content, bytes) and source.lower().endswith((".xlsx", ".xlsm")):
        sheets = _sheets(content, source)
        if sheet is not None and sheet not in sheets:
            raise InputError(f"sheet: {source} has no sheet {sheet!r}, only {', '.join(sheets)}")
        return [Reading(name, partial(_sheet_rows, sheets[name], source)) for name in sheets if sheet in (None, name)]
    if sheet is not None:
        raise InputError(f"sheet: {source} is not an XLSX workbook")
    text = content if isinstance(content, str) else decode_text(content, source, encoding)
    return [Reading("", partial(_text_rows, text, source, separator), separator == " ") for separator in _SEPARATORS]


def _text_rows(text: str, source: str, separator: str, after: int | None) -> Rows:
    lines: Iterator[str] = itertools.islice(io.StringIO(text, newline=""), after, None)
    lines = (_short(line.strip() if separator == " " else line, source) for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=after is not None)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield (after or 0) + reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{source}: is not a CSV table ({error}); check that every quote is closed") from None


def _short(line: str, source: str) -> str:
    if len(line) > _MAX_LINE_BYTES:
        raise InputError(f"{source}: has a line that is longer than the limit of {_MAX_LINE_BYTES >> 20} MiB")
    return line


def unpacked_size(book: zipfile.ZipFile, source: str) -> int:
    """In bytes. A workbook that is past the limit is refused."""
    if (size := sum(part.file_size for part in book.infolist())) > _MAX_UNPACKED_BYTES:
        raise InputError(f"{source}: unpacks to more than the limit of {_MAX_UNPACKED_BYTES >> 20} MiB; split it")
    return size


def _sheets(content: bytes, source: str) -> dict[str, Any]:
    try:
        unpacked_size(zipfile.ZipFile(io.BytesIO(content)), source)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which do not matter here
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    except (zipfile.BadZipFile, LookupError, ValueError, SyntaxError, OSError, TypeError) as error:
        raise InputError(f"{source}: is not an XLSX workbook ({error})") from None
    return {sheet.title: sheet for sheet in book.worksheets if sheet.sheet_state == "visible"}


def _sheet_rows(sheet: Any, source: str, after: int | None) -> Rows:
    sheet.reset_dimensions()  # some programs state them wrongly, which would cut the table short
    try:
        for line, row in enumerate(sheet.iter_rows(), 1):
            cells = [_shown(cell) for cell in row]
            if line > (after or 0) and any(cells):
                yield line, cells
    except (zipfile.BadZipFile, LookupError, ValueError, SyntaxError) as error:
        raise InputError(f"{source}: the sheet {sheet.title} is damaged ({error})") from None


def _shown(cell: Any) -> str:
    """A percentage is stored as its share, which a heading in % would divide again."""
    if isinstance(cell.value, int | float) and "%" in cell.number_format:
        return f"{100 * cell.value:.15g}%"
    return "" if cell.value is None else str(cell.value).strip()
