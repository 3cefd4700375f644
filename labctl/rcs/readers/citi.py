"""CITIfile, with a list or segments of frequencies, and perhaps theta and phi as further variables."""

import io
import math
import re
from collections import defaultdict, deque
from pathlib import Path
from typing import Any

import numpy as np
lazy from skrf.io.citi import Citi

from labctl.domain.errors import InputError
from labctl.domain.rcs import ReadOptions
from labctl.rcs.readers.headings import Heading
from labctl.rcs.readers.limits import check_samples
from labctl.rcs.readers.lines import whole_text
from labctl.rcs.readers.traces import Trace, s_parameter, time_sweep

_DECLARED = re.compile(r"(?i)\n[ \t]*(CITIFILE|VAR|DATA|SEG)\b(?:[ \t]+\S+[ \t]+\S+[ \t]+\+?(\d{1,99}))?")


class _Lines(deque[str]):
    """The parser pops a list's first line over and over, which takes quadratic time."""

    def pop(self, _: int = 0) -> str:
        return self.popleft()


class _File(io.StringIO):
    name = "citi"

    def readlines(self, _: int = -1) -> Any:
        return _Lines(self)


def read(path: Path, source: str, options: ReadOptions) -> list[Trace]:
    text = whole_text(path, source, options.encoding)
    _check_counts(text, source)
    if odd := re.search(r"(?m)^[ \t]*(?![-+.\deE]+[ \t]*(,[ \t]*[-+.\deE]+[ \t]*)?$)[-+.\d].*", text):
        line = text.count("\n", 0, odd.start()) + 1
        raise InputError(f"{source}, line {line}: {odd[0][:40]!r} is not a number, or two with a comma between")
    text = "\n".join(" ".join(words) for line in text.splitlines() if (words := line.split()))
    packages = re.split("(?im)^CITIFILE", text)[1:]
    return [trace for package in packages for trace in _package(package, source)]


def _check_counts(text: str, source: str) -> None:
    """Those that the headers declare, for which memory would be taken before the data is seen to be missing."""
    packages: list[defaultdict[str, list[int]]] = [defaultdict(list)]
    for keyword, count in _DECLARED.findall(text):
        if keyword.upper() == "CITIFILE":
            packages.append(defaultdict(list))
        packages[-1][keyword.upper()].append(int(count or 1))
    samples = sum(math.prod(each["VAR"]) * (len(each["DATA"]) or 1) for each in packages if each["VAR"])
    declared = max(samples, sum(sum(each["SEG"]) for each in packages))
    check_samples(declared, source)
    if declared > text.count("\n"):
        raise InputError(f"{source}: is cut short: it declares {declared:,} samples, and has fewer lines")


def _package(text: str, source: str) -> list[Trace]:
    def listed(segment: re.Match[str]) -> str:
        return "\n".join(map(repr, np.linspace(float(segment[1]), float(segment[2]), int(segment[3])).tolist()))

    if re.search(r"(?im)^VAR TIME\b", text):
        raise time_sweep(source)
    try:
        lists = re.sub(r"(?m)^SEG (\S+) (\S+) (\d+)$", listed, text).replace("SEG_LIST", "VAR_LIST")
        # Its public `networks` needs a whole S matrix, and a range stores one trace.
        parsed = Citi(_File(lists))
        axes = {Heading.parse(name).kind or name: held["values"] for name, held in parsed._params.items()}
        values = {name: held["values"] for name, held in parsed._data.items() if not name.upper().startswith("PORTZ")}
    except (ValueError, LookupError, TypeError, NotImplementedError) as error:
        cause = "a list is missing or cut short" if isinstance(error, LookupError) else error
        raise InputError(f"{source}: is not a CITIfile that can be read ({cause})") from None
    if "frequency" not in axes:
        raise InputError(f"{source}: has no VAR FREQ")
    grid = dict(zip(axes, map(np.ravel, np.meshgrid(*axes.values(), indexing="ij")), strict=True))
    if len(re.findall(r"(?m)^[-+.\d].*,", text)) != len(parsed._data) * len(grid["frequency"]):
        raise InputError(f"{source}: its data is longer than its VAR lines say")
    theta_deg = 90 - grid["elevation"] if "elevation" in grid else grid.get("theta", np.nan)
    phi_deg = next((grid[name] for name in ("phi", "angle") if name in grid), np.nan)
    return [Trace(s_parameter(name), grid["frequency"], value, theta_deg, phi_deg) for name, value in values.items()]
