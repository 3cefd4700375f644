"""A loss table from a Touchstone file, a network analyser's CSV, or a spreadsheet."""

import io
import math
import re
from pathlib import Path

import numpy as np
lazy from skrf.io import Touchstone

from labctl.domain.documents import check_size
from labctl.domain.errors import InputError
from labctl.domain.losses import rising_losses
from labctl.domain.quantities import FREQUENCY, RATIO, format_hz
from labctl.domain.tables import Fields, read_table
from labctl.domain.text import UTF_8, with_encoding_named
from labctl.rcs.readers.fieldfox import with_headers
from labctl.rcs.readers.lines import whole_text
from labctl.rcs.readers.touchstone import in_standard_form

MAX_BYTES = 2**25
_TOUCHSTONE = re.compile(r"\.(s\d+p|ts)", re.IGNORECASE)
_NOISE_DB = 0.1  # an analyser's trace of a short cable strays this far into gain
_NOISE_COLUMNS = 5
_LOWEST_HZ, _HIGHEST_HZ = 1e3, 1e12

Rows = list[tuple[float, float]]


def read_losses(path: Path, source: str, trace: str | None, encoding: str = UTF_8) -> Rows:
    """Rising frequencies in Hz, each with its loss in dB. `source` is the file's own name."""
    check_size(path.stat().st_size, MAX_BYTES, source)
    text = whole_text(path, source, encoding)
    read = _read_touchstone if _TOUCHSTONE.fullmatch(Path(source).suffix) else _read_csv
    if trace and trace[1] == trace[2]:
        raise InputError(f"trace: {trace.upper()} is a reflection, and a loss is a transmission such as S21")
    try:
        rows = read(text, source, trace and trace.lower())
    except InputError as refusal:
        raise with_encoding_named(refusal, text, source, encoding) from None
    if len(rows) < 2 or not all(0 <= hz <= _HIGHEST_HZ for hz, _ in rows) or max(rows)[0] < _LOWEST_HZ:
        raise InputError(f"{source}: needs two or more radio frequencies; check their unit")
    for frequency_hz, loss_db in rows:
        if not -_NOISE_DB <= loss_db < math.inf:
            raise InputError(
                f"{source}: the loss at {format_hz(frequency_hz)} is {loss_db:.2f} dB, which no passive path has"
            )
    try:
        return rising_losses([(hz, max(loss_db, 0.0)) for hz, loss_db in rows])
    except ValueError as error:
        raise InputError(f"{source}: {error}") from None


def _read_touchstone(text: str, source: str, trace: str | None) -> Rows:
    file = io.StringIO(in_standard_form(text, source))
    file.name = source.lower()  # its suffix gives the number of ports
    try:
        frequencies_hz, s = (parsed := Touchstone(file)).get_sparameter_arrays()
    except Exception as error:  # the parser raises many kinds
        raise InputError(f"{source}: is not a Touchstone file that can be read ({error})") from None
    # The format takes a frequency that steps back as the start of noise data, which has five columns.
    if parsed.noise is not None and np.shape(parsed.noise)[-1] != _NOISE_COLUMNS:
        raise InputError(f"{source}: its frequencies step back after {format_hz(frequencies_hz[-1])}")
    ports = s.shape[1] if s.size else 0
    if trace is None and ports != 2:
        raise InputError(f"{source}: has {ports} ports; a loss needs two, or a choice such as --trace S31")
    to_port, from_port = (int(digit) for digit in (trace or "s21")[1:])
    if max(to_port, from_port) > ports:
        raise InputError(f"{source}: S{to_port}{from_port} is not among its {ports} ports")
    return list(zip(frequencies_hz.tolist(), _loss_db(np.abs(s[:, to_port - 1, from_port - 1])), strict=True))


def _read_csv(text: str, source: str, trace: str | None) -> Rows:
    s = rf"(?:trc\d+)?{trace or 's21'}"
    fields: Fields = {
        "frequency|freq|f": ("frequency", FREQUENCY),
        "(?:insertion|path|cable)?loss|attenuation|il": ("loss", RATIO),
        f"db{s}|{s}(?:logmag)?(?=db)|{s}logmag|gain": ("gain", RATIO),
        f"re{s}|{s}real": ("real", RATIO),
        f"im{s}|{s}imag": ("imaginary", RATIO),
    }

    def enough(found: set[str]) -> bool:
        return "frequency" in found and bool(found & {"loss", "gain"} or {"real", "imaginary"} <= found)

    wanted = f'a frequency and a loss, such as "frequency (GHz), loss (dB)", or {(trace or "s21").upper()} (dB)'
    [lines] = with_headers([text.split("\n")])
    table = read_table(re.sub(r"(?m)^(!.*|END\s*?)$", "", "\n".join(lines)), source, fields, enough, wanted)
    cells = [[float(c.read(row[c.position], name)) for c in table.columns] for name, row in table.rows]
    values = dict(zip([column.field for column in table.columns], np.array(cells).T, strict=True))
    if "loss" in values:
        # A passive path has no gain, so losses that are all negative were pasted from S21.
        losses_db = (values["loss"] * (-1 if values["loss"].max() <= 0 else 1)).tolist()
    elif "gain" in values:
        losses_db = (-values["gain"]).tolist()
    else:
        losses_db = _loss_db(np.hypot(values["real"], values["imaginary"]))
    return list(zip(values["frequency"].tolist(), losses_db, strict=True))


def _loss_db(magnitudes: np.typing.NDArray[np.float64]) -> list[float]:
    return [-20 * math.log10(magnitude) if magnitude > 0 else math.inf for magnitude in magnitudes]
