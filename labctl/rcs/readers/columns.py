"""Columns of numbers under headings, from a table or a MAT file, turned into traces."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labctl.domain.errors import InputError
from labctl.domain.rcs import POLARIZATIONS, ReadOptions
from labctl.domain.states import Origin
from labctl.rcs.readers.headings import AXES, LABELS, LEVELS, PARTS, POWERS, Heading
from labctl.rcs.readers.limits import check_sweeps
from labctl.rcs.readers.traces import Trace, time_sweep
from labctl.rcs.sweep import Echo, Reals

_SURELY_HZ = 3e8  # even in kHz, this would be beyond any radar
_TURN_RAD = 2 * np.pi + 1e-3
_YES, _NO = ("true", "yes", "y", "1", "1.0"), ("false", "no", "n", "0", "0.0", "")
_ORIGINS = {origin.value: origin for origin in (Origin.MEASURED, Origin.SIMULATED)}


@dataclass(frozen=True)
class Column:
    heading: Heading
    values: NDArray[Any]  # NaN where a cell is empty; for a label, places in `words`
    words: tuple[str, ...] = ()

    @classmethod
    def constant(cls, kind: str, value: float, rows: int) -> Column:
        """Of a frequency in Hz, or an angle in degrees."""
        return cls(Heading(kind, kind, "hz" if kind == "frequency" else "deg"), np.full(rows, value))

    def repeats(self, other: Column) -> bool:
        """Whether it is a copy, as an analyser writes for a trace that it shows in two windows."""
        return self.heading.unit == other.heading.unit and np.array_equal(self.values, other.values, equal_nan=True)


class Columns:
    def __init__(
        self, columns: list[Column], lines: NDArray[np.int32] | None, source: str, options: ReadOptions
    ) -> None:
        self._lines, self._source, self._options = lines, source, options
        self._columns = self._with_angles_settled([c for c in columns if not np.isnan(c.values).all()])

    def traces(self) -> list[Trace]:
        """Columns whose headings fix an aspect or a frequency are read as tables of their own."""
        families: dict[tuple[tuple[str, float], ...], list[Column]] = {}
        for column in self._columns:
            families.setdefault(column.heading.fixed, []).append(column)
        if not families.keys() - {()}:
            return self._traces()
        shared = families.pop((), [])
        traces = []
        for fixed, own in families.items():
            axes = [Column.constant(kind, value, len(own[0].values)) for kind, value in fixed]
            traces += Columns(shared + axes + own, self._lines, self._source, self._options)._traces()
        return traces

    def _traces(self) -> list[Trace]:
        if not (groups := self._groups()):
            raise InputError(f"{self._source}: has no real and imaginary parts, dB or magnitudes; see --columns")
        count = len(self._columns[0].values)
        frequency_hz, elevation_deg = np.broadcast_to(self._frequency_hz(), count), self._aspect_deg("elevation")
        theta_deg = self._aspect_deg("theta") if self._only("theta") else 90 - elevation_deg
        axes = frequency_hz, theta_deg, self._aspect_deg("phi"), self._lines
        traces = []
        for (name, polarization), parts in groups.items():
            value, has_phase, absolute = self._value(parts)
            for rows, labels in self._labelled():
                hz, theta, phi, lines = (axis[rows] if isinstance(axis, np.ndarray) else axis for axis in axes)
                calibrated = labels["calibrated"].lower() in _YES if "calibrated" in labels else absolute
                called = " ".join(filter(None, (name, labels.get("trace"))))
                received = polarization or labels.get("polarization", "").upper()
                # A table that says which rows are calibrated is labctl's own, and every trace in it is an echo.
                origin = _ORIGINS.get(labels.get("origin", ""))
                facts = received, has_phase, calibrated, lines, "calibrated" in labels, origin
                traces.append(Trace(called, hz, value[rows], theta, phi, *facts))  # type: ignore[arg-type]
        return traces

    def _require(self, sound: NDArray[np.bool_], column: Column, fault: str) -> None:
        if not sound.all():
            row = int(sound.argmin())
            place = f"sample {row + 1}" if self._lines is None else f"line {self._lines[row]}"
            raise InputError(f"{self._source}, {place}: {column.heading.text} {fault}")

    def _numbers(self, column: Column) -> Reals:
        sound = np.isfinite(column.values) | (column.values == -np.inf) & (column.heading.kind == "db")
        self._require(sound, column, "is empty or not finite")
        return column.values

    def _twice(self, first: Column, second: Column) -> InputError:
        both = f"{first.heading.text} and {second.heading.text}"
        return InputError(f"{self._source}: {both} mean the same; remove one, or name them with --columns")

    def _only(self, kind: str) -> Column | None:
        found = [column for column in self._columns if column.heading.kind == kind]
        for other in found[1:]:
            if not np.array_equal(other.values, found[0].values, equal_nan=True):
                raise self._twice(found[0], other)
        return found[0] if found else None

    def _with_angles_settled(self, columns: list[Column]) -> list[Column]:
        """A bare "angle" is an aspect where it cannot be a phase, and a phase straight after a magnitude."""
        kinds = [column.heading.kind for column in columns]
        both_aspects = "phi" in kinds and ("theta" in kinds or "elevation" in kinds)
        for k, column in enumerate(columns):
            # In MATLAB's cart2sph, th is the azimuth and phi the elevation. Elsewhere th is short for theta.
            if kinds[k] == "th" and not both_aspects and len(np.unique(column.values)) > 1:
                raise InputError(
                    f"{self._source}: {column.heading.text} may be theta or the azimuth; name the aspects as theta, "
                    "elevation or phi, with --columns or for a MAT file --variables"
                )
            if kinds[k] == "angle":
                kind = "phi" if "frequency" not in kinds or {"imag", "phase"} & {*kinds} else "phase"
                if kind == "phase" and not (k and kinds[k - 1] in LEVELS):
                    raise InputError(f"{self._source}: {column.heading.text} may be phi or a phase; see --columns")
                columns[k] = replace(column, heading=replace(column.heading, kind=kind))
        return columns

    def _frequency_hz(self) -> Reals | float:
        source, options = self._source, self._options
        if not (column := self._only("frequency")):
            if any(column.heading.kind == "time" for column in self._columns):
                raise time_sweep(source)
            if options.frequency_hz is None:
                raise InputError(f"{source}: has no frequencies; give a cut's with --frequency, or see --columns")
            return options.frequency_hz
        values, stated, given = self._numbers(column), column.heading.unit, (options.frequency_unit or "").lower()
        if stated in POWERS and given not in ("", stated):
            raise InputError(
                f"{source}: {column.heading.text} is not in {options.frequency_unit}; see --frequency-unit"
            )
        if (unit := stated or given or ("hz" if values.max() >= _SURELY_HZ else "")) not in POWERS:
            span = f"{values.min():g} to {values.max():g}"
            raise InputError(
                f"{source}: {column.heading.text} ({span}) has no unit; give it, as in --frequency-unit GHz"
            )
        return np.round(values * 10.0 ** POWERS[unit], 4) if POWERS[unit] else values

    def _aspect_deg(self, kind: str) -> Reals | float:
        if not (column := self._only(kind)):
            return np.nan
        values = self._numbers(column)
        self._require(np.abs(values) < 1e4, column, "is no angle")
        surely = np.abs(values).max() > _TURN_RAD or not (values % 0.5).any()
        return np.degrees(values) if self._in_radians(column, "deg" if surely else "") else values + 0.0

    def _phase_rad(self, column: Column) -> Reals:
        """Wrapping shows the unit, since a phase in radians never jumps by more than a turn."""
        values = self._numbers(column)
        largest, jump = np.abs(values).max(), np.abs(np.diff(values)).max(initial=0)
        shown = "deg" if not largest or (jump > _TURN_RAD and largest <= 360) else ""
        shown = "rad" if jump > np.pi and np.ptp(values) < _TURN_RAD and largest < _TURN_RAD else shown
        return values if self._in_radians(column, shown) else np.radians(values)

    def _in_radians(self, column: Column, shown: str) -> bool:
        if (unit := column.heading.unit or self._options.angle_unit or shown) not in ("deg", "rad"):
            raise InputError(
                f"{self._source}: {column.heading.text} may be in degrees or radians; give --angle-unit deg or rad"
            )
        return unit == "rad"

    def _groups(self) -> dict[tuple[str, str], dict[str, Column]]:
        """The parts of each trace, by its name and polarisation."""
        groups: dict[tuple[str, str], dict[str, Column]] = {}
        for column in self._columns:
            if (heading := column.heading).kind in PARTS:
                key = heading.trace, heading.polarization
                if heading.kind in ("phase", "imag") and not any(key) and groups:
                    # As in "S21 (dB), Phase (deg)".
                    before = list(groups)[-1]
                    key = key if key in groups or {heading.kind, "imag"} & groups[before].keys() else before
                other = groups.setdefault(key, {}).setdefault(heading.kind, column)
                if other is not column and not column.repeats(other):
                    raise self._twice(other, column)
        lone = [key for key, parts in groups.items() if parts.keys() == {"phase"}]
        bare = [key for key, parts in groups.items() if parts.keys() <= {*LEVELS}]
        if len(lone) == len(bare) == 1 and (not any(lone[0]) or not any(bare[0])):
            phase = groups[lone[0]]["phase"].heading
            if not any(lone[0]) or "ph" in phase.text.lower() or phase.trace.startswith("S"):
                groups[bare[0]] |= groups[lone[0]]
        return {key: parts for key, parts in groups.items() if key not in lone}

    def _value(self, parts: dict[str, Column]) -> tuple[Echo, bool, bool]:
        """With whether it has phase, and whether the headings say that it is an RCS."""
        level = next((parts[kind] for kind in LEVELS if kind in parts), None)
        if "real" in parts and "imag" in parts:
            value = self._numbers(parts["real"]).astype(complex)
            value.imag = self._numbers(parts["imag"])
            absolute = parts["real"].heading.absolute
            if level and level.heading.absolute and level.heading.kind in ("db", "power") and not absolute:
                sigma_m2 = 10 ** (level.values / 10) if level.heading.kind == "db" else level.values
                absolute = bool(np.isclose(np.abs(value) ** 2, sigma_m2, rtol=0.02, atol=0).mean() > 0.9)
            return value, True, absolute
        if level is None:
            text = next(iter(parts.values())).heading.text
            raise InputError(f"{self._source}: {text} needs its other part, real or imaginary; see --columns")
        values, kind = self._numbers(level), level.heading.kind
        if kind == "level":
            raise InputError(
                f"{self._source}: {level.heading.text} has no unit; add dB, dBsm or m2 to its heading, "
                "or, for an amplitude, head it just magnitude"
            )
        if kind != "db":
            self._require(values >= 0, level, "is negative; if it is in dB, say so in its heading or with --columns")
        magnitude = 10 ** (values / 20) if kind == "db" else np.sqrt(values) if kind == "power" else values
        turn = np.exp(1j * self._phase_rad(parts["phase"])) if "phase" in parts else 1 + 0j
        return np.asarray(magnitude * turn, np.complex128), "phase" in parts, level.heading.absolute

    def _labelled(self) -> Iterator[tuple[slice | NDArray[np.intp], dict[str, str]]]:
        """The rows that share each set of labels."""
        labels = {kind: column for kind in LABELS if (column := self._only(kind))}
        if "origin" in labels:
            labels["origin"] = _known_origins(labels["origin"])
        key = np.zeros(1, np.int64)
        for kind, column in labels.items():
            allowed = {"polarization": [*map(str.lower, POLARIZATIONS)], "calibrated": [*_YES, *_NO]}.get(kind)
            if allowed and any(column.words):
                sound = np.array([word.lower() in allowed for word in column.words])[column.values]
                choices, word = (
                    "true or false" if "no" in allowed else "HH, HV, VH or VV",
                    column.values[sound.argmin()],
                )
                self._require(sound, column, f"is not {choices}, but {column.words[word][:40]!r}")
            key = key * len(column.words) + column.values if len(column.words) > 1 else key
        order = np.argsort(key, kind="stable")
        ends = np.flatnonzero(np.diff(key[order])) + 1
        check_sweeps(len(ends) + 1, self._source)
        for rows in np.split(order, ends):
            words = {kind: column.words[column.values[rows[0]]] for kind, column in labels.items()}
            yield (rows if len(ends) else slice(None)), words


def _known_origins(column: Column) -> Column:
    """A lab's own column of that name may say anything, which must not tell its sweeps apart."""
    stated = [word.lower() if word.lower() in _ORIGINS else "" for word in column.words]
    words, places = np.unique(stated, return_inverse=True)
    return Column(column.heading, places[column.values], tuple(words.tolist()))


def is_header(headings: list[Heading]) -> bool:
    kinds = {heading.kind for heading in headings}
    return bool(kinds & {*AXES, "time"} and kinds & {*PARTS})


def given_heading(text: str, options: ReadOptions, flag: str) -> Heading:
    """A heading from the user's own map, where angles are in degrees unless they say otherwise."""
    heading = Heading.parse(text)
    if heading.kind in ("", "th") and text not in ("", "-", "_", "skip"):
        raise InputError(
            f"{flag}: {text!r} is not frequency, theta, phi, polarization, real, imag, magnitude, db, dbsm, m2, phase "
            "or - (to skip); a unit or polarisation may be added, as in frequency_ghz or vv_real"
        )
    angular = heading.kind in ("phase", *AXES[1:]) and not heading.unit
    return replace(heading, unit=options.angle_unit or "deg") if angular else heading
