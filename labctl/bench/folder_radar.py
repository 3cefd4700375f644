"""A radar with no remote interface, whose own software drops an image into a folder for each capture."""

import contextlib
import json
import os
import threading
import time
import uuid
from collections import deque
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from drivers.device import Identity
from drivers.errors import InstrumentError, SignalError
from drivers.roles import Radar, RadarSetup
from labctl.domain.choices import IMAGE_SUFFIXES, Scale
from labctl.domain.errors import InputError
from labctl.domain.quantities import TIME
from labctl.home import write_whole
lazy from labctl.sar.images import ImageSet, Pixels, read_pixels

REQUEST_FILE = "labctl-request.json"
_SCALES: tuple[Scale, ...] = ("auto", "amplitude", "intensity", "db")
_SHORTEST_POLL_S, _LONGEST_POLL_S = 0.002, 0.1


class _Version(NamedTuple):
    """A file as it is at one moment."""

    modified_ns: int
    name: str
    size: int


class FolderRadar(Radar):
    def __init__(
        self,
        folder: str,
        timeout_s: float,
        *,
        serial: str,
        model: str = "radar",
        firmware: str = "unknown",
        gain_mode: str = "unknown",
        pattern: str = "*",
        scale: str = "auto",
        quiet: str = "1 s",
        skip: str = "1",
    ) -> None:
        """See docs/capture.md for the options."""
        if not (scales := [known for known in _SCALES if known == scale.lower()]):
            raise ValueError(f"scale must be one of {', '.join(_SCALES)}")
        if not skip.isdecimal():
            raise ValueError("skip must be a count of images")
        self._folder, self._timeout_s, self._pattern, self._images = (
            Path(folder),
            timeout_s,
            pattern,
            ImageSet(scales[0]),
        )
        self._identity, self._gain_mode = Identity("unknown", model, serial, firmware), gain_mode
        self._quiet_s, self._skip = TIME.parse(quiet), int(skip)
        self._name = f"the radar's folder ({folder})"
        self._setup: dict[str, object] = {}
        self._image: NDArray[Any] = np.empty((0, 0))
        self._tags: deque[str] = deque(maxlen=100)  # of recent requests, whose images may yet come late
        self._interrupted = threading.Event()

    def identify(self) -> Identity:
        self.confirm()
        return self._identity

    def reset(self) -> None:
        self._image = np.empty((0, 0))

    def confirm(self) -> None:
        if not self._folder.is_dir():
            raise InstrumentError(f"{self._name} does not exist; check that it is mounted")

    def interrupt(self) -> None:
        self._interrupted.set()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            if self._tags:
                (self._folder / REQUEST_FILE).unlink()

    def configure(self, setup: RadarSetup) -> None:
        self._setup = asdict(setup)

    def gain_mode(self) -> str:
        return self._gain_mode

    def longest_acquisition_s(self, timeout_s: float) -> float:
        return (self._skip + 1) * (timeout_s + self._timeout_s) + self._quiet_s

    def acquire(self, tag: int, timeout_s: float) -> bool:
        deadline = time.monotonic() + self.longest_acquisition_s(timeout_s)
        try:
            return self._await_image(f"{tag:019d}", deadline)
        except OSError as error:
            raise InstrumentError(f"{self._name} cannot be used: {error}") from error

    def fetch(self) -> NDArray[Any]:
        return self._image

    def _await_image(self, tag: str, deadline: float) -> bool:
        seen = self._versions()
        # A file that is still being written belongs to an earlier capture, however late it is finished.
        unfinished = {newest.name} if (newest := max(seen, default=None)) and self._read(newest) is None else set()
        requested_ns, since, skipped, broken = self._request(tag), dict[_Version, float](), 0, None
        while time.monotonic() < deadline:
            fresh = sorted(version for version in self._versions() - seen if version.modified_ns >= requested_ns)
            since = {version: since.get(version, time.monotonic()) for version in fresh}
            for version in fresh:
                if time.monotonic() - since[version] < self._quiet_s:
                    continue
                seen.add(version)
                if self._is_anothers(version.name, tag):
                    continue
                self._check_alone(version, [v for v in fresh if v.name not in unfinished], tag)
                if (pixels := self._read(version)) is None:
                    broken = version.name
                elif tag in version.name or (version.name not in unfinished and skipped >= self._skip):
                    self._image = self._amplitude(pixels, version.name)
                    return True
                else:
                    skipped, broken = skipped + (version.name not in unfinished), None
                    unfinished.discard(version.name)
            if self._interrupted.wait(min(max(self._quiet_s / 4, _SHORTEST_POLL_S), _LONGEST_POLL_S)):
                raise InstrumentError(f"{self._name} was interrupted")
        return self._give_up(broken or next((version.name for version in since if version not in seen), None), skipped)

    def _is_anothers(self, name: str, tag: str) -> bool:
        return tag not in name and any(other in name for other in self._tags)

    def _check_alone(self, version: _Version, fresh: list[_Version], tag: str) -> None:
        """With two files to a capture, skipping one would take the other, and score each point by the one before."""
        for other in fresh if version in fresh else ():
            together = abs(other.modified_ns - version.modified_ns) < 1e9 * self._quiet_s
            if together and other.name != version.name and not self._is_anothers(other.name, tag):
                raise SignalError(
                    f"{self._name} got {version.name} and {other.name} together; set the option pattern to match one "
                    "file of each capture, or if they are two captures, shorten the option quiet"
                )

    def _give_up(self, unfinished: str | None, skipped: int) -> bool:
        """Only a folder in which nothing happened means that the radar gave no image."""
        if unfinished:
            raise SignalError(f"{self._name} holds {unfinished}, which was never finished or is not an image")
        if skipped:
            raise SignalError(
                f"{self._name} got {skipped} new image, which may have been begun before the request; if the radar "
                "captures only on request, set its option skip = 0, or put the tag in the file's name"
            )
        return False

    def _request(self, tag: str) -> int:
        """Returns the time by the folder's own clock, which on a network share is not this computer's."""
        self._tags.append(tag)
        request = {"tag": tag, "request": uuid.uuid4().hex, "radar": self._setup}
        write_whole(self._folder / REQUEST_FILE, json.dumps(request))
        return (self._folder / REQUEST_FILE).stat().st_mtime_ns

    def _versions(self) -> set[_Version]:
        versions = set()
        with os.scandir(self._folder) as entries:
            for entry in entries:
                name = entry.name
                if name.lower().endswith(IMAGE_SUFFIXES) and name[0] not in ".~" and fnmatch(name, self._pattern):
                    with contextlib.suppress(FileNotFoundError):
                        versions.add(_Version((stat := entry.stat()).st_mtime_ns, name, stat.st_size))
        return versions

    def _read(self, version: _Version) -> Pixels | None:
        """None unless the file is a whole image, and has not changed while it was read."""
        path = self._folder / version.name
        with contextlib.suppress(InputError, FileNotFoundError, PermissionError):
            pixels, stat = read_pixels(path, version.name), path.stat()
            if (stat.st_mtime_ns, version.name, stat.st_size) == version:
                return pixels
        return None

    def _amplitude(self, pixels: Pixels, name: str) -> NDArray[Any]:
        try:
            return self._images.amplitude(pixels, name)
        except InputError as error:
            raise SignalError(f"{self._name}: {error}") from None
