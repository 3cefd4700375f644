"""CSV tables of signals as people save them, and CSV that is safe to open in a spreadsheet."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from labctl.domain.errors import InputError
from labctl.domain.quantities import FREQUENCY, RATIO, TIME, Dimension
from labctl.domain.requests import Query

MAX_ROWS = 500_000
_TITLE_ROWS = 50
_SEPARATORS = ",;\t|"
# A heading, lower-cased and with only its letters left, is one of these names and then perhaps a unit.
_FIELDS: dict[str, tuple[str, Dimension | None]] = {
    "signal|signaltype|type": ("signal", None),
    "isr": ("isr_db", RATIO),
    "frequency|freq": ("frequency_hz", FREQUENCY),
    "bandwidth": ("bandwidth_hz", FREQUENCY),
    "deltaf|δf": ("delta_f_hz", FREQUENCY),
    "overlap": ("overlap_hz", FREQUENCY),
    "period": ("period_s", TIME),
}
_EMPTY = {"", "-", "na", "n/a", "nan", "none", "null"}
_PLAIN_NUMBER = re.compile(r"[+-]?[\d.,]+(e[+-]?\d+)?( ?[a-z]{1,3})?", re.IGNORECASE)


@dataclass(frozen=True)
class _Column:
    position: int
    heading: str
    field: str
    dimension: Dimension | None
    unit: str

    def read(self, text: str) -> str | float:
        if self.dimension is None:
            return text
        value = self.dimension.parse(text, self.unit)
        if value and not text[-1].isalpha() and not self.unit and self.dimension is not RATIO:
            unit = self.dimension.example.split()[1]
            raise ValueError(f'{text} has no unit; put one in the heading, as in "{self.heading} ({unit})"')
        return value


@dataclass(frozen=True)
class SignalTable:
    header: list[str]
    rows: list[list[str]]
    line_names: list[str]
    queries: list[Query]


def read_signal_table(text: str, source: str) -> SignalTable:
    try:
        separator, header_line, header, columns = _find_header(text, source)
        table = SignalTable(header, [], [], [])
        for line, cells in _rows(text, separator, header_line):
            if cells == header or (cells[0].startswith("#") and not any(cells[1:])):
                continue
            name = f"{source}, line {line}"
            if any(cells[len(header) :]):
                raise InputError(f"{name}: has more cells than the header; a decimal comma needs quotes")
            if len(table.rows) == MAX_ROWS:
                raise InputError(f"{source}: has more than the limit of {MAX_ROWS:,} rows")
            cells = (cells + [""] * len(header))[: len(header)]
            table.rows.append(cells)
            table.line_names.append(name)
            table.queries.append(_query(cells, columns, name))
    except csv.Error as error:
        raise InputError(f"{source}: is not a CSV table ({error}); check that every quote is closed") from None
    if not table.rows:
        raise InputError(f"{source}: has a header and no rows")
    return table


def _rows(text: str, separator: str, header_line: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The rows after the header that are not empty, with their line numbers. Among them an open quote is an error."""
    lines = itertools.islice(io.StringIO(text, newline=""), header_line, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=header_line > 0)
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            yield header_line + reader.line_num, cells


def _find_header(text: str, source: str) -> tuple[str, int, list[str], list[_Column]]:
    for separator in _SEPARATORS:
        for line, cells in itertools.islice(_rows(text, separator), _TITLE_ROWS):
            columns = [column for k, cell in enumerate(cells) if (column := _column(k, cell))]
            fields = [column.field for column in columns]
            if "signal" in fields and "isr_db" in fields:
                if twice := [column.heading for column in columns if fields.count(column.field) > 1]:
                    raise InputError(f"{source}: the columns {' and '.join(twice)} mean the same; keep one")
                while not cells[-1]:
                    cells.pop()
                return separator, line, cells, columns
    raise InputError(
        f"{source}: has no header row with the columns signal and isr_db, split by commas, semicolons or tabs"
    )


def _column(position: int, heading: str) -> _Column | None:
    letters = "".join(filter(str.isalnum, heading.casefold().replace("\N{GREEK SMALL LETTER MU}", "u")))
    for names, (field, dimension) in _FIELDS.items():
        units = "|".join(dimension.units).lower() if dimension else ""
        if match := re.fullmatch(f"(?:{names})({units}|)", letters):
            return _Column(position, heading, field, dimension, match[1])
    return None


def _query(cells: list[str], columns: list[_Column], name: str) -> Query:
    fields = {}
    for column in columns:
        if (text := cells[column.position]).lower() not in _EMPTY:
            try:
                fields[column.field] = column.read(text)
            except ValueError as error:
                raise InputError(f"{name}: {column.heading}: {error}") from None
    return Query.parse(fields, name)


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return buffer.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(cell, str) and len(cell) > 1 and cell[0] in "=+-@" and not _PLAIN_NUMBER.fullmatch(cell):
        return "'" + cell
    return cell
