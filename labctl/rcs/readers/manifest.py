"""A table that describes a folder of RCS files, one to a row."""

import difflib
import re
from pathlib import PureWindowsPath

from labctl.domain.errors import InputError
from labctl.domain.rcs import ANGLE, ManifestRow
from labctl.domain.tables import Fields, Layout, Table, read_table
from labctl.domain.text import UTF_8

MAX_FILES = 20_000
_FIELDS: Fields = {
    "file|filename|path": ("file", None),
    "theta|\N{GREEK SMALL LETTER THETA}": ("theta", ANGLE),
    "elevation|el": ("elevation", ANGLE),
    "phi|\N{GREEK SMALL LETTER PHI}|azimuth|az|aspect|angle": ("phi", ANGLE),
    "polari[sz]ation|pol": ("polarization", None),
    "trace": ("trace", None),
    "background|backgroundfile": ("background", None),
}
_MEANT = ("theta", "phi", "azimuth", "elevation", "polarization", "trace", "background")


def read_manifest(content: bytes, name: str, encoding: str = UTF_8) -> list[ManifestRow]:
    """No path leads out of the manifest's folder."""
    wanted = '"file" and any of theta, phi, polarization, trace and background'
    layout = Layout(encoding=encoding)
    table = read_table(content, name, _FIELDS, lambda has: "file" in has and len(has) > 1, wanted, layout, MAX_FILES)
    _check_unread(table, name)
    rows: dict[ManifestRow, None] = {}
    for line, cells in table.rows:
        fields = {c.field: c.read(cells[c.position], line) for c in table.columns if cells[c.position]}
        if "elevation" in fields:
            fields.setdefault("theta", 90 - float(fields.pop("elevation")))
        for field in fields.keys() & {"file", "background"}:
            if (path := PureWindowsPath(str(fields[field]))).anchor or ".." in path.parts:
                raise InputError(f"{line}: {field}: {fields[field]} is not a path within the manifest's folder")
            if not path.suffix:
                raise InputError(f"{line}: {field}: {fields[field]} is not a file's whole name, as a.s2p is")
            fields[field] = path.as_posix()
        if (row := ManifestRow.parse(fields, line)) in rows:
            raise InputError(f"{line}: repeats an earlier row")
        rows[row] = None
    return list(rows)


def _check_unread(table: Table, name: str) -> None:
    """A column of remarks is passed over, but not one that seems meant for a background or an aspect."""
    [files], read = (c.position for c in table.columns if c.field == "file"), {c.position for c in table.columns}
    for k, heading in enumerate(table.header):
        if k in read:
            continue
        misspelt = difflib.get_close_matches(heading.lower(), _MEANT, cutoff=0.85)
        of_angles = re.search(r"(?i)(\b|_)(deg|degrees|rad)\b|\N{DEGREE SIGN}(?![cf])", heading)
        of_files = any("." in row[k] and _suffix(row[k]) == _suffix(row[files]) for _, row in table.rows)
        if misspelt or (of_angles and not re.search(r"(?i)temp|deg\W?[cf]\b", heading)) or of_files:
            raise InputError(f"{name}: the column {heading!r} is not one of {', '.join(_MEANT)}; rename or remove it")


def _suffix(name: str) -> str:
    return name.lower().rpartition(".")[2]
