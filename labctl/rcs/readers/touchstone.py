"""Touchstone 1 and 2. `skrf.Network` is never used, since it tries to unpickle a file."""

import io
import re
from collections import Counter
from pathlib import Path

import numpy as np
lazy from skrf.io import Touchstone

from labctl.domain.errors import InputError
from labctl.domain.quantities import format_hz
from labctl.domain.rcs import ReadOptions
from labctl.rcs.readers.limits import check_samples
from labctl.rcs.readers.lines import whole_text
from labctl.rcs.readers.traces import Trace
from labctl.rcs.sweep import Echo, Reals

SUFFIX = re.compile(r"\.(s(\d{1,9})p|ts)", re.IGNORECASE)
_OPTIONS = (["ghz", "mhz", "khz", "hz"], ["s", "y", "z", "g", "h"], ["ma", "db", "ri"])  # each with its default first
_SURELY_DECIMAL = re.compile(r"(?i)(?:\b0|\d{4}),\d|,(?:\d{1,2}|\d{4,})\b|,\d+e")
_NOISE_COLUMNS, _MOST_PORTS, _CHUNK_CHARACTERS = 5, 99, 2**20


def read(path: Path, source: str, options: ReadOptions) -> list[Trace]:
    frequency_hz, s = s_parameters(whole_text(path, source, options.encoding), source)
    joint = "_" if s.shape[1] > 9 else ""
    return [Trace(f"S{to + 1}{joint}{of + 1}", frequency_hz, s[:, to, of]) for of, to in np.ndindex(s.shape[1:])]


def s_parameters(text: str, source: str) -> tuple[Reals, Echo]:
    """Frequencies in Hz, and frequencies x ports x ports."""
    text = in_standard_form(text, source)
    if not re.search(r"(?m)^[ \t]*#", text):
        raise InputError(f'{source}: has no option line, such as "# GHz S RI R 50", to give its units')
    _check_counts(text, source)
    file = io.StringIO(text, newline=None)
    file.name = source.lower() if SUFFIX.fullmatch(Path(source).suffix) else "version2.ts"  # it gives the ports
    try:
        frequency_hz, s = (parsed := Touchstone(file)).get_sparameter_arrays()
    except Exception as error:  # the parser raises many kinds
        _refuse_odd_line(text, source)
        raise InputError(f"{source}: is not a Touchstone file that can be read ({str(error).strip()})") from None
    # The format takes a frequency that steps back as the start of noise data.
    if parsed.noise is not None and np.shape(parsed.noise)[-1] != _NOISE_COLUMNS:
        raise InputError(f"{source}: its frequencies step back after {format_hz(frequency_hz[-1])}")
    if len(frequency_hz) < (parsed.frequency_nb or 0):
        raise InputError(f"{source}: ends after {len(frequency_hz)} of its {parsed.frequency_nb} frequencies")
    return frequency_hz, s


def in_standard_form(text: str, source: str) -> str:
    """As the parser needs it: with no comments, the options in their usual order, and decimal points."""
    text = re.sub(r"![^\r\n]*|\x1a", "", text)  # the parser takes some comments for data
    if "," in text:
        text = _with_decimal_points(text, source)
    return re.sub(r"(?m)^[ \t]*#(.*)", lambda line: _option_line(line[1], source), text, count=1)


def _option_line(options: str, source: str) -> str:
    """The format allows them in any order, and any of them to be left out."""
    words = options.lower().split()
    if all(word in choices for word, choices in zip(words, _OPTIONS, strict=False)):
        return f"#{options}"
    resistance = re.search(r"\br((?:\s*[-+.\d][-+.\dej]*)+)", options := " ".join(words))
    words = (options.replace(resistance[0], "", 1) if resistance else options).split()
    chosen = [[word for word in words if word in choices] or choices[:1] for choices in _OPTIONS]
    if any(len(found) > 1 for found in chosen) or not {*words} <= {found[0] for found in chosen}:
        raise InputError(f'{source}: the option line "# {options[:60]}" is not one such as "# GHz S RI R 50"')
    return f"# {' '.join(found[0] for found in chosen)} r {resistance[1] if resistance else 50}"


def _with_decimal_points(text: str, source: str) -> str:
    """Some programs write numbers as their computer's language does. Among decimal points, a comma is an error."""
    if re.search(r"(?m)^[^#\[\n.]*\.", text):
        return text
    if not _SURELY_DECIMAL.search(text) and (doubtful := re.search(r"\d+,\d+", text)):
        raise InputError(
            f"{source}: the ',' in {doubtful[0]} may group thousands or be a decimal mark; save it with decimal points"
        )
    return re.sub(r"(?<=\d),(?=\d)", ".", text)


def _check_counts(text: str, source: str) -> None:
    """Before the parser, which keeps every number as an object."""
    named = SUFFIX.fullmatch(Path(source).suffix)
    stated = re.findall(r"(?i)\[number of ports\]\s*\+?(\d{1,99})", text) or [(named and named[2]) or "1"]
    if (ports := max(map(int, stated))) > _MOST_PORTS:
        raise InputError(f"{source}: has more than the limit of {_MOST_PORTS} ports; export only those of the echo")
    listed = ports * (ports + 1) // 2 if re.search(r"(?i)\[matrix format\]\s*[lu]", text) else ports**2
    numbers = sum(len(text[at : at + _CHUNK_CHARACTERS].split()) for at in range(0, len(text), _CHUNK_CHARACTERS))
    check_samples(numbers // (2 * listed + 1) * ports**2, source)


def _refuse_odd_line(text: str, source: str) -> None:
    rows = {n: line.split() for n, line in enumerate(text.splitlines(), 1) if line.strip()[:1] not in ("", "#", "[")}
    widths = Counter(map(len, rows.values()))
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    for line, cells in rows.items():
        try:
            list(map(float, cells))
        except ValueError as error:
            raise InputError(f"{source}, line {line}: {str(error).partition(': ')[2][:40]} is not a number") from None
        if len(cells) != usual and widths[len(cells)] == 1:
            raise InputError(f"{source}, line {line}: has {len(cells)} numbers, and others have {usual}")
