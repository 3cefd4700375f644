"""Lines split into cells, and cells read as numbers, however they were written."""

import csv
import math
import re
import unicodedata

from labctl.domain.errors import InputError
from labctl.rcs.readers.columns import is_header
from labctl.rcs.readers.headings import Heading, unit_in

SEPARATORS = "\t;|, "
_NUMBER = re.compile(r"([+-]?(?:\d+(?:[.,' ]\d{3})*(?:[.,]\d*)?|[.,]\d+)(?:[eEdD][+-]?\d+)?) ?([^\d.,\s+-]{1,7}2?)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_PADDING = re.compile(r"(?<=[(\[]) +|(?<! ) ++(?=[)\]])")  # within brackets, as in CST's Abs(Phi  )
_BRACKETS = r"[(\[](?:[^()\[\]]|[(\[][^()\[\]]*[)\]])*[)\]]"  # which may hold another pair, as in [dB(m^2)]
_ALIGNED = rf'"[^"]*"|(?:[^\s(\[]|{_BRACKETS}|\s+(?=[(\[/])|(?<=/)\s)+'  # a unit stays with its name


def split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [cell.strip('"') for cell in line.split()]
    cells = (
        next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if '"' in line else line.split(separator)
    )
    return [cell.strip() for cell in cells]


def numbers_in(cells: list[str]) -> int:
    return sum(
        bool((match := _NUMBER.fullmatch(_plain(cell))) and (not match[2] or unit_in(match[2]))) for cell in cells
    )


def separator_of(line: str, width: int = 0) -> str:
    """Of a row of data: a mark that gives `width` cells, or else the one that leaves the fewest non-numbers."""
    if fitting := [mark for mark in SEPARATORS[:3] if mark in line and len(split(line, mark)) == width]:
        return fitting[0]

    def merit(separator: str) -> tuple[bool, int, int]:
        cells = split(line, separator)
        return (count := numbers_in(cells)) > 1, count - sum(map(bool, cells)), count

    marks = [mark for mark in SEPARATORS[:3] if mark in line.strip() and merit(mark)[0]]
    return marks[0] if marks and " " not in "".join(split(line, marks[0])) else max(SEPARATORS, key=merit)


def header_in(line: str) -> list[Heading] | None:
    line = _plain(line).strip("\r\n").lstrip("#!%/")
    line = _PADDING.sub("", line)
    ways = [split(line, separator) for separator in SEPARATORS[:-1] if separator in line]
    ways += [[cell.strip('"') for cell in re.findall(_ALIGNED, line)], re.split(r"\s{2,}+(?![(\[/])", line.strip())]
    best, most = None, 0
    for cells in ways:
        if len(cells) > 1 and not numbers_in(cells) and is_header(headings := list(map(Heading.parse, cells))):
            kinds = [heading.kind for heading in headings]
            # Words in a sentence may also be those of a header.
            merit = sum(map(bool, kinds)) - kinds.count("level") - (cells is ways[-2]) * kinds.count("")
            best, most = (headings, merit) if merit > most else (best, most)
        if best and cells is not ways[-2] and any(mark in line for mark in "\t;|"):
            break
    return best


def _plain(cell: str) -> str:
    return cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")


class Numbers:
    """Reads one file's cells. Whether 1,234 has a decimal comma is known only from the others."""

    def __init__(self) -> None:
        self.decimal_comma = False
        self._doubtful: dict[str, str] = {}

    def read(self, cell: str, place: str) -> tuple[float, str]:
        """The number, NaN if there is none, and its unit. Raises ValueError."""
        if (cell := _plain(cell).lstrip("'")).lower() in ("", "nan", "inf", "+inf", "-inf"):
            return float(cell or math.nan), ""
        if not (match := _NUMBER.fullmatch(cell)) or (unit := unit_in(match[2]) if match[2] else "") is None:
            raise ValueError
        digits = match[1].lower().replace("d", "e")
        if doubtful := _THOUSANDS_OR_DECIMAL.fullmatch(digits):
            self._doubtful.setdefault(doubtful[1], f"{place}: the {doubtful[1]!r} in {cell}")
        else:
            digits = digits.replace(grouped[1], "") if (grouped := _GROUPED.fullmatch(digits)) else digits
            self.decimal_comma |= "," in digits
        return float(digits.replace(",", ".")), unit

    def check(self) -> None:
        if doubt := self._doubtful.get("." if self.decimal_comma else ","):
            raise InputError(f"{doubt} may group thousands or be a decimal mark; save the numbers with no grouping")
