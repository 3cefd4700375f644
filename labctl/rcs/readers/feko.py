"""FEKO far fields (.ffe) under plane waves. Only the directions back towards the source are kept."""

import itertools
import re
from array import array
from pathlib import Path

import numpy as np

from labctl.domain.errors import InputError
from labctl.domain.rcs import ReadOptions
from labctl.rcs.readers.limits import check_rows
from labctl.rcs.readers.lines import line_batches
from labctl.rcs.readers.traces import Trace

_COLUMNS = ("Theta", "Phi", "Re(Etheta)", "Im(Etheta)", "Re(Ephi)", "Im(Ephi)", "RCS(Total)")
_SAME_DEG = 1e-3


def read(path: Path, source: str, options: ReadOptions) -> list[Trace]:
    """The file does not say what was transmitted, so it gives both received components unless the options do."""
    check_rows(path, source, options.encoding, 2)
    rows = _rows(path, source, options.encoding)
    incident_deg, seen_deg = rows[:, 2:4], rows[:, 4:6]
    back = (np.abs((seen_deg - incident_deg + 180) % 360 - 180) < _SAME_DEG).all(axis=1) | np.isnan(incident_deg[:, 0])
    if len(rows) and not back.any():
        raise InputError(f"{source}: is bistatic; have FEKO calculate fields in the plane wave's incident direction")
    lines, frequency_hz, _, _, theta_deg, phi_deg, *parts, sigma_m2 = rows[back].T
    # Sigma is 4 pi abs(E)^2 for a wave of 1 V/m. Any other amplitude shows in the RCS column.
    ratio = np.nansum(sigma_m2) / (4 * np.pi * np.nansum(np.square(parts)))
    scale = np.sqrt(4 * np.pi * (ratio if abs(ratio - 1) > 1e-4 else 1))
    fields = {"V": ("Etheta", parts[0] + 1j * parts[1]), "H": ("Ephi", parts[2] + 1j * parts[3])}
    return [
        Trace(name, frequency_hz, scale * field, theta_deg, phi_deg, "", True, True, lines.astype(np.int32), True)
        for received, (name, field) in fields.items()
        if not options.polarization or options.polarization[1] == received
    ]


def _rows(path: Path, source: str, encoding: str) -> np.typing.NDArray[np.float64]:
    """Each has its line, its frequency, the incident theta and phi, and then `_COLUMNS`."""
    numbers, frequency_hz, incident_deg, headings, positions = array("d"), np.nan, [np.nan] * 2, [], list[int]()
    lines = itertools.chain.from_iterable(line_batches(path, source, encoding))
    for number, line in enumerate(map(str.strip, lines), 1):
        try:
            if line.startswith("#Frequency:"):
                frequency_hz = float(line.partition(":")[2])
            elif line.startswith("#Incident Wave Direction:"):
                theta_deg, phi_deg = map(float, line.partition(":")[2].strip(" \t()").split(","))
                incident_deg = [theta_deg, phi_deg]
            elif line.startswith("#") and '"Theta' in line:
                if missing := {*_COLUMNS} - {*(headings := re.findall('"(.*?)"', line))}:
                    raise InputError(f"{source}: has no column {min(missing)}; export RCS under a plane wave")
                positions = list(map(headings.index, _COLUMNS))
            elif line and line[0] not in "#*\x1a":
                if len(cells := line.split()) != len(headings):
                    raise InputError(f"{source}, line {number}: has {len(cells)} cells for {len(headings)} headings")
                numbers.extend([number, frequency_hz, *incident_deg, *(float(cells[k]) for k in positions)])
        except ValueError:
            raise InputError(f"{source}, line {number}: {line[:60]!r} does not hold the numbers it should") from None
    rows = np.frombuffer(numbers).reshape(-1, 4 + len(_COLUMNS))
    if not (finite := np.isfinite(rows[:, 4:]).all(axis=1)).all():
        raise InputError(f"{source}, line {rows[finite.argmin(), 0]:.0f}: has a value that is not finite")
    return rows
