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
_NOISE_COLUMNS, _MOST_PORTS, _CHUNK_CHARACTERS = 5, 99, 2**20


def read(path: Path, source: str, options: ReadOptions) -> list[Trace]:
    frequency_hz, s = s_parameters(whole_text(path, source, options.encoding), source)
    joint = "_" if s.shape[1] > 9 else ""
    return [Trace(f"S{to + 1}{joint}{of + 1}", frequency_hz, s[:, to, of]) for of, to in np.ndindex(s.shape[1:])]


def s_parameters(text: str, source: str) -> tuple[Reals, Echo]:
    """Frequencies in Hz, and frequencies x ports x ports."""
    text = re.sub(r"![^\r\n]*|\x1a", "", text)  # the parser takes some comments for data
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
