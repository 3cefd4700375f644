"""The radar's range filter applied to a loop, without sampling each whole receive window.

The filter is circular: y[m] = sum over n < N of x[n] g[m - n], where g has period N and only the first M outputs are
kept. Sliding the window by m makes that sum time-invariant, but for the m samples that leave and enter it:

    y[m] = z[m] + sum over n < m of d[n] g[m - n],   z[m] = sum over n < N of x[m + n] g[-n],   d[n] = x[n] - x[n + N]

z and d are linear filters of the loop, so they are loops too, and only M samples of each are needed per pulse.
The identity is exact, and M is a twelfth of N for the default radar.
"""

from collections.abc import Callable

import numpy as np
from scipy import fft

from labctl.sar.arrays import Complex, map_row_blocks, phasor, side_by_side
from labctl.sar.focus import CaptureFocuser
from sim_instruments.rf.loop import Loop, Windows


def shortened_strip(focuser: CaptureFocuser, loop: Loop, windows: Callable[[Loop, int], Windows]) -> Complex:
    """What `focuser.focus` would hand to `focus_strip`. `windows(loop, count)` samples a loop at each pulse."""
    (pulses, samples), kept = focuser.capture.shape, focuser.strip.length
    rate_hz = focuser.capture.profile.sample_rate_hz
    taps = fft.ifft(focuser.shortening)

    def steady_part() -> Windows:
        step = 1 / (loop.period_s * rate_hz)
        response = _transform(taps[-np.arange(samples)], loop.frequencies_hz[0] / rate_hz, step, len(loop.lines))
        return windows(loop.scaled(response), kept)

    def edge_part() -> Windows:
        return windows(loop.scaled(1 - phasor(loop.frequencies_hz * (samples / rate_hz))), kept)

    steady, edge = side_by_side(steady_part, edge_part)
    length = fft.next_fast_len(2 * kept)
    edge_filter = fft.fft(taps[:kept] * (np.arange(kept) > 0), length)
    strip = np.empty((pulses, kept), np.complex64)

    def shorten(rows: slice) -> None:
        spectrum = fft.fft(edge(rows), length)
        spectrum *= edge_filter
        np.add(steady(rows), fft.ifft(spectrum, overwrite_x=True)[:, :kept], out=strip[rows])

    map_row_blocks(shorten, pulses, length)
    return strip


def _transform(values: Complex, first: float, step: float, count: int) -> Complex:
    """The sum over n of values[n] exp(2 pi j n (first + k step)), for k < count, by Bluestein's method."""
    n = np.arange(len(values), dtype=float)
    lags = np.arange(1 - len(values), count, dtype=float)
    chirp, length = phasor(-step / 2 * lags**2), fft.next_fast_len(len(lags))
    product = fft.fft(values * phasor(first * n + step / 2 * n**2), length) * fft.fft(chirp, length)
    wanted = slice(len(values) - 1, len(lags))
    return np.asarray(fft.ifft(product)[wanted] * chirp[wanted].conj())
