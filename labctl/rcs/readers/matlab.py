"""MATLAB files: arrays over frequency and aspect, columns of one length, or a matrix as a table."""

import math
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy import io

from labctl.domain.errors import InputError
from labctl.domain.rcs import ReadOptions
from labctl.rcs.readers import matlab_hdf5
from labctl.rcs.readers.columns import Column, Columns, given_heading
from labctl.rcs.readers.headings import ASPECTS, AXES, LABELS, PARTS, Heading, trace_count
from labctl.rcs.readers.limits import check_samples
from labctl.rcs.readers.traces import Trace

_EXAMPLE = "--variables value=Es,frequency=F,phi=PHI"
_TRACKED = ("theta", "elevation", "phi", "th")
_Named = list[tuple[Heading, NDArray[Any]]]


def read(path: Path, source: str, options: ReadOptions) -> list[Trace]:
    variables = _load(path, source)
    held = ", ".join(f"{name} {'x'.join(map(str, v.shape))}" for name, v in variables.items() if v.size > 1)[:400]
    if missing := [name for name in options.variables.values() if name not in variables]:
        raise InputError(f"{source}: has no variable {missing[0]}; it has {held}")
    if options.columns:
        return Columns(_matrix(variables, source, options), None, source, options).traces()
    named = _named(variables, options := _with_gotcha_aspects(variables, options))
    if not (shapes := dict.fromkeys(values.shape for heading, values in named if heading.kind in PARTS)):
        raise InputError(f"{source}: has no complex array among {held}; name its variables, as in {_EXAMPLE}")
    # A workspace also holds scraps and images. The data has the most dimensions, and axes that fit them.
    for shape in (fullest := sorted((s for s in shapes if len(s) == max(map(len, shapes))), key=math.prod)[::-1]):
        if columns := _columns(named, shape, source, options):
            return Columns(columns, None, source, options).traces()
    size = "x".join(map(str, fullest[0]))
    raise InputError(f"{source}: has no frequencies and angles to fit {size} among {held}; name them, as in {_EXAMPLE}")


def _load(path: Path, source: str) -> dict[str, NDArray[Any]]:
    """Numbers and text, with a struct's fields as `name.field`."""
    if matlab_hdf5.is_version_7_3(path):
        return matlab_hdf5.load(path, source)
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            pending = list(io.loadmat(file, simplify_cells=True).items())
    except Exception as error:  # the parser raises many kinds
        raise InputError(f"{source}: is not a MAT file that can be read ({error})") from None
    variables = {}
    for name, value in pending:
        if isinstance(value, dict):
            pending += [(f"{name}.{field}", item) for field, item in value.items()]
        elif isinstance(value, np.ndarray | float | int | complex | str) and not name.startswith("__"):
            variables[name] = np.asarray(value)
    return variables


def _with_gotcha_aspects(variables: dict[str, NDArray[Any]], options: ReadOptions) -> ReadOptions:
    """In the phase histories of AFRL's Gotcha data, th is the azimuth and phi the elevation, both in degrees."""
    if any(Heading.parse(role).kind in ASPECTS for role in options.variables):
        return options
    for struct in (name.removesuffix("fp") for name in variables if name.rpartition(".")[2] == "fp"):
        if all(struct + field in variables for field in ("freq", "th", "phi")):
            aspects = {"phi": f"{struct}th", "elevation": f"{struct}phi"}
            return options.model_copy(update={"variables": options.variables | aspects})
    return options


def _matrix(variables: dict[str, NDArray[Any]], source: str, options: ReadOptions) -> list[Column]:
    headings = [given_heading(text, options, "--columns") for text in options.columns]
    names = options.variables.values() or variables
    found = [v for n in names if (v := variables[n]).shape[1:] == (len(headings),) and v.dtype.kind in "fiu"]
    if len(found) != 1 or any(heading.kind in LABELS for heading in headings):
        raise InputError(f"{source}: --columns needs one real matrix of that width; name it as in --variables value=M")
    check_samples(len(found[0]) * trace_count(headings), source)
    return [Column(h, values.astype(float)) for h, values in zip(headings, found[0].T, strict=True) if h.kind]


def _named(variables: dict[str, NDArray[Any]], options: ReadOptions) -> _Named:
    """The user's variables in their order, and then those whose own names say what else they are."""
    named: _Named = []
    roles = {name: role for role, name in options.variables.items()}
    taken = {"real" if role == "value" else Heading.parse(role).kind for role in options.variables}
    taken |= {*PARTS} if taken & {*PARTS} else set()
    for name in (*roles, *(name for name in variables if name not in roles)):
        values, role = variables[name], roles.get(name)
        field = name.rpartition(".")[2]
        if values.dtype.kind == "c" and values.size > 1 and (role or "real" not in taken):
            heading = Heading.parse(f"{role if role not in (None, 'value') else field} real")
            heading = replace(heading, text=name, trace="" if role else field)
            named += [(heading, values.real), (replace(heading, kind="imag"), values.imag)]
            continue
        heading = replace(given_heading(role, options, "--variables") if role else Heading.parse(field), text=name)
        usable = values.dtype.kind in "fiub" or heading.kind in LABELS
        if usable and values.size > (heading.kind in PARTS) and (role or heading.kind not in taken):
            named.append((heading, values))
    return named


def _columns(named: _Named, shape: tuple[int, ...], source: str, options: ReadOptions) -> list[Column]:
    """Everything that fits arrays of this shape, spread over it; or nothing, if a dimension has no axis."""
    fitted, free = [], dict(enumerate(shape))
    axes: dict[str, int] = {}  # the dimension of each kind
    text = next(heading.text for heading, values in named if heading.kind in PARTS and values.shape == shape)
    vectors = {heading.kind for heading, values in named if values.size > 1}
    for heading, values in named:
        if heading.kind in AXES and values.ndim == 1 and len(shape) > 1:
            fitting = [k for k, length in free.items() if length == len(values)]
            if not (fitting := fitting or _along_a_track(heading.kind, len(values), shape, axes)):
                continue
            if len(fitting) > 1 and heading.text not in options.variables.values():
                raise InputError(
                    f"{source}: {heading.text} fits more than one dimension of {text}; "
                    f"name the axes in the order of its dimensions, as in {_EXAMPLE}"
                )
            free.pop(fitting[0], None)
            axes[heading.kind] = fitting[0]
            values = values.reshape([-1 if k == fitting[0] else 1 for k in range(len(shape))])
        elif not heading.kind or not (values.shape == shape or (values.size == 1 and heading.kind not in vectors)):
            continue
        elif heading.kind in AXES and values.size > 1:
            free.clear()
        fitted.append((heading, values))
    if free:
        return []
    check_samples(math.prod(shape) * trace_count(heading for heading, _ in fitted), source)
    return [_spread(heading, values, shape) for heading, values in fitted]


def _along_a_track(kind: str, length: int, shape: tuple[int, ...], axes: dict[str, int]) -> list[int]:
    """The dimension that an aspect shares with another, where both change from one sweep to the next."""
    if kind not in _TRACKED or kind in axes:
        return []
    return [k for other, k in axes.items() if other in _TRACKED and shape[k] == length][:1]


def _spread(heading: Heading, values: NDArray[Any], shape: tuple[int, ...]) -> Column:
    if heading.kind not in LABELS:
        return Column(heading, np.broadcast_to(values.astype(float), shape).ravel())
    texts = [str(v).strip() if np.size(v) else "" for v in values.ravel().tolist()]
    words, places = np.unique(texts, return_inverse=True)
    return Column(heading, np.broadcast_to(places.reshape(values.shape), shape).ravel(), tuple(words.tolist()))
