"""A range gate that leaves the ends of the band as they should be."""

import numpy as np
from scipy import signal

from labctl.rcs.linear_prediction import burg_filters, continued
from labctl.rcs.sweep import Echo

_KAISER_BETA = 6.0  # 63 dB of rejection, from two range cells beyond each edge
_MAX_ORDER, _DITHER = 3400, 1e-7


def gate(value: Echo, low: float, high: float) -> Echo:
    """Keep the ranges from `low` to `high`, which are in unambiguous ranges.

    A plain gate takes the sweep to be zero beyond its band, so the ends droop by 6 dB and clutter leaks into them.
    Here the sweep is first continued both ways by linear prediction, as far as the gate's filter reaches.
    """
    reach, scale = len(value) // 2, np.abs(value).max() or 1.0
    value = value / scale
    # A trace of noise keeps the prediction stable on a solver's data, which has none.
    rough = value + _DITHER * np.random.default_rng(0).standard_normal(2 * len(value)).view(complex)
    [(predictor, _)] = burg_filters(rough, (min(len(value) // 3, _MAX_ORDER),))
    before = continued(value[::-1, None], reach, predictor.conj())[:, 0]
    after = continued(value[:, None], reach, predictor)[:, 0]
    lags = np.arange(-reach, reach + 1)
    taps = (high - low) * np.sinc((high - low) * lags) * np.kaiser(len(lags), _KAISER_BETA)
    taps = taps * np.exp(-1j * np.pi * (low + high) * lags)
    gated: Echo = scale * signal.fftconvolve(np.concatenate([before[::-1], value, after]), taps, "valid")
    return gated
