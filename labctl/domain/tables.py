"""Tables as people save them, and CSV that is safe to open in a spreadsheet."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from labctl.domain.cells import Reading, Rows, readings
from labctl.domain.errors import InputError
from labctl.domain.quantities import Dimension
from labctl.domain.text import UTF_8

MAX_ROWS, MAX_COLUMNS = 500_000, 500
SETTING_DIGITS = 12  # which tell apart frequencies that are 1 Hz from each other
_TITLE_ROWS = 50
_SPELLINGS = str.maketrans("\N{GREEK SMALL LETTER MU}\N{INCREMENT}", "u\N{GREEK SMALL LETTER DELTA}")
_BRACKETED = re.compile(r"([^(\[]+)[(\[]([^(\[]*)[)\]]")
_THREE_DIGITS = re.compile(r"\D?[1-9]\d{0,2}([.,])\d{3}[^\d.,]*")  # after a mark that may group or be decimal
_DECIMAL_COMMA = re.compile(r"\D?(\d+,(\d{1,2}|\d{4,})|0,\d+)[^\d.,]*")
_NO_UNIT = re.compile(r"[(\[]?[-\N{EN DASH}\N{EM DASH}\N{MINUS SIGN}]*[)\]]?")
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
    doubtful: bool = False  # its heading is one letter, or has something in brackets that is no unit

    @property
    def has_known_unit(self) -> bool:
        return self.dimension is None or self.unit in ("", *map(str.lower, self.dimension.units))

    def read(self, text: str, line_name: str) -> str | float:
        if self.dimension is None:
            return text
        try:
            if self.decimal_comma and (match := _THREE_DIGITS.fullmatch(text)):
                if match[1] == ".":
                    raise ValueError(f"the point in {text} is ambiguous among decimal commas; leave out any grouping")
                text = text.replace(",", ".")
            value = self.dimension.parse(text, self.unit)
            if value and not text[-1].isalpha() and not self.unit and not self.dimension.understood:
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


@dataclass(frozen=True)
class Layout:
    """What a user may have to say about a table."""

    sheet: str | None = None
    columns: Sequence[str] = ()  # headings to use in place of its own, or where it has none
    encoding: str = UTF_8


def read_table(
    content: str | bytes,
    source: str,
    fields: Fields,
    enough: Callable[[set[str]], bool],
    wanted: str,
    layout: Layout = Layout(),
    max_rows: int = MAX_ROWS,
) -> Table:
    """The header is the first row whose fields are `enough`. `wanted` describes those, for when there is none."""
    if layout.columns and not enough({column.field for column in _columns(layout.columns, fields)}):
        raise InputError(f"columns: must name {wanted}")
    found: dict[str, tuple[Reading, tuple[int, list[str], list[Column]]]] = {}
    ways = readings(content, source, layout.sheet, layout.encoding)
    for reading in ways:
        if reading.sheet not in found and (start := _header(reading.rows(None), fields, enough, layout.columns)):
            found[reading.sheet] = reading, start
    if not found:
        tops = (itertools.islice(each.rows(None), _TITLE_ROWS) for each in ways)
        nearest = max((_columns(cells, fields) for top in tops for _, cells in top), key=len, default=[])
        known = f"; the nearest row has only {', '.join(column.heading for column in nearest[:9])}" * bool(nearest)
        raise InputError(
            f"{source}: has no header row with {wanted}, split by commas, semicolons, tabs or spaces{known}"
        )
    if len(found) > 1:
        raise InputError(f"{source}: the sheets {' and '.join(found)} each hold a table; choose one with --sheet")
    [(reading, (line, header, columns))] = found.values()
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{source}: has more than the limit of {MAX_COLUMNS} columns")
    rows = list(itertools.islice(_body(reading.rows(line), header, source, reading.spaced), max_rows + 2))
    if with_units := rows and _with_unit_row(columns, rows[0][1]):
        columns, rows = with_units, rows[1:]
    elif rows and all(map(_NO_UNIT.fullmatch, rows[0][1])):
        rows = rows[1:]
    if len(rows) > max_rows:
        raise InputError(f"{source}: has more than the limit of {max_rows:,} rows")
    if not rows:
        raise InputError(f"{source}: has a header and no rows")
    _check_columns(columns := _without_copies(columns, rows), source)
    numbers = (row[column.position] for column in columns if column.dimension for _, row in rows)
    comma = any("," in number and _DECIMAL_COMMA.fullmatch(number) for number in numbers)
    return Table(header, [replace(column, decimal_comma=comma) for column in columns], rows)


def _header(
    rows: Rows, fields: Fields, enough: Callable[[set[str]], bool], stated: Sequence[str]
) -> tuple[int, list[str], list[Column]] | None:
    """The line after which the data begin, the headings, and the columns that they mean."""
    for line, cells in itertools.islice(rows, _TITLE_ROWS):
        columns = _columns(stated or cells, fields)
        if stated:
            numbers = [cell for c in columns if c.dimension for cell in cells[c.position : c.position + 1]]
            if sum(bool(_PLAIN_NUMBER.fullmatch(cell)) for cell in numbers) > 1:
                return line - 1, list(stated), columns
        elif enough({column.field for column in columns}):
            while not cells[-1]:
                cells.pop()
            return line, cells, columns
    return None


def _columns(headings: Sequence[str], fields: Fields) -> list[Column]:
    """A doubtful heading counts only where no other column has its field."""
    found = [column for k, heading in enumerate(headings) if heading and (column := _column(k, heading, fields))]
    sure = {column.field for column in found if not column.doubtful}
    return [column for column in found if not (column.doubtful and column.field in sure)]


def _column(position: int, heading: str, fields: Fields) -> Column | None:
    letters, bracketed = _letters(heading), _BRACKETED.fullmatch(heading)
    for names, (field, dimension) in fields.items():
        units = "|".join(dimension.units).lower() if dimension else ""
        if match := re.fullmatch(f"(?:{names})({units}|)", letters):
            return Column(position, heading, field, dimension, match[1], doubtful=len(letters) == 1)
    if bracketed and (column := _column(position, bracketed[1], fields)):
        unit = column.unit or (_letters(bracketed[2]) if column.dimension else "")
        return replace(column, heading=heading, unit=unit, doubtful=True)
    return None


def _letters(text: str) -> str:
    return "".join(letter for letter in text.casefold().translate(_SPELLINGS) if letter.isalnum() or letter == "%")


def _with_unit_row(columns: list[Column], cells: list[str]) -> list[Column] | None:
    """For a header whose units stand in the row below it."""
    given = {c.position: unit for c in columns if c.dimension and (unit := _letters(cells[c.position]))}
    changed = [replace(column, unit=given.get(column.position, column.unit)) for column in columns]
    agree = all(old.unit in ("", new.unit) for old, new in zip(columns, changed, strict=True))
    return changed if given and agree and all(column.has_known_unit for column in changed) else None


def _without_copies(columns: list[Column], rows: list[tuple[str, list[str]]]) -> list[Column]:
    """An analyser writes a trace once for each window that shows it."""
    kept: list[Column] = []
    for column in columns:
        alike = (other.position for other in kept if (other.field, other.unit) == (column.field, column.unit))
        if not any(all(row[position] == row[column.position] for _, row in rows) for position in alike):
            kept.append(column)
    return kept


def _check_columns(columns: list[Column], source: str) -> None:
    found = [column.field for column in columns]
    if twice := [column.heading for column in columns if found.count(column.field) > 1]:
        raise InputError(f"{source}: the columns {' and '.join(twice)} mean the same; keep one")
    for column in columns:
        if column.dimension and not column.has_known_unit:
            units = ", ".join(column.dimension.units)
            raise InputError(f"{source}: the column {column.heading} has an unknown unit; use {units}")


def _body(rows: Rows, header: list[str], source: str, spaced: bool) -> Iterator[tuple[str, list[str]]]:
    for line, cells in rows:
        if cells[: len(header)] == header or (cells[0].startswith("#") and (spaced or not any(cells[1:]))):
            continue
        name = f"{source}, line {line}"
        if spaced and len(cells) != len(header):
            raise InputError(
                f"{name}: has {len(cells)} cells for {len(header)} headings; split the table by commas or tabs"
            )
        if any(cells[len(header) :]):
            raise InputError(f"{name}: has more cells than the header; a decimal comma needs quotes")
        yield name, (cells + [""] * len(header))[: len(header)]


def as_saved(values: Iterable[object], digits: int = 8) -> str:
    """Equal for rows that differ only in the last digits, which a spreadsheet does not keep."""
    return "\t".join(f"{value:.{digits}g}" if isinstance(value, int | float) else str(value) for value in values)


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return buffer.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(cell, str) and len(cell) > 1 and cell[0] in "=+-@" and not _PLAIN_NUMBER.fullmatch(cell):
        return "'" + cell
    return cell
