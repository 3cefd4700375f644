"""A table of signals."""

from dataclasses import dataclass
from typing import Any

from labctl.domain.choices import LEAST_LIKELY_HZ
from labctl.domain.errors import InputError
from labctl.domain.quantities import FREQUENCY, RATIO, TIME
from labctl.domain.requests import Query
from labctl.domain.tables import MAX_ROWS, Column, Fields, Layout, read_table
from labctl.scoring.metrics import PSNR_CAP_DB

# The short names are the SAR paper's.
_FIELDS: Fields = {
    "(?:signal|interference|jamming)+(?:type)?|type|i": ("signal", None),
    "isr|jsr|js": ("isr_db", RATIO),
    "(?:cent(?:re|er))?(?:frequency|freq)": ("frequency_hz", FREQUENCY),
    "bandwidth|bw": ("bandwidth_hz", FREQUENCY),
    "deltaf|δf|(?:frequency)?offset": ("delta_f_hz", FREQUENCY),
    "overlap|deltab|δb": ("overlap_hz", FREQUENCY),
    "(?:sweep|chirp|lfm)?period|sweeptime": ("period_s", TIME),
}
_NEEDED = {"signal", "isr_db"}
_CHECKED_BY = {"delta_f_hz": "frequency_hz", "overlap_hz": "bandwidth_hz"}
_EMPTY = {"", "-", "na", "n/a", "#n/a", "nan", "none", "null"}


@dataclass(frozen=True)
class SignalTable:
    header: list[str]
    rows: list[list[str]]
    line_names: list[str]
    queries: list[Query]
    unread: list[str]  # the headings that mean nothing here
    further: dict[str, list[Any]]  # the columns that were asked for and found: text, or numbers with None for none


def read_signal_table(
    content: str | bytes,
    source: str,
    further: Fields | None = None,
    layout: Layout | None = None,
    max_rows: int = MAX_ROWS,
) -> SignalTable:
    fields, wanted = {**_FIELDS, **(further or {})}, "the columns signal and isr_db (or the option --columns)"
    found = read_table(content, source, fields, _NEEDED.issubset, wanted, layout or Layout(), max_rows)
    read = {column.position for column in found.columns}
    table = SignalTable(found.header, [], [], [], [h for k, h in enumerate(found.header) if h and k not in read], {})
    columns = [column for column in found.columns if column.field in Query.model_fields]
    others = [column for column in found.columns if column not in columns]
    table.further.update({column.field: [] for column in others})
    for name, cells in found.rows:
        table.rows.append(cells)
        table.line_names.append(name)
        given = {column.field: value for column in columns if (value := _value(column, cells, name)) is not None}
        if empty := [column.heading for column in columns if column.field in _NEEDED and column.field not in given]:
            raise InputError(f"{name}: {empty[0]}: is empty; give it in every row, with no merged cells")
        table.queries.append(Query.parse(given, name))
        for column in others:
            table.further[column.field].append(
                _value(column, cells, name) if column.dimension else cells[column.position]
            )
    _check_scale(table, columns, source)
    return table


def _check_scale(table: SignalTable, columns: list[Column], source: str) -> None:
    """Megahertz under a heading in hertz would otherwise pass for signals that all sit on the carrier."""
    given = {column.field for column in columns}
    for column in (c for c in columns if c.field in _CHECKED_BY and _CHECKED_BY[c.field] not in given):
        if 0 < max(abs(getattr(query, column.field) or 0) for query in table.queries) < LEAST_LIKELY_HZ:
            raise InputError(f"{source}: every value of {column.heading} is under 10 kHz; check the heading's unit")


def _value(column: Column, cells: list[str], line_name: str) -> str | float | None:
    text = cells[column.position]
    if column.field == "psnr_db" and text.lower().lstrip("+") in ("inf", "infinity"):  # of identical images
        return PSNR_CAP_DB
    return None if text.lower() in _EMPTY else column.read(text, line_name)
