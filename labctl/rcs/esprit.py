"""Adaptive TLS-ESPRIT (equations 10 to 14), in a time that is nearly linear in the length of the sweep."""

import numpy as np
from scipy import fft, linalg

from labctl.rcs.sweep import Echo, Reals

_DYNAMIC_RANGE = 1e-3  # smaller singular values mostly describe how (f / f0)^alpha differs from an exponential


def poles(value: Echo, most: int) -> Echo:
    """One for each singular value of the Hankel matrix that stands above the noise, up to `most`."""
    size = len(value)
    window = np.hanning(size + 2)[1:-1]
    # The lower quartile of the periodogram is noise, even if the target fills most of the range.
    noise_power = np.quantile(np.abs(fft.fft(value * window)) ** 2, 0.25) / np.log(4 / 3) / (window @ window)
    for rank in (min(16, most), most):
        vectors, singular = _leading_vectors(value, rank)
        order = int((singular > max(np.sqrt(noise_power * size * np.log(size)), _DYNAMIC_RANGE * singular[0])).sum())
        if order < rank or rank == most:
            break
    if not (order := min(order, most)):
        return np.empty(0, complex)
    shifts = np.hstack([vectors[:-1, :order], vectors[1:, :order]])
    null = np.linalg.eigh(shifts.conj().T @ shifts)[1][:, :order]
    found: Echo = linalg.eigvals(-null[:order], null[order:])
    return found[np.isfinite(found)]


def _leading_vectors(value: Echo, rank: int) -> tuple[Echo, Reals]:
    """A randomised SVD (Halko, Martinsson and Tropp 2011). A product with a Hankel matrix is a convolution."""
    size, rows = len(value), (len(value) + 1) // 2
    spectrum = fft.fft(value, fft.next_fast_len(size))

    def times(block: Echo | Reals) -> Echo:
        product: Echo = fft.ifft(spectrum * fft.fft(block[::-1].T, len(spectrum)))[:, len(block) - 1 : size].T
        return product

    probes = np.random.default_rng(0).standard_normal((size - rows + 1, min(rank + 4, rows)))
    # Unnormalised, the power step spans 1e9 over the dynamic range, which doubles can hold.
    basis = linalg.qr(times(times(times(probes).conj()).conj()), mode="economic", check_finite=False)[0]
    projected = times(basis.conj())
    power, rotation = np.linalg.eigh(projected.T @ projected.conj())
    return basis @ rotation[:, ::-1], np.sqrt(np.abs(power[::-1]))
