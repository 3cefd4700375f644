"""What a column's heading, or a variable's name, says that it holds."""

import functools
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from labctl.domain.errors import InputError
from labctl.domain.quantities import FREQUENCY
from labctl.domain.rcs import POLARIZATIONS
from labctl.rcs.readers.traces import s_parameter

POWERS = {unit.lower(): power for unit, power in FREQUENCY.units.items()}
ASPECTS = ("theta", "elevation", "phi", "angle", "th")  # the last two do not say which aspect they are
AXES = ("frequency", *ASPECTS)
LABELS = ("polarization", "trace", "calibrated", "origin")
LEVELS = ("db", "magnitude", "power", "level")  # the last is an RCS that may be in dBsm or in square metres
PARTS = ("real", "imag", *LEVELS, "phase")

_SPELLINGS = {
    "frequency": "frequency frequencies freqs freq frq f stimulus",
    "time": "time t",
    "theta": "theta \N{GREEK SMALL LETTER THETA}",
    "elevation": "elevation elev el",
    "phi": "phi \N{GREEK SMALL LETTER PHI} azimuth azim az aspect",
    "angle": "angle angles",
    "polarization": "polarization polarisation pol",
    "trace": "trace",
    "calibrated": "calibrated",
    "origin": "origin",
    "real": "real re",
    "imag": "imaginary imag im",
    "magnitude": "magnitude mag abs amplitude ampl amp linmag mlin",
    "phase": "phase phs ph arg",
    "ang": "ang",
    "rcs": "rcs sigma \N{GREEK SMALL LETTER SIGMA}",
    "db": "db logmag mlog dbm",
    "dbsm": "dbsm dbm2 dbsqm",
    "m2": "m2 sqm",
    "deg": "degrees degree deg",
    "rad": "radians radian rad",
    "": "in of part value values linear lin log unwrapped iwave inc incident mono monostatic total complex",
} | {unit: unit for unit in (*POWERS, *map(str.lower, POLARIZATIONS))}
_MEANINGS = {word: meaning for meaning, words in _SPELLINGS.items() for word in words.split()}
# Words that may be run together, as in reS21 or FreqGHz. The shortest would be found within other words.
_JOINED = re.compile(
    "|".join(sorted(_MEANINGS.keys() - {"f", "t", "el", "in", "of", "ph"}, key=len, reverse=True)) + r"|s\d\d"
)
_ALONE = {"i": "real", "q": "imag"}
_UNITS = ("dbsm", "db", "m2", *POWERS, "deg", "rad")  # "RCS at 9 GHz (dBsm)" is in the first
# Passed over as a mere name, one of these would leave its column to be read in the usual unit.
_FOREIGN_UNITS = {"mrad", "urad", "μrad", "mdeg", "grad", "gon", "cycles", "turns", "thz"}
_FOREIGN_UNITS |= {"cm2", "mm2", "ft2", "in2", "feet2", "inches2", "sqft", "sqcm", "sqin", "dbsf", "dbscm", "dbsw"}
_SQUARE = re.compile(r"(?i)(?<![a-z])sq(?:uare)?[\W_]+(?:(m|met(?:re|er)s?)\b)?([a-z]*)")
_RELATIVE = re.compile(
    r"(?i)lambda|wavelength|\N{GREEK SMALL LETTER LAMDA}|uncal|normali"
    r"|(?<![a-z])(norm|rel|relative|raw|arb|dbm(?![2^²]))(?![a-z])"
)
_AXIAL_RATIO = re.compile(r"(?i)\s*ax(ial|\.)?\s*ratio")  # CST gives it in dB, but it is no level
# HFSS gives each aspect or frequency a column, as in "dB(MonostaticRCSTotal) [] - Freq='9GHz' IWavePhi='-10deg'".
_FIXED = re.compile(r"(?i)\w*(?:(theta|phi)|freq)='([-+]?\d+\.?\d*(?:e[-+]?\d+)?)((?(1)deg|[kmg]?hz))'")


@dataclass(frozen=True)
class Heading:
    text: str
    kind: str = ""  # one of AXES, LABELS or PARTS, or "time"; empty for a column that is not read
    unit: str = ""
    trace: str = ""
    polarization: str = ""
    absolute: bool = False  # it says that it is an RCS
    fixed: tuple[tuple[str, float], ...] = ()  # the theta, phi or frequency of the whole column, in degrees or Hz

    @staticmethod
    @functools.lru_cache(4096)
    def parse(text: str) -> Heading:
        known, names = _words(_FIXED.sub("", text))
        unit = next((unit for unit in _UNITS if unit in known), "deg" if "ang" in known else "")
        polarization = next((name for name in POLARIZATIONS if name.lower() in known), "")
        if (foreign := _FOREIGN_UNITS & {*map(str.lower, names)}) and known & {*AXES, *PARTS, "rcs", "ang"}:
            raise InputError(
                f"the column {text}: {min(foreign)} is not a unit that is read; use deg, rad, m2, dBsm or GHz"
            )
        if _AXIAL_RATIO.match(text):
            return Heading(text)
        if [name.lower() for name in names] == ["th"] and known <= {"deg", "rad"}:
            return Heading(text, "th", unit)
        if not (part := _part(known, names, unit, polarization)):
            kinds = [kind for kind in (*AXES, *LABELS, "time") if kind in known]
            kind = kinds[0] if kinds else "frequency" if unit in POWERS else ""
            # "IF bandwidth (Hz)" and "Time of day" are other things.
            other = {name.lower() for name in names} - {"s", "sec", "ms", "us", "ns"}
            return Heading(text, "" if other else kind, unit)
        if "rcs" in known and {*map(str.lower, names)} & {"low", "high"}:  # an extrapolation's error band
            return Heading(text)
        names += [axis.title() for axis in ("theta", "phi") if axis in known and known & {"magnitude", "phase", "rcs"}]
        absolute = bool(known & {"dbsm", "m2", "rcs"}) and not _RELATIVE.search(text)
        fixed = tuple(
            (axis.lower() or "frequency", float(number) * 10.0 ** POWERS.get(its_unit.lower(), 0))
            for axis, number, its_unit in _FIXED.findall(text)
        )
        return Heading(text, part, unit, " ".join(names), polarization, absolute, fixed)


def trace_count(headings: Iterable[Heading]) -> int:
    """How many samples a row under them holds."""
    return len({(h.trace, h.polarization, h.fixed) for h in headings if h.kind in ("real", *LEVELS)}) or 1


def unit_in(text: str) -> str | None:
    """The unit that `text` is, or None if it is anything more."""
    known, names = _words(text)
    known = {"dbsm"} if known == {"db", "m2"} else known
    return known.pop() if len(known) == 1 and known <= {*_UNITS} and not names else None


def _words(text: str) -> tuple[set[str], list[str]]:
    """The meanings of the words that are known, and the others."""
    text = s_parameter(unicodedata.normalize("NFKC", text)).replace("\N{DEGREE SIGN}", " deg ").replace("^", "")
    text = _SQUARE.sub(lambda unit: "m2" if unit[1] else f"{unit[2]}2", text)
    if alone := _ALONE.get(text.strip().lower()):
        return {alone}, []
    known, names = set(), []
    # CST numbers its runs in brackets, and some analysers give a linear value the unit U.
    for word in re.findall(r"[^\W_]+(?:,\d+)?", re.sub(r"[(\[](\d+|[uUVm-]|a\.u\.|meter)[)\]]|sqrt\(m2\)", " ", text)):
        pieces = _JOINED.findall(lower := word.lower())
        for piece in pieces if "".join(pieces) == lower else [word]:
            if (meaning := _MEANINGS.get(piece.lower())) is None:
                names.append(piece.upper() if re.fullmatch(r"s\d\d", piece) else piece)
            else:
                known.add(meaning)
    return known - {""}, names


def _part(known: set[str], names: list[str], unit: str, polarization: str) -> str:
    if part := next((part for part in ("real", "imag", "phase") if part in known), ""):
        return part
    of_a_trace = polarization or "rcs" in known or any(re.fullmatch(r"S\d\d|\w+,\d+", name) for name in names)
    if "ang" in known or ((of_a_trace or not known & {*ASPECTS}) and (unit in ("deg", "rad") or "angle" in known)):
        return "phase"
    if unit in ("db", "dbsm", "m2"):
        return "power" if unit == "m2" else "db"
    if "rcs" in known or (of_a_trace and not known - {polarization.lower()}):
        return "level"
    return "magnitude" if "magnitude" in known else ""
