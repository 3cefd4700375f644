"""RCS: the paper's Table 2, public sweeps, extrapolation against the two baselines, and time and memory."""

import multiprocessing
import resource
import runpy
import statistics
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, get_args

import numpy as np

from benchmarks.harness import seconds
from labctl.domain.choices import Method
from labctl.domain.quantities import LIGHT_M_S
from labctl.domain.rcs import Processing, ReadOptions
from labctl.rcs.calibration import process
from labctl.rcs.centres import fit_centres
from labctl.rcs.extrapolation import extrapolate
from labctl.rcs.levels import error_db, level_db
from labctl.rcs.mie import sphere_echo
from labctl.rcs.network import train
from labctl.rcs.readers import read_sweeps
from labctl.rcs.sweep import Echo, Reals, Sweep
from sim_instruments.rf.rcs_range import TABLE_2, table_2_echo

_PAPER_HZ = 10e9 + 1.6e6 * np.arange(1000)
_BASELINES = ("gtd_only", "burg")
_BACKHOE = "frequency_ghz,theta,phi," + ",".join(f"{p}_real,{p}_imag" for p in ("vv", "vh", "hv", "hh"))


def measure(folder: Path, shared: Path = Path("../shared")) -> dict[str, float]:
    """`shared` holds data/rcs and baselines/extrapolation.py."""
    baselines, sets = runpy.run_path(str(shared / "baselines/extrapolation.py")), public_sets(shared / "data/rcs")
    with multiprocessing.get_context("spawn").Pool(1) as pool:  # first, since a child inherits the peak of memory
        figures = pool.apply(_scaling)
    figures |= _recovery() | _ranges(sets) | _speed(baselines["gtd_only"], sets["vna"][0])
    figures |= _extrapolation(sets, baselines, 0.5, get_args(Method))
    for fraction in (0.2, 0.5, 1.0):
        for name, others in ({"synthetic": synthetic_sets()} | ({} if fraction == 0.5 else {"public": sets})).items():
            found = _extrapolation(others, baselines, fraction, ["auto"])
            figures |= {f"{name}_at_{100 * fraction:.0f}_{key}": found[key] for key in found if key.startswith("auto")}
    return {f"rcs_{name}".replace("-", "_"): float(value) for name, value in figures.items()}


def public_sets(data: Path) -> dict[str, list[Sweep]]:
    def read(name: str, **options: Any) -> list[Sweep]:
        return read_sweeps(data / name, name, ReadOptions(**options))

    [empty], useful = read("vna_MC.S2P", trace="S21"), Processing(band=(2.055e9, 6.5e9))
    return {
        "spheres": read("spheres_hh.csv"),
        "backhoe": read("backhoe.txt", columns=_BACKHOE)[::5],  # 20 aspects in each of four polarisations
        "boat": read("boat.ffe", polarization="VV"),
        "vna": [process(read(name, trace="S21")[0], useful, empty) for name in ("vna_20.S2P", "vna_40.S2P")],
    }


def synthetic_sets() -> dict[str, list[Sweep]]:
    """Eight targets of each kind. Only the first two kinds obey the GTD model."""
    generator, hz = np.random.default_rng(1), np.linspace(8e9, 12e9, 301)
    draw = generator.uniform

    def placed(echo: Echo | Reals, length_m: float = 3) -> Echo:
        phase = draw(0, 1) - hz * draw(-length_m, length_m) / LIGHT_M_S
        return np.asarray(echo * np.exp(2j * np.pi * phase))

    def centre() -> Echo:
        return placed(10 ** draw(-1.2, 0) * (hz / hz[0]) ** (generator.integers(-2, 3) / 2))

    def duct_mode() -> Echo:
        return placed(0.4 * np.exp(-4j * np.pi * draw(0.3, 1) * np.sqrt(hz**2 - draw(3e9, 7e9) ** 2) / LIGHT_M_S), 0)

    kinds: dict[str, Callable[[], list[Echo]]] = {
        "few": lambda: [centre() for _ in range(6)],
        "many": lambda: [centre() for _ in range(40)],
        "small_spheres": lambda: [placed(sphere_echo(hz, draw(0.01, 0.1))) for _ in range(3)],
        "plates": lambda: [placed(hz / hz[0] * np.sinc(hz * draw(0, 0.3) / LIGHT_M_S)) for _ in range(8)],
        "duct": lambda: [centre() for _ in range(5)] + [duct_mode() for _ in range(3)],
        "clutter": lambda: [placed(np.ones(len(hz)), 11) for _ in range(600)],
    }
    return {name: [Sweep.at_aspect(hz, np.sum(parts(), axis=0)) for _ in range(8)] for name, parts in kinds.items()}


def noisy(value: Echo, snr_db: float, generator: np.random.Generator) -> Echo:
    sigma = np.sqrt(np.mean(np.abs(value) ** 2) / 2) * 10 ** (-snr_db / 20)
    rough: Echo = value + sigma * generator.standard_normal(2 * len(value)).view(complex)
    return rough


def _table_2_checks(value: Echo) -> list[bool]:
    """Whether there are six centres; with ranges within 1 mm; and the right types; and amplitudes within 0.5%."""
    centres = sorted(fit_centres(_PAPER_HZ, value).centres, key=lambda centre: centre.range_m)
    if len(centres) != len(TABLE_2):
        return [False] * 4
    found, wanted = np.array([(c.alpha, c.range_m, abs(c.amplitude)) for c in centres]).T, np.array(TABLE_2).T
    ranges, types = np.abs(found[1] - wanted[1]).max() < 1e-3, (found[0] == wanted[0]).all()
    return [True, ranges, ranges and types, ranges and types and np.abs(found[2] / wanted[2] - 1).max() < 0.005]


def _recovery() -> dict[str, float]:
    clean, generator = table_2_echo(_PAPER_HZ), np.random.default_rng(0)
    figures: dict[str, float] = {"table_2_clean": all(_table_2_checks(clean))}
    for snr_db in (40, 30, 20, 10):
        counts = np.sum([_table_2_checks(noisy(clean, snr_db, generator)) for _ in range(100)], axis=0)
        names = ("count", "ranges", "types", "amplitudes")
        figures |= {f"table_2_of_100_at_{snr_db}_db_{name}": n for name, n in zip(names, counts, strict=True)}
    return figures


def _ranges(sets: dict[str, list[Sweep]]) -> dict[str, float]:
    """Of the spheres' two strongest centres, and of the strongest in each VNA sweep."""
    ahead = min(sets["spheres"], key=lambda sweep: abs(sweep.phi_deg[0]))
    figures: dict[str, float] = {}
    for k, centre in enumerate(fit_centres(ahead.frequency_hz, ahead.value).centres[:2], 1):
        figures |= {f"sphere_{k}_m": centre.range_m, f"sphere_{k}_dbsm": centre.level_db}
    for name, sweep in zip(("vna_20_m", "vna_40_m"), sets["vna"], strict=True):
        figures[name] = fit_centres(sweep.frequency_hz, sweep.value).centres[0].range_m
    return figures


def _extrapolation(
    sets: dict[str, list[Sweep]], baselines: dict[str, Any], fraction: float, methods: Sequence[Method]
) -> dict[str, float]:
    """Noise goes on the whole sweep, so the part to be predicted is judged as it would be measured."""
    generator, results = np.random.default_rng(0), {}
    for name, sweeps in sets.items():
        rough = [Sweep.at_aspect(sweep.frequency_hz, noisy(sweep.value, 30, generator)) for sweep in sweeps]
        for label, each in ((name, sweeps), (f"{name}_30_db", rough)):
            results[label] = _errors(each, baselines, fraction, methods)
    figures = {f"{name}_{key}": value for name, result in results.items() for key, value in result.items()}
    for method in methods:
        for baseline in _BASELINES:
            ratios = [result[f"{method}_db"] / result[f"{baseline}_db"] for result in results.values()]
            figures[f"{method}_over_{baseline}"] = statistics.geometric_mean(ratios)
        figures[f"{method}_worst_over_burg"] = max(r[f"{method}_db"] / r["burg_db"] for r in results.values())
        figures[f"{method}_coverage"] = statistics.fmean(r[f"{method}_coverage"] for r in results.values())
    return figures


def _errors(
    sweeps: list[Sweep], baselines: dict[str, Any], fraction: float, methods: Sequence[Method]
) -> dict[str, float]:
    """Means over a set. No method, nor the network's training, sees the part of any sweep that is to be predicted."""
    cut = int(len(sweeps[0].value) / (1 + fraction))
    hz, known = sweeps[0].even_frequencies_hz(), [sweep.value[:cut] for sweep in sweeps]
    network = train([Sweep.at_aspect(hz[:cut], value) for value in known]) if "scm-ann" in methods else None
    rows = []
    for value, answer in zip(known, (sweep.value[cut:] for sweep in sweeps), strict=True):
        row = {f"{b}_db": error_db(level_db(baselines[b](hz[:cut], value, hz[cut:])), answer) for b in _BASELINES}
        for method in methods:
            made = extrapolate(hz[:cut], value, len(answer) / (cut - 1), method, network)
            inside = (made.low_db <= level_db(answer)) & (level_db(answer) <= made.high_db)
            row |= {f"{method}_db": error_db(made.rcs_db, answer), f"{method}_coverage": float(inside.mean())}
        rows.append(row)
    return {key: statistics.fmean(row[key] for row in rows) for key in rows[0]}


def _speed(gtd_only: Callable[..., Echo], measured: Sweep) -> dict[str, float]:
    """On 1000 points: of Table 2 and of 30 centres, at 30 dB; and of a measured sweep, which needs the most centres."""
    generator = np.random.default_rng(0)
    crowd = np.exp(-4j * np.pi * np.outer(_PAPER_HZ, generator.uniform(-8, 8, 30)) / LIGHT_M_S).sum(axis=1)
    figures: dict[str, float] = {}
    for name, (hz, value) in {
        "table_2": (_PAPER_HZ, noisy(table_2_echo(_PAPER_HZ), 30, generator)),
        "30_centres": (_PAPER_HZ, noisy(crowd, 30, generator)),
        "vna": (measured.frequency_hz[:6000:6], measured.value[:6000:6]),
    }.items():
        ours_s, theirs_s = seconds(partial(fit_centres, hz, value), 15), seconds(partial(gtd_only, hz, value, hz), 15)
        figures |= {f"fit_{name}_s": ours_s, f"fit_{name}_speedup": theirs_s / ours_s}
    return figures


def _scaling() -> dict[str, float]:
    """Fitting and `auto` on longer sweeps, and those and training on more aspects, of Table 2's centres at 30 dB."""
    generator, figures = np.random.default_rng(0), {}

    def made(points: int) -> Sweep:
        frequency_hz = np.linspace(_PAPER_HZ[0], _PAPER_HZ[-1], points)
        return Sweep.at_aspect(frequency_hz, noisy(table_2_echo(frequency_hz), 30, generator))

    def handle(sweeps: list[Sweep]) -> None:
        train(sweeps)
        for sweep in sweeps:
            fit_centres(sweep.frequency_hz, sweep.value)
            extrapolate(sweep.frequency_hz, sweep.value)

    for points in (1001, 3001, 10_001):
        sweep = made(points)
        for name, work in (("fit", fit_centres), ("auto", extrapolate)):
            figures[f"{name}_{points}_points_s"] = seconds(partial(work, sweep.frequency_hz, sweep.value), 3)
    for aspects in (100, 400):
        figures[f"{aspects}_aspects_s"] = seconds(partial(handle, [made(1000) for _ in range(aspects)]))
    return figures | {"peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}
