"""The exact monostatic echo of a perfectly conducting sphere."""

import numpy as np

from labctl.domain.quantities import LIGHT_M_S
from labctl.rcs.sweep import Echo, Reals


def sphere_echo(frequency_hz: Reals, diameter_m: float) -> Echo:
    """With its centre at range 0. A large sphere tends to -sqrt(pi) a exp(+2jka), the reflection from its near side.

    By the Wronskian, Mie's series is -(sqrt(pi) / k) sum (-1)^n (2n + 1) / (xi_n xi_n'), with xi_n(x) = x h2_n(x). The
    upward recurrence of xi is stable, and is run on ratios so that nothing overflows.
    """
    k = 2 * np.pi * frequency_hz / LIGHT_M_S
    x = k * diameter_m / 2
    ratio, inverse_square, total = np.full(len(x), 1j), -np.exp(2j * x), np.zeros(len(x), complex)
    for n in range(1, int(x.max() + 8 * x.max() ** (1 / 3) + 5)):
        ratio = (2 * n - 1) / x - 1 / ratio
        inverse_square /= ratio**2
        total += (-1) ** n * (2 * n + 1) * inverse_square / (1 / ratio - n / x)
    echo: Echo = -np.sqrt(np.pi) / k * total
    return echo
