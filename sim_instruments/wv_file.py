"""The R&S .wv waveform file, as the generator reads it."""

import re
from dataclasses import dataclass

import numpy as np

from labctl.domain.quantities import amplitude_of
from sim_instruments.generator import StoredWaveform
from sim_instruments.scpi.errors import ScpiError

_TAG = re.compile(rb"\s*\{([A-Z][A-Z0-9 _]*?)(?:-(\d{1,10}))?: ?")


@dataclass(frozen=True, eq=False)
class WvFile:
    waveform: StoredWaveform
    clock_hz: float
    rms: float  # as the file states it, so a wrong tag gives a wrong level


def read_wv(content: bytes) -> WvFile:
    tags = _tags(content)
    try:
        if next(iter(tags)) != "TYPE" or not tags["TYPE"].startswith(b"SMU-WV"):
            raise ValueError("TYPE must come first")
        if not tags["WAVEFORM"].startswith(b"#"):
            raise ValueError("WAVEFORM must start with #")
        if not 0 < (clock_hz := float(tags["CLOCK"])) < np.inf:
            raise ValueError("CLOCK is out of range")
        rms_db, peak_db = map(float, tags["LEVEL OFFS"].split(b","))
        if not (abs(rms_db) <= 100 and abs(peak_db) <= 100):
            raise ValueError("LEVEL OFFS is out of range")
        waveform = StoredWaveform.of_words(np.frombuffer(tags["WAVEFORM"], "<i2", offset=1))
    except (KeyError, ValueError, StopIteration) as error:
        raise ScpiError(-230, f"bad or missing waveform tag: {error}") from None
    return WvFile(waveform, clock_hz, amplitude_of(-rms_db))


def _tags(content: bytes) -> dict[str, bytes]:
    tags, position = {}, 0
    while match := _TAG.match(content, position):
        end = match.end() + int(match[2]) if match[2] else content.find(b"}", match.end())
        if end < 0 or content[end : end + 1] != b"}":
            raise ScpiError(-230, f"tag {match[1].decode()} has the wrong length")
        tags[match[1].decode()], position = content[match.end() : end], end + 1
    return tags
