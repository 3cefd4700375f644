"""A CSV table of signals."""

from dataclasses import dataclass

from labctl.domain.quantities import FREQUENCY, RATIO, TIME
from labctl.domain.requests import Query
from labctl.domain.tables import Fields, read_table

_FIELDS: Fields = {
    "signal|signaltype|type": ("signal", None),
    "isr": ("isr_db", RATIO),
    "frequency|freq": ("frequency_hz", FREQUENCY),
    "bandwidth": ("bandwidth_hz", FREQUENCY),
    "deltaf|δf": ("delta_f_hz", FREQUENCY),
    "overlap": ("overlap_hz", FREQUENCY),
    "(?:sweep|chirp|lfm)?period|sweeptime": ("period_s", TIME),
}
_EMPTY = {"", "-", "na", "n/a", "nan", "none", "null"}


@dataclass(frozen=True)
class SignalTable:
    header: list[str]
    rows: list[list[str]]
    line_names: list[str]
    queries: list[Query]
    unread: list[str]  # the headings that mean nothing here
    texts: dict[str, list[str]]  # the further columns that were asked for and found


def read_signal_table(text: str, source: str, **further: str) -> SignalTable:
    """`further` gives the headings that mean each further column of text."""
    fields = {**_FIELDS, **{headings: (name, None) for name, headings in further.items()}}
    found = read_table(text, source, fields, {"signal", "isr_db"}.issubset, "the columns signal and isr_db")
    read = {column.position for column in found.columns}
    table = SignalTable(found.header, [], [], [], [h for k, h in enumerate(found.header) if h and k not in read], {})
    columns = [column for column in found.columns if column.field not in further]
    for name, cells in found.rows:
        given = [column for column in columns if cells[column.position].lower() not in _EMPTY]
        table.rows.append(cells)
        table.line_names.append(name)
        table.queries.append(Query.parse({c.field: c.read(cells[c.position], name) for c in given}, name))
    for column in (column for column in found.columns if column.field in further):
        table.texts[column.field] = [row[column.position] for row in table.rows]
    return table
