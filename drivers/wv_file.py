"""The R&S .wv waveform file."""

import numpy as np
from numpy.typing import NDArray

_FULL_SCALE = 32767
# Room for the peaks that the generator's interpolation makes between samples.
_PEAK = 0.7


def wv_bytes(samples: NDArray[np.complex64], clock_hz: float) -> bytes:
    scaled = samples.astype(np.complex128) * (_PEAK * _FULL_SCALE / np.abs(samples).max())
    words = np.rint(scaled.view(np.float64))
    power = np.square(words / _FULL_SCALE).reshape(-1, 2).sum(axis=1)
    rms_db, peak_db = -10 * np.log10([power.mean(), power.max()])
    data: bytes = words.astype("<i2").tobytes()
    header = (
        f"{{TYPE:SMU-WV,0}}{{CLOCK:{clock_hz:.3f}}}{{LEVEL OFFS:{rms_db:.6f},{peak_db:.6f}}}"
        f"{{SAMPLES:{len(samples)}}}{{WAVEFORM-{len(data) + 1}:#"
    )
    return header.encode() + data + b"}"
