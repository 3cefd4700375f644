"""From what an analyser measured to RCS: band, background, sphere and gate, in that order."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from labctl.domain.errors import InputError
from labctl.domain.quantities import LIGHT_M_S, format_hz
from labctl.domain.rcs import Processing, Sphere
from labctl.rcs.backtest import split
from labctl.rcs.gating import gate
from labctl.rcs.mie import sphere_echo
from labctl.rcs.profile import range_profile
from labctl.rcs.sweep import ARRAYS, Sweep

_SAME_STEPS, _SAME_DEG = 0.01, 1e-3
_FEWEST_GATED = 16
_NARROWEST_CELLS, _SPHERE_CELLS = 4, 16  # below the first, a gate's two skirts meet and its top falls
_LARGEST_KA = 1e5


def process(
    target: Sweep,
    processing: Processing,
    background: Sweep | None = None,
    sphere: Sweep | None = None,
    sphere_background: Sweep | None = None,
) -> Sweep:
    """A sphere with no background of its own takes the target's. The caller adds the file's name to an InputError."""
    if (sphere is None) != (processing.sphere is None) or (sphere_background and not sphere):
        raise InputError("a calibration needs both the sphere's sweep and its diameter")
    if len({sweep.origin for sweep in (target, background, sphere, sphere_background) if sweep and sweep.origin}) > 1:
        raise InputError("among the target, its background and the sphere, some are simulated and some measured")
    result = target = _within(target, processing.band_hz) if processing.band_hz else target
    if background:
        result = _less(target, _on_grid_of(target, background, "background"), "background")
    if sphere and processing.sphere:
        if {target.polarization, sphere.polarization} & {"HV", "VH"}:
            raise InputError(
                "a sphere has no cross-polar echo, so it cannot calibrate HV or VH; import those without it"
            )
        sphere = _on_grid_of(target, sphere, "sphere")
        if empty := sphere_background or background:
            sphere = _less(sphere, _on_grid_of(target, empty, "sphere's background"), "sphere's background")
        result = _calibrated(result, sphere, processing.sphere, processing.gate_m)
    if not processing.gate_m:
        return result
    ends, (test, _) = _gate_ends(result, *processing.gate_m), split(result.frequency_hz, result.value)
    return replace(result, value=gate(result.value, *ends), backtest_value=gate(test.value, *ends))


def counterparts(targets: Sequence[Sweep], candidates: Sequence[Sweep], what: str) -> list[Sweep]:
    """For each target, the background or sphere of its polarisation and trace: at its aspect, or else the only one."""
    index: defaultdict[tuple[str, str], defaultdict[str, list[Sweep]]] = defaultdict(lambda: defaultdict(list))
    for candidate in candidates:
        index[candidate.polarization, candidate.trace][_aspect(candidate)].append(candidate)

    def counterpart(target: Sweep) -> Sweep:
        polarization, trace = target.polarization, target.trace
        keys = [key for key in index if polarization and key[0] == polarization]
        keys = keys or [key for key in index if not (polarization and key[0])]
        alike = [key for key in keys if _port(key[1]) == _port(trace)]
        keys = alike or [key for key in keys if not (trace and key[1]) or (polarization and key[0])]
        found = [sweep for key in keys for sweep in index[key].get(_aspect(target), [])]
        if not found and all(len(index[key]) == 1 for key in keys):
            found = [sweep for key in keys for sweeps in index[key].values() for sweep in sweeps]
        if len(found) != 1:
            wanted = " ".join(filter(None, (polarization, trace, _aspect(target)))) or "the target"
            raise InputError(f"the {what} has {len(found) or 'no'} sweeps for {wanted}, and needs exactly one")
        return found[0]

    return list(map(counterpart, targets))


def _port(trace: str) -> str:
    """S21 of "Trc1 S21"."""
    return trace.rpartition(" ")[2]


def _aspect(sweep: Sweep) -> str:
    angles = {"theta": sweep.theta_deg[0], "phi": sweep.phi_deg[0]}
    fixed = [f"{name} {round(deg, 3) + 0.0:g}" for name, deg in angles.items() if name != sweep.along and deg == deg]
    return ", ".join(fixed + [format_hz(sweep.frequency_hz[0])] * (sweep.along != "frequency"))


def _grid(sweep: Sweep) -> str:
    hz, count = sweep.frequency_hz, len(sweep.value)
    if sweep.along != "frequency":
        return f"{count} values of {sweep.along} at {format_hz(hz[0])}"
    return f"{count} points from {format_hz(hz[0])} to {format_hz(hz[-1])}"


def _within(sweep: Sweep, band_hz: tuple[float, float]) -> Sweep:
    kept = (sweep.frequency_hz >= band_hz[0] * (1 - 1e-12)) & (sweep.frequency_hz <= band_hz[1] * (1 + 1e-12))
    if not kept.any():
        raise InputError(f"band: {' to '.join(map(format_hz, band_hz))} holds none of the {_grid(sweep)}")
    return replace(sweep, **{f: getattr(sweep, f)[kept] for f in ARRAYS})


def _on_grid_of(target: Sweep, other: Sweep, what: str) -> Sweep:
    """`other` may have more frequencies. Nothing is interpolated, since the phase may turn far between two."""
    hz, count = target.frequency_hz, len(target.value)
    if other.along == "frequency":
        rows = np.rint(np.interp(hz, other.frequency_hz, np.arange(len(other.value)))).astype(int)
        same = True
    else:
        rows = np.arange(count)
        angles = [getattr(sweep, f"{other.along}_deg") for sweep in (target, other)]
        same = len(other.value) == count and bool(np.abs(angles[0] - angles[1]).max() < _SAME_DEG)
    tolerance_hz = _SAME_STEPS * np.gradient(hz) if np.ptp(hz) else 1e-7 * hz
    if not (same and (np.abs(other.frequency_hz[rows] - hz) <= tolerance_hz).all()):
        raise InputError(f"the {what} has {_grid(other)}, and the target {_grid(target)}; measure both alike")
    return replace(target, value=other.value[rows], has_phase=other.has_phase, calibrated=other.calibrated)


def _less(sweep: Sweep, background: Sweep, what: str) -> Sweep:
    if not (sweep.has_phase and background.has_phase):
        raise InputError(f"subtracting the {what} needs phase in both sweeps; export real and imaginary parts")
    if sweep.calibrated != background.calibrated:
        raise InputError(f"the {what} cannot be subtracted, since only one of the two sweeps is calibrated")
    return replace(sweep, value=sweep.value - background.value)


def _calibrated(target: Sweep, measured: Sweep, sphere: Sphere, gate_m: tuple[float, float] | None) -> Sweep:
    hz = target.frequency_hz
    if not 1e3 <= hz[0] <= hz[-1] < _LARGEST_KA * LIGHT_M_S / (np.pi * sphere.diameter_m):
        raise InputError(f"sphere: one of {sphere.diameter_m:g} m cannot calibrate {_grid(target)}; choose a band")
    system = replace(measured, value=measured.value / sphere_echo(hz, sphere.diameter_m))
    if gate_m:  # the cables' delay is unknown, so the sphere's gate goes round its strongest echo
        profile = range_profile(system.even_frequencies_hz(), system.value)
        peak_m, period_m = profile.range_m[profile.level_db.argmax()], system.unambiguous_range_m
        if (width_m := max(gate_m[1] - gate_m[0], _SPHERE_CELLS * period_m / len(hz))) < period_m:
            ends = _gate_ends(system, peak_m - width_m / 2, peak_m + width_m / 2)
            system = replace(system, value=gate(system.value, *ends))
    if not (heard := np.abs(system.value) > 1e-100).all():
        silent = format_hz(hz[heard.argmin()])
        raise InputError(f"the sphere has no echo at {silent}; check that its sweep is not its background")
    value = target.value / system.value
    if sphere.range_m and sphere.target_range_m:  # the field falls as 1 / R^2, out and back
        further_m = sphere.target_range_m - sphere.range_m
        value *= (sphere.target_range_m / sphere.range_m) ** 2 * np.exp(4j * np.pi * hz * further_m / LIGHT_M_S)
    has_phase = target.has_phase and measured.has_phase
    return replace(target, value=value if has_phase else np.abs(value) + 0j, has_phase=has_phase, calibrated=True)


def _gate_ends(sweep: Sweep, low_m: float, high_m: float) -> tuple[float, float]:
    """In unambiguous ranges."""
    try:
        period_m = sweep.unambiguous_range_m
    except InputError as error:
        raise InputError(f"gate: the sweep cannot be gated, since {error}") from None
    if len(sweep.value) < _FEWEST_GATED:
        raise InputError(f"gate: needs {_FEWEST_GATED} frequencies or more, and the sweep has {len(sweep.value)}")
    if not (narrowest_m := _NARROWEST_CELLS * period_m / len(sweep.value)) <= high_m - low_m < period_m:
        raise InputError(
            f"gate: is {high_m - low_m:.3g} m wide; it must be from {narrowest_m:.3g} m "
            f"({_NARROWEST_CELLS} range cells) to {period_m:.4g} m (the unambiguous range)"
        )
    return low_m / period_m, high_m / period_m
