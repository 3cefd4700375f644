"""The rows of a table that stand under one header."""

import io
from array import array
from typing import Any

import numpy as np
lazy import pyarrow as pa
lazy from pyarrow import csv as arrow_csv

from labctl.domain.errors import InputError
from labctl.rcs.readers import cells
from labctl.rcs.readers.columns import Column
from labctl.rcs.readers.headings import AXES, LABELS, PARTS, POWERS, Heading, trace_count, unit_in


class Block:
    def __init__(self, headings: list[Heading], parameters: dict[str, float]) -> None:
        while not headings[-1].text.strip():
            headings = headings[:-1]
        self.headings, self.parameters = list(headings), parameters
        self.samples_each = trace_count(headings)
        self.separator, self.width = "", 0  # of its last row
        self.lines = array("i")
        used = {
            k: heading.kind in LABELS for k, heading in enumerate(headings) if heading.kind in (*AXES, *PARTS, *LABELS)
        }
        self.values: dict[int, array[Any]] = {k: array("i" if label else "d") for k, label in used.items()}
        self.words: dict[int, dict[str, int]] = {k: {} for k, label in used.items() if label}

    def holds_only_units(self, row: list[str]) -> bool:
        """Whether it has a unit or a dash for every heading, which no ordinary remark does."""
        return len(row) == len(self.headings) and all(unit_in(cell) or not cell.strip("-[]()") for cell in row)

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

    def continues(self, other: Block) -> bool:
        """Whether it holds more columns of the same rows, as CST writes a magnitude and then a phase."""
        axes = [[v for k, v in b.values.items() if b.headings[k].kind in AXES] for b in (self, other)]
        parts = [{(h.kind, h.trace, h.polarization) for h in b.headings if h.kind in PARTS} for b in (self, other)]
        same_rows = self.parameters == other.parameters and len(self.lines) == len(other.lines) and axes[0] == axes[1]
        return same_rows and not parts[0] & parts[1]
