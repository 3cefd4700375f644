"""CITIfile, with a list or segments of frequencies, and perhaps theta and phi as further variables."""

import io
import re
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

from labctl.domain.errors import InputError
from labctl.domain.rcs import ReadOptions
from labctl.rcs.readers.headings import Heading
from labctl.rcs.readers.traces import Trace, check_size, s_parameter, time_sweep


class _Lines(deque[str]):
    """The parser pops a list's first line over and over, which takes quadratic time."""

    def pop(self, _: int = 0) -> str:
        return self.popleft()


class _File(io.StringIO):
    name = "citi"

    def readlines(self, _: int = -1) -> Any:
        return _Lines(self)


def read(path: Path, source: str, options: ReadOptions) -> list[Trace]:
    text = path.read_text("utf-8-sig", "replace")
    if odd := re.search(r"(?m)^[ \t]*(?![-+.\deE]+[ \t]*(,[ \t]*[-+.\deE]+[ \t]*)?$)[-+.\d].*", text):
        line = text.count("\n", 0, odd.start()) + 1
        raise InputError(f"{source}, line {line}: {odd[0][:40]!r} is not a number, or two with a comma between")
    text = "\n".join(" ".join(words) for line in text.splitlines() if (words := line.split()))
    packages = re.split("(?im)^CITIFILE", text)[1:]
    return [trace for package in packages for trace in _package(package, source)]


def _package(text: str, source: str) -> list[Trace]:
    from skrf.io.citi import Citi  # slow to import

    def listed(segment: re.Match[str]) -> str:
        check_size(int(segment[3]) * (text.count("\nSEG ") or 1), source)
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
