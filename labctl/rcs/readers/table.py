"""Tables: plain, Keysight's and Rohde & Schwarz's CSV, CST's text, and XLSX. Each is blocks of rows under headers."""

import csv
import io
import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from labctl.domain.cells import Reading, readings
from labctl.domain.errors import InputError
from labctl.domain.rcs import ReadOptions
from labctl.rcs.readers import cells
from labctl.rcs.readers.columns import Column, Columns, given_heading
from labctl.rcs.readers.headings import AXES, LABELS, PARTS, POWERS, Heading, unit_in
from labctl.rcs.readers.traces import Trace, check_size

_CHUNK_CHARACTERS, _LONGEST_LINE, _TITLE_LINES, _FEW_LINES = 2**21, 2**17, 500, 32
_SHEET_ROWS = 2**20
_REMARK = re.compile(r"\W*$|\s*\"?(#(?![A-Z/0]+[!?,;\t])|[!%]|//|\*\*|BEGIN\b|END\b|sep=)")
_PARAMETER = re.compile(r"(?i)[{;]\s*(theta|phi)\s*=\s*([-+]?\d+\.?\d*(?:e[-+]?\d+)?)\s*(?=[;}])")


def read_text(path: Path, source: str, options: ReadOptions) -> list[Trace]:
    # Only titles and remarks hold anything that is not ASCII.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return _Table(source, options).read(_chunks(file, source))


def read_workbook(path: Path, source: str, options: ReadOptions) -> list[Trace]:
    """Every sheet that holds a table. Where several do, their names tell their traces apart."""
    found, refusals = {}, []
    for sheet in readings(path.read_bytes(), source, options.sheet):
        table, lines = _Table(f"{source}, sheet {sheet.sheet}", options), _lines(sheet)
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


def _chunks(file: TextIO, source: str) -> Iterator[list[str]]:
    while text := file.read(_CHUNK_CHARACTERS) + file.readline(_LONGEST_LINE):
        lines = text.removesuffix("\n").split("\n")
        if max(map(len, lines)) >= _LONGEST_LINE:
            raise InputError(f"{source}: is not a table: it has a line of over {_LONGEST_LINE:,} characters")
        yield lines


def _lines(sheet: Reading) -> list[str]:
    """Its rows, with tabs."""
    rows = {line: "\t".join(" ".join(cell.replace('"', "").split()) for cell in row) for line, row in sheet.rows(None)}
    return [rows.get(line, "") for line in range(1, min(max(rows, default=0), _SHEET_ROWS) + 1)]


class _Block:
    """The rows under one header."""

    def __init__(self, headings: list[Heading], parameters: dict[str, float]) -> None:
        while not headings[-1].text.strip():
            headings = headings[:-1]
        self.headings, self.parameters = list(headings), parameters
        self.separator, self.width = "", 0  # of its last row
        self.lines = array("i")
        used = {
            k: heading.kind in LABELS for k, heading in enumerate(headings) if heading.kind in (*AXES, *PARTS, *LABELS)
        }
        self.values: dict[int, array[Any]] = {k: array("i" if label else "d") for k, label in used.items()}
        self.words: dict[int, dict[str, int]] = {k: {} for k, label in used.items() if label}

    def take_units(self, row: list[str]) -> bool:
        """From a row under the header, if that is what it holds."""
        if len(row) > len(self.headings) or cells.numbers_in(row) or not any(map(unit_in, row)):
            return False
        for k in self.values.keys() & range(len(row)):
            self._take_unit(k, unit_in(row[k]) or "")
        return True

    def _take_unit(self, k: int, unit: str) -> None:
        if unit and not self.headings[k].unit:
            self.headings[k] = Heading.parse(f"{self.headings[k].text} ({unit})")

    def add(self, row: list[str], number: int, place: str, numbers: cells.Numbers) -> None:
        self.width, count = len(row), len(self.headings)
        if any(row[count:]) or (len(row) < count and self.separator == " "):
            hint = "; a decimal comma needs quotes, or semicolons between cells" * (self.separator == ",")
            raise InputError(f"{place}: has {len(row)} cells for {count} headings{hint}")
        for k, values in self.values.items():
            cell = row[k] if k < len(row) else ""
            if k in self.words:
                values.append(self.words[k].setdefault(cell, len(self.words[k])))
                continue
            try:
                value, unit = numbers.read(cell, place)
            except ValueError:
                raise InputError(f"{place}: {self.headings[k].text}: {cell[:40]!r} is not a number") from None
            self._take_unit(k, "" if self.lines else unit)
            if unit not in ("", stated := self.headings[k].unit):
                if unit not in POWERS or stated not in POWERS:
                    raise InputError(f"{place}: {self.headings[k].text}: {cell!r} is not in its column's unit")
                value *= 10.0 ** (POWERS[unit] - POWERS[stated])
            values.append(value)
        self.lines.append(number)

    def add_at_once(self, lines: list[str], first: int, decimal_comma: bool) -> bool:
        """Does what `add` would, if every line is a plain row like the last; and otherwise nothing."""
        import pyarrow as pa  # slow to import
        from pyarrow import csv as arrow_csv

        if not self.lines or self.width <= max(self.values):
            return False
        text = "\n".join(map(" ".join, map(str.split, lines)) if self.separator == " " else lines)
        kinds = {k: pa.dictionary(pa.int32(), pa.string()) if k in self.words else pa.float64() for k in self.values}
        kinds |= dict.fromkeys(range(len(self.headings), self.width), pa.null())
        try:
            table = arrow_csv.read_csv(
                io.BytesIO(text.encode()),
                arrow_csv.ReadOptions(column_names=[*map(str, range(self.width))], use_threads=False),
                arrow_csv.ParseOptions(delimiter=self.separator),
                arrow_csv.ConvertOptions(
                    column_types={str(k): kind for k, kind in kinds.items()},
                    include_columns=[*map(str, kinds)],
                    null_values=[""],
                    decimal_point=".,"[decimal_comma],
                ),
            )
        except pa.ArrowInvalid:
            return False
        columns = {k: table[str(k)].combine_chunks() for k in self.values}
        blanks = [column.null_count for k, column in columns.items() if k not in self.words]
        if len(table) != len(lines) or min(blanks) or (self.width > 1 and "#" in text):
            return False
        for k, column in columns.items():
            if (words := self.words.get(k)) is not None:
                places = [words.setdefault(word.strip(), len(words)) for word in column.dictionary.to_pylist()]
                self.values[k].frombytes(np.array(places, np.intc)[column.indices.to_numpy()].tobytes())
            else:
                self.values[k].frombytes(column.to_numpy(zero_copy_only=False).tobytes())
        self.lines.frombytes(np.arange(first, first + len(lines), dtype=np.intc).tobytes())
        return True

    def columns(self) -> list[Column]:
        found = [Column(self.headings[k], np.asarray(v), (*self.words.get(k, ()),)) for k, v in self.values.items()]
        stated = {name: angle for name, angle in self.parameters.items() if all(h.kind != name for h in self.headings)}
        found += [Column.constant(name, angle, len(self.lines)) for name, angle in stated.items()]
        return found + [Column(h, np.zeros(len(self.lines))) for h in self.headings if h.kind == "time"]

    def continues(self, other: "_Block") -> bool:
        """Whether it holds more columns of the same rows, as CST writes a magnitude and then a phase."""
        axes = [[v for k, v in b.values.items() if b.headings[k].kind in AXES] for b in (self, other)]
        parts = [{(h.kind, h.trace, h.polarization) for h in b.headings if h.kind in PARTS} for b in (self, other)]
        same_rows = self.parameters == other.parameters and len(self.lines) == len(other.lines) and axes[0] == axes[1]
        return same_rows and not parts[0] & parts[1]


class _Table:
    def __init__(self, source: str, options: ReadOptions) -> None:
        self._source, self._options, self._numbers = source, options, cells.Numbers()
        self._map = [given_heading(text, options, "--columns") for text in options.columns]
        if self._map and not any(heading.kind in PARTS for heading in self._map):
            raise InputError("--columns: names no real, imag, magnitude, db, dbsm or m2")
        self._blocks = [_Block(self._map, {})] if self._map else []
        self._parameters: dict[str, float] = {}
        self._samples = self._last_row = 0
        self._stray = ""  # a line of text among the rows, which is harmless only if it is a title or a footer

    @property
    def started(self) -> bool:
        return bool(self._last_row)

    def read(self, chunks: Iterable[list[str]]) -> list[Trace]:
        first = 1
        for lines in chunks:
            if not self._blocks and not any(map(cells.header_in, lines[:_TITLE_LINES])):
                raise self._headerless(lines[:_TITLE_LINES])
            self._take(lines, first)
            first += len(lines)
            check_size(self._samples, self._source)
        self._numbers.check()
        groups: list[list[_Block]] = []
        for block in filter(lambda block: block.lines, self._blocks):
            if groups and all(map(block.continues, groups[-1])):
                groups[-1].append(block)
            else:
                groups.append([block])
        if not groups:
            raise InputError(f"{self._source}: has no rows of numbers")
        tables = (([c for block in group for c in block.columns()], np.asarray(group[0].lines)) for group in groups)
        return [trace for table in tables for trace in Columns(*table, self._source, self._options).traces()]

    def _headerless(self, lines: list[str]) -> InputError:
        widths = [cells.numbers_in(cells.split(line, cells.separator_of(line))) for line in lines]
        if (width := max(widths, default=0)) < 2:
            return InputError(f"{self._source}: is not a table of numbers, nor any other RCS format")
        frequency = (
            "frequency_hz" if any(re.match(r"\W*(\d{9}|[\d.]+[eE]\+?0*(9|1\d))", s) for s in lines) else "frequency_ghz"
        )
        examples = {2: "magnitude (two columns hold no phase)", 3: "real,imag", 4: "theta,phi,dbsm"}
        return InputError(
            f"{self._source}: has no header that names its {width} columns; name each, "
            f"as in --columns {frequency},{examples.get(width, 'theta,phi,vv_real,vv_imag,...')}"
        )

    def _take(self, lines: list[str], first: int) -> None:
        """Halving finds the few lines that need a closer look."""
        block = self._blocks[-1] if self._blocks else None
        if len(lines) <= _FEW_LINES:
            for number, line in enumerate(lines, first):
                try:
                    self._take_line(line, number)
                except csv.Error as error:
                    raise InputError(f"{self._source}, line {number}: {error}") from None
        elif block and not self._stray and block.add_at_once(lines, first, self._numbers.decimal_comma):
            self._count(block, len(lines), first + len(lines) - 1)
        else:
            self._take(lines[: (half := len(lines) // 2)], first)
            self._take(lines[half:], first + half)

    def _count(self, block: _Block, rows: int, last: int) -> None:
        self._samples += rows * max(1, len(block.values) // 2 - 2)  # at the least
        self._last_row = last

    def _take_line(self, line: str, number: int) -> None:
        place, remark = f"{self._source}, line {number}", _REMARK.match(line)
        block = self._blocks[-1] if self._blocks else None
        if block and not remark:
            separator = block.separator or cells.separator_of(line, len(block.headings))
            row = cells.split(line, separator)
            if self._is_row(block, row):
                if self._stray:
                    raise InputError(self._stray)
                block.separator = separator
                block.add(row, number, place, self._numbers)
                return self._count(block, 1, number)
            if not block.lines and any(block.take_units(cells.split(line, mark)) for mark in cells.SEPARATORS):
                return None
        if number > self._last_row + _TITLE_LINES and any(map(str.isalnum, line)):
            raise InputError(f"{place}: is more than {_TITLE_LINES} lines from any row of numbers")
        if "Parameters" in line:
            self._parameters = {name.lower(): float(angle) for name, angle in _PARAMETER.findall(line)}
        elif (headings := cells.header_in(line)) and not (remark and self._only_a_remark(block, headings)):
            self._blocks.append(_Block(self._map or headings, self._parameters))
            self._stray = ""
        elif block and block.lines and not remark:
            self._stray = self._stray or f"{place}: {line.strip()[:40]!r} is not a row of numbers"
        return None

    @staticmethod
    def _only_a_remark(block: _Block | None, headings: list[Heading]) -> bool:
        return bool(block and block.lines and not all(heading.kind for heading in headings if heading.text))

    def _is_row(self, block: _Block, row: list[str]) -> bool:
        numbers = cells.numbers_in(row)
        if block.lines:
            return numbers > 0
        return numbers > 1 or (numbers == 1 and (len(row) == len(block.headings) if self._map else len(row) > 1))
