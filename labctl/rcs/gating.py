"""A range gate that leaves the ends of the band as they should be."""

import numpy as np
from scipy import signal

from labctl.rcs.sweep import Echo

_KAISER_BETA = 6.0  # 63 dB of rejection, from two range cells beyond each edge
_MAX_ORDER, _DITHER = 3400, 1e-7


def gate(value: Echo, low: float, high: float) -> Echo:
    """Keep the ranges from `low` to `high`, which are in unambiguous ranges.

    A plain gate takes the sweep to be zero beyond its band, so the ends droop by 6 dB and clutter leaks into them.
    Here the sweep is first continued both ways by linear prediction, as far as the gate's filter reaches.
    """
    reach, scale = len(value) // 2, np.abs(value).max() or 1.0
    predictor = _burg(value := value / scale, min(len(value) // 3, _MAX_ORDER))
    before, after = _continued(value[::-1], predictor.conj(), reach), _continued(value, predictor, reach)
    lags = np.arange(-reach, reach + 1)
    taps = (high - low) * np.sinc((high - low) * lags) * np.kaiser(len(lags), _KAISER_BETA)
    taps = taps * np.exp(-1j * np.pi * (low + high) * lags)
    gated: Echo = scale * signal.fftconvolve(np.concatenate([before[::-1], value, after]), taps, "valid")
    return gated


def _burg(value: Echo, order: int) -> Echo:
    """The prediction-error filter. A trace of noise keeps it stable on a solver's data, which has none."""
    value = value + _DITHER * np.random.default_rng(0).standard_normal(2 * len(value)).view(complex)
    forward, backward = value[1:].copy(), value[:-1].copy()
    taps: Echo = np.eye(1, order + 1, dtype=complex)[0]
    for n in range(1, order + 1):
        power = np.vdot(forward, forward).real + np.vdot(backward, backward).real
        reflection = -2 * np.vdot(backward, forward) / power
        taps[: n + 1] += reflection * taps[n::-1].conj()
        change = reflection * backward
        backward += reflection.conjugate() * forward
        forward += change
        forward, backward = forward[1:], backward[:-1]
    return taps


def _continued(value: Echo, taps: Echo, count: int) -> Echo:
    order = len(taps) - 1
    samples, weights = np.concatenate([value[-order:], np.zeros(count, np.complex128)]), -taps[:0:-1]
    for n in range(count):
        samples[n + order] = weights @ samples[n : n + order]
    return samples[order:]
