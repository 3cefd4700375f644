"""CSV tables as people save them, and CSV that is safe to open in a spreadsheet."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from labctl.domain.errors import InputError
from labctl.domain.quantities import RATIO, Dimension

MAX_ROWS = 500_000
_TITLE_ROWS = 50
_SEPARATORS = ",;\t|"
_THREE_DIGITS = re.compile(r"\D?[1-9]\d{0,2}([.,])\d{3}[^\d.,]*")  # after a mark that may group or be decimal
_DECIMAL_COMMA = re.compile(r"\D?(\d+,(\d{1,2}|\d{4,})|0,\d+)[^\d.,]*")
_PLAIN_NUMBER = re.compile(r"[+-]?[\d.,]+(e[+-]?\d+)?( ?[a-z]{1,3})?", re.IGNORECASE)

# A heading, lower-cased and with only its letters and digits left, matches a key and then perhaps has a unit.
Fields = Mapping[str, tuple[str, Dimension | None]]


@dataclass(frozen=True)
class Column:
    position: int
    heading: str
    field: str
    dimension: Dimension | None
    unit: str
    decimal_comma: bool = False  # other numbers in the table have one

    def read(self, text: str, line_name: str) -> str | float:
        if self.dimension is None:
            return text
        try:
            if self.decimal_comma and (match := _THREE_DIGITS.fullmatch(text)):
                if match[1] == ".":
                    raise ValueError(f"the point in {text} is ambiguous among decimal commas; leave out any grouping")
                text = text.replace(",", ".")
            value = self.dimension.parse(text, self.unit)
            if value and not text[-1].isalpha() and not self.unit and self.dimension is not RATIO:
                unit = self.dimension.example.split()[1]
                raise ValueError(f'{text} has no unit; put one in the heading, as in "{self.heading} ({unit})"')
        except ValueError as error:
            raise InputError(f"{line_name}: {self.heading}: {error}") from None
        return value


@dataclass(frozen=True)
class Table:
    header: list[str]
    columns: list[Column]  # those that were recognised
    rows: list[tuple[str, list[str]]]  # each line's name for messages, and as many cells as the header has


def read_table(text: str, source: str, fields: Fields, enough: Callable[[set[str]], bool], wanted: str) -> Table:
    """The header is the first row whose fields are `enough`. `wanted` describes those, for when there is none."""
    for separator in _SEPARATORS:
        for line, cells in itertools.islice(_rows(text, source, separator), _TITLE_ROWS):
            columns = [column for k, cell in enumerate(cells) if (column := _column(k, cell, fields))]
            found = [column.field for column in columns]
            if enough(set(found)):
                if twice := [column.heading for column in columns if found.count(column.field) > 1]:
                    raise InputError(f"{source}: the columns {' and '.join(twice)} mean the same; keep one")
                while not cells[-1]:
                    cells.pop()
                rows = list(_body(_rows(text, source, separator, line), cells, source))
                numbers = (row[column.position] for column in columns if column.dimension for _, row in rows)
                comma = any("," in number and _DECIMAL_COMMA.fullmatch(number) for number in numbers)
                return Table(cells, [replace(column, decimal_comma=comma) for column in columns], rows)
    raise InputError(f"{source}: has no header row with {wanted}, split by commas, semicolons or tabs")


def _body(rows: Iterator[tuple[int, list[str]]], header: list[str], source: str) -> Iterator[tuple[str, list[str]]]:
    count = 0
    for line, cells in rows:
        if cells == header or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        name = f"{source}, line {line}"
        if any(cells[len(header) :]):
            raise InputError(f"{name}: has more cells than the header; a decimal comma needs quotes")
        if (count := count + 1) > MAX_ROWS:
            raise InputError(f"{source}: has more than the limit of {MAX_ROWS:,} rows")
        yield name, (cells + [""] * len(header))[: len(header)]
    if not count:
        raise InputError(f"{source}: has a header and no rows")


def _rows(text: str, source: str, separator: str, header_line: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The rows after the header that are not empty, with their line numbers. Among them an open quote is an error."""
    lines = itertools.islice(io.StringIO(text, newline=""), header_line, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=header_line > 0)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield header_line + reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{source}: is not a CSV table ({error}); check that every quote is closed") from None


def _column(position: int, heading: str, fields: Fields) -> Column | None:
    letters = "".join(filter(str.isalnum, heading.casefold().replace("\N{GREEK SMALL LETTER MU}", "u")))
    for names, (field, dimension) in fields.items():
        units = "|".join(dimension.units).lower() if dimension else ""
        if match := re.fullmatch(f"(?:{names})({units}|)", letters):
            return Column(position, heading, field, dimension, match[1])
    return None


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return buffer.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(cell, str) and len(cell) > 1 and cell[0] in "=+-@" and not _PLAIN_NUMBER.fullmatch(cell):
        return "'" + cell
    return cell
