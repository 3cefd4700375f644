"""A run's points or samples as a file. Each library is slow to import, so it waits its turn."""

import itertools
import tempfile
from collections.abc import Generator, Iterator
from datetime import datetime
from typing import IO, Any, get_args

lazy import numpy as np
lazy import pyarrow as pa
lazy import xlsxwriter
lazy from pyarrow import parquet
lazy from scipy.io import savemat

from labctl.domain.choices import ExportFormat
from labctl.domain.errors import InputError
from labctl.domain.records import Record
from labctl.domain.tables import csv_text

MEDIA_TYPES: dict[ExportFormat, str] = {
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "mat": "application/x-matlab-data",
}
_ROWS_PER_CHUNK = 2000
_MOST_ROWS = 2**20 - 1  # that a sheet holds. A MAT file is made in memory, and takes 0.6 GB for as many


def _kind(annotation: Any) -> type:
    return next((kind for kind in (bool, int, float, datetime) if kind in (annotation, *get_args(annotation))), str)


def check_rows(rows: int, form: ExportFormat) -> None:
    if form in ("xlsx", "mat") and rows > _MOST_ROWS:
        instead = "CSV or Parquet" if form == "xlsx" else "Parquet, which MATLAB opens with parquetread"
        raise InputError(f"form: {form.upper()} takes {_MOST_ROWS:,} rows, and this has {rows:,}; use {instead}")


def export(record: type[Record], rows: Iterator[dict[str, Any]], form: ExportFormat) -> Generator[bytes]:
    """Each row has the record's fields, in its order."""
    columns = {name: _kind(field.annotation) for name, field in record.model_fields.items()}
    chunks = iter(lambda: list(itertools.islice(rows, _ROWS_PER_CHUNK)), [])
    if form == "csv":
        yield csv_text([columns]).encode()
        yield from (csv_text(row.values() for row in chunk).encode() for chunk in chunks)
        return
    with tempfile.TemporaryFile() as file:
        {"parquet": _write_parquet, "xlsx": _write_xlsx, "mat": _write_mat}[form](columns, chunks, file)
        file.seek(0)
        yield from iter(lambda: file.read(2**20), b"")


def _write_parquet(columns: dict[str, type], chunks: Iterator[list[dict[str, Any]]], file: IO[bytes]) -> None:
    kinds = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), datetime: pa.timestamp("us", "UTC")}
    schema = pa.schema({name: kinds.get(kind, pa.string()) for name, kind in columns.items()})
    with parquet.ParquetWriter(file, schema) as writer:
        for chunk in chunks:
            writer.write_table(pa.Table.from_pylist(chunk, schema))


def _write_xlsx(columns: dict[str, type], chunks: Iterator[list[dict[str, Any]]], file: IO[bytes]) -> None:
    text_stays_text = {"strings_to_formulas": False, "strings_to_urls": False}
    times = {"remove_timezone": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    with xlsxwriter.Workbook(file, {"constant_memory": True} | text_stays_text | times) as book:
        sheet = book.add_worksheet("points")
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(columns), 18)
        sheet.write_row(0, 0, columns, book.add_format({"bold": True}))
        for number, row in enumerate(itertools.chain.from_iterable(chunks), 1):
            for column, value in enumerate(row.values()):
                # Even with those options, `write` takes text in braces for an array formula.
                (sheet.write_string if isinstance(value, str) else sheet.write)(number, column, value)


def _write_mat(columns: dict[str, type], chunks: Iterator[list[dict[str, Any]]], file: IO[bytes]) -> None:
    """A struct `points` of columns: doubles with NaN for what is missing, and cell arrays of text."""
    parts: dict[str, list[Any]] = {name: [] for name in columns}
    for chunk in itertools.chain([[]], chunks):
        for name, kind in columns.items():
            values, textual = [row[name] for row in chunk], kind in (str, datetime)
            parts[name].append(np.array([str(v or "") for v in values], object) if textual else np.array(values, float))
    whole = {name: np.concatenate(arrays) for name, arrays in parts.items()}
    savemat(file, {"points": whole}, oned_as="column", do_compression=True)
