"""What every format is read into, and how that becomes sweeps."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labctl.domain.errors import InputError
from labctl.domain.quantities import amplitude_of, format_hz
from labctl.domain.rcs import POLARIZATIONS, ReadOptions
from labctl.domain.states import Origin
from labctl.rcs.readers.limits import check_samples, check_sweeps
from labctl.rcs.sweep import Echo, Reals, Sweep

_HIGHEST_HZ, _LARGEST = 1e14, 1e30
_UNMEASURED = 1.001e-10  # an analyser writes -200 dB for what it did not measure
_FEW_FREQUENCIES = 8


@dataclass(frozen=True)
class Trace:
    """The samples of one quantity, at any frequencies and aspects and in any order."""

    name: str
    frequency_hz: Reals
    value: Echo
    theta_deg: Reals | float = np.nan
    phi_deg: Reals | float = np.nan
    polarization: str = ""
    has_phase: bool = True
    calibrated: bool = False
    lines: NDArray[np.int32] | None = None
    wanted: bool = False  # it is an echo, so it is kept beside others unless the user picks one
    origin: Origin | None = None

    def place(self, source: str, row: int) -> str:
        return f"{source}, sample {row + 1}" if self.lines is None else f"{source}, line {self.lines[row]}"


def time_sweep(source: str) -> InputError:
    return InputError(f"{source}: is a sweep over time, and RCS needs one over frequency or angle; export that")


def sweeps_of(traces: list[Trace], source: str, options: ReadOptions) -> list[Sweep]:
    parts: defaultdict[tuple[Any, ...], list[Trace]] = defaultdict(list)
    for trace in _chosen(traces, source, options):
        parts[trace.name, trace.polarization, trace.has_phase, trace.calibrated, trace.origin].append(trace)
    check_samples(sum(len(trace.value) for group in parts.values() for trace in group), source)
    groupings = [_Grouping.of(_with_options(_joined(group), source, options), source) for group in parts.values()]
    check_sweeps(sum(len(grouping.ends) + 1 for grouping in groupings), source)
    sweeps: list[Sweep] = []
    for grouping in groupings:
        trace = grouping.trace
        arrays = np.broadcast_arrays(trace.frequency_hz, trace.value, trace.theta_deg, trace.phi_deg)
        labels = trace.polarization, trace.name, trace.has_phase, trace.calibrated
        for repeats in grouping.repeats():
            check_sweeps(len(sweeps) + len(repeats), source)
            for repeat in repeats:
                rows = _rising(repeat, grouping.along, trace, source)
                frequency_hz, value, theta_deg, phi_deg = (array[rows] for array in arrays)
                sweeps.append(Sweep(frequency_hz, value, theta_deg, phi_deg, *labels, origin=trace.origin))
    return sweeps


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _chosen(traces: list[Trace], source: str, options: ReadOptions) -> list[Trace]:
    if not (traces := [trace for trace in traces if len(trace.value)]):
        raise InputError(f"{source}: holds no samples")
    labels = list(dict.fromkeys(trace.name or trace.polarization or "RCS" for trace in traces))
    if (asked := _key(options.trace or "")) == "all" or (asked and labels == ["RCS"]):
        found = traces
    elif asked:
        found = [t for t in traces if asked in map(_key, (t.name or "RCS", t.polarization))]
        found = found or [t for t in traces if asked in map(_key, t.name.split())]  # "S21" of "Trc1 S21"
        if not found:
            raise InputError(f"{source}: has no trace {options.trace}; --trace takes {', '.join(labels[:20])}")
    else:
        found = [t for t in traces if t.wanted or t.polarization or (t.has_phase and not t.name)]
        found = found or [t for t in traces if t.calibrated and not t.name]  # the total RCS, beside its components
        found = found or [trace for trace in traces if not np.abs(trace.value).max() < _UNMEASURED] or traces
    names = list(dict.fromkeys(t.name or "RCS" for t in found if not (t.wanted or t.polarization)))
    if len(names) > 1 and asked != "all":
        raise InputError(
            f"{source}: has the traces {', '.join(names[:20])}; choose the echo, as in --trace "
            f'"{"S21" if "S21" in names else names[0]}", or give --trace all'
        )
    if options.polarization and (held := {t.polarization for t in found} & {*POLARIZATIONS}):
        if options.polarization not in held:
            raise InputError(f"{source}: has no {options.polarization}; --polarization takes {', '.join(sorted(held))}")
        return [trace for trace in found if trace.polarization == options.polarization]
    return found


def _joined(parts: list[Trace]) -> Trace:
    if len(parts) == 1:
        return parts[0]
    fields = ["frequency_hz", "value", "theta_deg", "phi_deg"] + ["lines"] * (parts[0].lines is not None)
    arrays: dict[str, Any] = {
        field: np.concatenate([np.broadcast_to(getattr(part, field), len(part.value)) for part in parts])
        for field in fields
    }
    return replace(parts[0], **arrays)


def _with_options(trace: Trace, source: str, options: ReadOptions) -> Trace:
    for sound, fault in (
        ((trace.frequency_hz >= 0) & (trace.frequency_hz < _HIGHEST_HZ), "is no radio frequency; check its unit"),
        (np.abs(trace.value) < _LARGEST, "has a value that is not finite, or is an analyser's mark for none"),
    ):
        if not sound.all():
            row = int(sound.argmin())
            raise InputError(f"{trace.place(source, row)}: {format_hz(trace.frequency_hz[row])} {fault}")
    changes: dict[str, Any] = {"polarization": options.polarization or trace.polarization}
    for field in ("theta_deg", "phi_deg"):
        if (angle_deg := getattr(options, field)) is not None:
            if np.ptp(getattr(trace, field)) > 0:
                raise InputError(f"{source}: has several values of {field[:-4]}, so leave out --{field[:-4]}")
            changes[field] = angle_deg
    value = trace.value * amplitude_of(options.gain_db) if options.gain_db else trace.value
    calibrated = trace.calibrated if options.calibrated is None else options.calibrated
    return replace(trace, value=value.conj() if options.conjugate else value, calibrated=calibrated, **changes)


def _ranks(values: Reals | float, count: int) -> tuple[NDArray[np.intp], int]:
    """Each value's place among the distinct ones, and their number."""
    if len(distinct := np.unique(values)) == 1:
        return np.broadcast_to(np.intp(0), count), 1
    return np.searchsorted(distinct, np.asarray(values)), len(distinct)


def _follows(ranks: NDArray[np.intp], leading: NDArray[np.intp], distinct: int) -> bool:
    """Whether each of the `distinct` values of `leading` goes with only one of `ranks`."""
    partners = np.zeros(distinct, np.intp)
    partners[leading] = ranks
    return np.array_equal(partners[leading], ranks)


@dataclass(frozen=True)
class _Grouping:
    """A trace's rows, gathered by all that a sweep holds fixed."""

    trace: Trace
    along: NDArray[np.intp]  # each row's place on the axis that the sweeps run along
    order: NDArray[np.intp]
    ends: NDArray[np.intp]  # in that order, of each group but the last

    @classmethod
    def of(cls, trace: Trace, source: str) -> _Grouping:
        count = len(trace.value)
        (frequency, frequencies), (theta, thetas), (phi, phis) = (
            _ranks(axis, count) for axis in (trace.frequency_hz, trace.theta_deg, trace.phi_deg)
        )
        if count > 2 and frequencies == count and max(thetas, phis) > count // 2:
            raise InputError(
                f"{source}: its aspect changes with every frequency; if that is a phase, say so with --columns"
            )
        if frequencies > 1 and thetas > max(1, phis // 2) and _follows(theta, phi, phis):
            along, group = frequency, phi  # a track, on which theta wanders as phi advances
        elif frequencies < max(thetas, phis) and (frequencies < _FEW_FREQUENCIES or not trace.has_phase):
            along, group = (phi, frequency * thetas + theta) if phis >= thetas else (theta, frequency * phis + phi)
        else:
            along, group = frequency, theta * phis + phi
        order = np.argsort(group, kind="stable")
        return cls(trace, along, order, np.flatnonzero(np.diff(group[order])) + 1)

    def repeats(self) -> Iterator[NDArray[np.intp]]:
        """The rows of each group, with a line for each time that its whole sweep was taken."""
        for rows in np.split(self.order, self.ends):
            distinct = len(np.unique(places := self.along[rows]))
            repeated = np.array_equal(places[distinct:], places[:-distinct]) and not len(rows) % distinct
            yield rows.reshape(-1, distinct) if repeated and distinct > 1 else rows[None]


def _rising(rows: NDArray[np.intp], along: NDArray[np.intp], trace: Trace, source: str) -> NDArray[np.intp]:
    """Without copies."""
    rows = rows[np.argsort(along[rows], kind="stable")]
    again = np.diff(along[rows]) == 0
    if (differs := again & (np.diff(trace.value[rows]) != 0)).any():
        if again.all() and len(rows) > 2:
            raise InputError(f"{source}: has one frequency and aspect throughout, as a sweep over time or power does")
        first, second = rows[differs.argmax() :][:2]
        raise InputError(
            f"{trace.place(source, second)}: gives {format_hz(trace.frequency_hz[second])} another value than "
            f"{trace.place('', first)[2:]}; remove one, or name the column that tells them apart with --columns"
        )
    return rows[np.r_[True, ~again]]


def s_parameter(name: str) -> str:
    """S21 for CST's S2,1 and CITIfile's S[2,1]."""
    return re.sub(r"(?i)\bs[\[(]?(\d), ?(\d)\b[\])]?", r"S\1\2", name)
