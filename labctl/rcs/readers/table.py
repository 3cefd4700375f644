"""Text tables: plain, Keysight's and Rohde & Schwarz's CSV, and CST's. Each is blocks of rows under headers."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from labctl.domain.errors import InputError
from labctl.domain.rcs import ReadOptions
from labctl.domain.text import UNDECODED, with_encoding_named
from labctl.rcs.readers import cells, fieldfox
from labctl.rcs.readers.blocks import Block
from labctl.rcs.readers.columns import Columns, given_heading
from labctl.rcs.readers.headings import PARTS, Heading
from labctl.rcs.readers.limits import check_rows, check_samples
from labctl.rcs.readers.lines import line_batches, text_chunks
from labctl.rcs.readers.traces import Trace

_TITLE_LINES, _FEW_LINES = 500, 32
_REMARK = re.compile(r"\W*$|\s*\"?(#(?![A-Z/0]+[!?,;\t])|[!%]|//|\*\*|BEGIN\b|END\b|sep=)")
# Without its Greek letter, a heading in microradians, per square wavelength or of an aspect means something else.
_LOST_SYMBOL = re.compile(rf"(?i){UNDECODED}rad|/ ?{UNDECODED}|(?:^|[,;|\t])\W?{UNDECODED}{{1,2}}[ _(\[]+(?:deg|rad)")
_PARAMETER = re.compile(r"(?i)[{;]\s*(theta|phi)\s*=\s*([-+]?\d+\.?\d*(?:e[-+]?\d+)?)\s*(?=[;}])")


def read(path: Path, source: str, options: ReadOptions) -> list[Trace]:
    check_rows(path, source, options.encoding, 1, headed=True)
    try:
        return Table(source, options).read(fieldfox.with_headers(line_batches(path, source, options.encoding)))
    except InputError as refusal:
        start = next(text_chunks(path, source, options.encoding))
        raise with_encoding_named(refusal, start, source, options.encoding) from None


class Table:
    def __init__(self, source: str, options: ReadOptions) -> None:
        self._source, self._options, self._numbers = source, options, cells.Numbers()
        self._map = [given_heading(text, options, "--columns") for text in options.columns]
        if self._map and not any(heading.kind in PARTS for heading in self._map):
            raise InputError("--columns: names no real, imag, magnitude, db, dbsm or m2")
        self._blocks = [Block(self._map, {})] if self._map else []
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
            check_samples(self._samples, self._source)
        self._numbers.check()
        groups: list[list[Block]] = []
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
            within = f"; a table must begin within the limit of {_TITLE_LINES} lines" * (len(lines) == _TITLE_LINES)
            return InputError(f"{self._source}: is not a table of numbers, nor any other RCS format{within}")
        frequency = (
            "frequency_hz" if any(re.match(r"\W*(\d{9}|[\d.]+[eE]\+?0*(9|1\d))", s) for s in lines) else "frequency_ghz"
        )
        examples = {
            2: "magnitude (two columns hold no phase)",
            3: f"real,imag or {frequency},db,phase",
            4: "theta,phi,dbsm",
        }
        return InputError(
            f"{self._source}: has no header that names its {width} columns; say what each holds, "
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

    def _count(self, block: Block, rows: int, last: int) -> None:
        self._samples += rows * block.samples_each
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
        elif block and not block.lines and not cells.header_in(line):
            rows = (cells.split(line.strip().lstrip("#!%/").strip(), mark) for mark in cells.SEPARATORS)
            if any(block.holds_only_units(row) and block.take_units(row) for row in rows):
                return None
        if number > self._last_row + _TITLE_LINES and any(map(str.isalnum, line)):
            raise InputError(f"{place}: is more than the limit of {_TITLE_LINES} lines from any row of numbers")
        if "Parameters" in line:
            self._parameters = {name.lower(): float(angle) for name, angle in _PARAMETER.findall(line)}
        elif (headings := cells.header_in(line)) and not (remark and self._only_a_remark(block, headings)):
            if not self._map and (lost := _LOST_SYMBOL.search(line)):
                raise InputError(f"{place}: {lost[0].strip()} cannot be read")
            self._blocks.append(Block(self._map or headings, self._parameters))
            self._stray = ""
        elif block and block.lines and not remark:
            self._stray = self._stray or f"{place}: {line.strip()[:40]!r} is not a row of numbers"
        return None

    @staticmethod
    def _only_a_remark(block: Block | None, headings: list[Heading]) -> bool:
        return bool(block and block.lines and not all(heading.kind for heading in headings if heading.text))

    def _is_row(self, block: Block, row: list[str]) -> bool:
        numbers = cells.numbers_in(row)
        if block.lines:
            return numbers > 0
        return numbers > 1 or (numbers == 1 and (len(row) == len(block.headings) if self._map else len(row) > 1))
