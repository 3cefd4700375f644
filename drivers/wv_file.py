"""The R&S .wv waveform file."""

import numpy as np
from numpy.typing import NDArray

from drivers.iq_words import full_scale_words, mean_and_peak_power

# Room for the peaks that the generator's interpolation makes between samples.
_PEAK = 0.7


def wv_bytes(samples: NDArray[np.complex64], clock_hz: float) -> bytes:
    words = full_scale_words(samples, _PEAK)
    rms_db, peak_db = -10 * np.log10(mean_and_peak_power(words))
    data: bytes = words.astype("<i2").tobytes()
    header = (
        f"{{TYPE:SMU-WV,0}}{{CLOCK:{clock_hz:.3f}}}{{LEVEL OFFS:{rms_db:.6f},{peak_db:.6f}}}"
        f"{{SAMPLES:{len(samples)}}}{{WAVEFORM-{len(data) + 1}:#"
    )
    return header.encode() + data + b"}"
