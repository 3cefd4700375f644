"""Continuing a stationary echo, by autoregression and by Wiener prediction from an estimated range profile.

The columns of `echoes` share one range profile, and each is continued by `count` rows.

Every covariance here is conjugated by J, the reversal of rows and columns. So U = (I + jJ) / sqrt(2) makes it real, and
it is factorised in a quarter of the arithmetic.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, linalg, signal
from scipy.linalg import blas, lapack

from labctl.rcs.sweep import Echo, Reals

Continuation = tuple[Echo, Reals]  # the mean of each new sample, and the variance of each new row


def burg(echoes: Echo, count: int, orders: tuple[int, ...]) -> Iterator[Continuation]:
    """Burg's method, at each of some rising orders. Its models are always stable."""
    for taps, residual in burg_filters(echoes, orders):
        yield _autoregression(echoes, count, taps, residual, (len(taps) - 1) / len(echoes))


def burg_filters(echoes: Echo, orders: tuple[int, ...]) -> Iterator[tuple[Echo, Echo]]:
    """The prediction-error filter of each order, and what it leaves."""
    forward, backward, taps = echoes[1:].copy(), echoes[:-1].copy(), np.eye(1, orders[-1] + 1, dtype=complex)[0]
    for order in range(1, orders[-1] + 1):
        reflection = -2 * np.vdot(backward, forward) / (np.vdot(forward, forward) + np.vdot(backward, backward))
        taps[: order + 1] += reflection * taps[order::-1].conj()
        change = reflection * backward
        backward += reflection.conjugate() * forward
        forward += change
        for _ in range(orders.count(order)):
            yield taps[: order + 1].copy(), forward.copy()
        forward, backward = forward[1:], backward[:-1]


def covariance(echoes: Echo, count: int, order: int) -> Continuation:
    """Forward and backward least squares, with a ridge at the level of the noise. It is exact for pure tones."""
    forward = sliding_window_view(echoes, order + 1, axis=0).reshape(-1, order + 1)
    rows, turned = np.vstack([forward, forward[:, ::-1].conj()]), forward + 1j * forward[:, ::-1]
    # By QR, as the normal equations would lose half the digits of a clean sweep.
    triangle = linalg.qr(np.vstack([turned.real, turned.imag]), mode="raw", check_finite=False)[1]
    # The filter is the last column of the inverse covariance, whose last entry is 1 over the power that it leaves.
    last = np.eye(order + 1, 1, -order, complex)
    ridge = np.sqrt(0.3 * len(rows) / (len(rows) - order)) / np.linalg.norm(_white(triangle, last))
    triangle = lapack.dtpqrt(order + 1, min(order, 16), triangle, ridge * np.eye(order + 1))[0]
    taps = _solved(triangle, last)[:, 0]
    taps /= taps[-1]
    return _autoregression(echoes, count, taps[::-1], rows @ taps, order / len(rows))


def continued(echoes: Echo, count: int, taps: Echo) -> Echo:
    """By a prediction-error filter."""
    order, columns = len(taps) - 1, echoes.shape[1]
    state = -signal.fftconvolve(taps[:, None], echoes[-order:], axes=0)[order:]
    mean: Echo = signal.lfilter([1], taps, np.zeros((count, columns)), axis=0, zi=state)[0]
    return mean


def _autoregression(echoes: Echo, count: int, taps: Echo, residual: Echo, freedom: float) -> Continuation:
    mean = continued(echoes, count, taps)
    innovation = np.mean(np.abs(residual) ** 2) * (1 + freedom) / (1 - freedom)  # Akaike's final prediction error
    return mean, innovation * np.cumsum(np.abs(signal.lfilter([1], taps, signal.unit_impulse(count))) ** 2)


def iaa_profile(echoes: Echo) -> Reals:
    """The power at each range, by the iterative adaptive approach (Yardibi and others 2010)."""
    power = _flat_profile(echoes)
    for _ in range(10):
        matched, gain = _matched(echoes, power)
        power = matched / gain**2 * len(echoes) / len(power)
    return power


def sparse_profile(echoes: Echo) -> Reals:
    """The same by a few steps of sparse Bayesian learning, which stop before it has fitted the noise."""
    power = _flat_profile(echoes)
    for _ in range(6):
        matched, gain = _matched(echoes, power)
        power = power * (matched / gain) ** 0.75
    return power


def wiener(echoes: Echo, count: int, power: Reals, coherence: float = np.inf) -> Continuation:
    """The Gaussian posterior. A centre keeps its amplitude for about `coherence` times the measured band."""
    size, lag = len(echoes), np.arange(len(echoes) + count)
    correlation = _correlation(power, len(lag)) * np.exp(-((lag / size / coherence) ** 2) / 2)
    across = linalg.toeplitz(correlation[size:], correlation[size:0:-1]).conj().T
    solved = _white(_factor(correlation[:size]), np.hstack([across, echoes]))
    gain, white = solved[:, :count], solved[:, count:]
    return gain.conj().T @ white, np.abs(correlation[0] - (np.abs(gain) ** 2).sum(axis=0))


def _flat_profile(echoes: Echo) -> Reals:
    ranges = fft.next_fast_len(8 * len(echoes))
    return np.full(ranges, np.mean(np.abs(echoes) ** 2) / ranges)


def _correlation(power: Reals, lags: int) -> Echo:
    correlation: Echo = fft.ifft(power, norm="forward")[:lags]
    correlation[0] *= 1 + 1e-10  # keeps it positive definite without noise
    return correlation


def _matched(echoes: Echo, power: Reals) -> tuple[Reals, Reals]:
    """|a' R^-1 y|^2 and a' R^-1 a at every range. The second follows from R^-1's first column (Gohberg-Semencul)."""
    size = len(echoes)
    solved = _solved(_factor(_correlation(power, size)), np.hstack([np.eye(size, 1), echoes]))
    spectra, ramped = fft.fft(solved.T, len(power)), fft.fft(np.arange(size) * solved[:, 0], len(power))
    gain = np.abs(((size * spectra[0] - 2 * ramped) * spectra[0].conj()).real / solved[0, 0].real)
    return (np.abs(spectra[1:]) ** 2).mean(axis=0), gain


def _factor(correlation: Echo) -> Reals:
    """Of the Toeplitz covariance R with these lags: an upper triangle T with T' T = U' R U."""
    lags, size = np.concatenate([correlation[:0:-1].conj(), correlation]), len(correlation)
    toeplitz, hankel = (sliding_window_view(part.copy(), size) for part in (lags.real, lags.imag[::-1]))
    triangle: Reals = linalg.cho_factor((toeplitz[::-1] + hankel).T, overwrite_a=True, check_finite=False)[0]
    return triangle


def _white(triangle: Reals, columns: Echo) -> Echo:
    """T'^-1 U' x, whose products are those of x' R^-1 x."""
    turned = np.ascontiguousarray(columns - 1j * columns[::-1])
    white: Echo = blas.dtrsm(0.5**0.5, triangle, turned.view(float).T, side=1).T.view(complex)
    return white


def _solved(triangle: Reals, columns: Echo) -> Echo:
    """R^-1 x."""
    turned = blas.dtrsm(0.5**0.5, triangle, _white(triangle, columns).view(float).T, side=1, trans_a=1).T.view(complex)
    solved: Echo = turned + 1j * turned[::-1]
    return solved
