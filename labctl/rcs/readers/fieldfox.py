"""Keysight FieldFox CSV, whose headings and units stand in separate remarks above the line BEGIN."""

import itertools
import re
from collections.abc import Iterable, Iterator

_STATED = re.compile(r'(?i)\s*"?!\s*(FREQ UNIT|DATA UNIT|DATA)[ \t,;]+(.*)')
_BEGIN = re.compile(r"(?i)\W*BEGIN\W*")
_TITLE_LINES = 500


def with_headers(batches: Iterable[list[str]]) -> Iterator[list[str]]:
    """The lines, with an ordinary header in place of each BEGIN. Those of any other table are left as they are."""
    stated: dict[str, list[str]] = {}
    for lines in batches:
        if stated or any(map(_STATED.fullmatch, lines[:_TITLE_LINES])):
            lines = [_rewritten(line, stated) for line in lines]
        yield lines


def _rewritten(line: str, stated: dict[str, list[str]]) -> str:
    """Gathers the remarks in `stated`."""
    if remark := _STATED.fullmatch(line):
        stated[remark[1].upper()] = [cell.strip(' "') for cell in re.split(r"[,;\t]", remark[2].rstrip(' ,;\t"'))]
    if not (_BEGIN.fullmatch(line) and stated.keys() >= {"DATA", "DATA UNIT"}):
        return line
    (axis, *traces), units = stated["DATA"], stated["DATA UNIT"]
    if len(traces) % len(units):  # one unit serves every trace, and a pair serves every pair of columns
        return line
    headings = zip(
        [axis, *traces], itertools.chain(stated.get("FREQ UNIT", [""])[:1], itertools.cycle(units)), strict=False
    )
    return ",".join(f"{name} ({unit})" if unit else name for name, unit in headings)
