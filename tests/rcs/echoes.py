"""Echoes with known answers, written from the paper and sharing no code with labctl."""

import numpy as np

C = 299_792_458.0
PAPER_HZ = 10e9 + 1.6e6 * np.arange(1000)
TABLE_2 = [(0, -2.5, 5.6), (0.5, -1.5, 7.5), (-1, 0, 4.2), (1, 1.8, 6.3), (-0.5, 1.93, 3.8), (1, 2.4, 7.0)]


def equation_3(frequency_hz, centres, f0_hz=None):
    ratio = frequency_hz / (f0_hz or frequency_hz[0])
    return sum(size * (1j * ratio) ** alpha * np.exp(-4j * np.pi * frequency_hz * r / C) for alpha, r, size in centres)


def noisy(value, snr_db, seed):
    noise = np.random.default_rng(seed).standard_normal(2 * len(value)).view(complex)
    return value + noise * np.sqrt(np.mean(np.abs(value) ** 2) / 2 / 10 ** (snr_db / 10))


def random_target(frequency_hz, count, length_m, seed):
    rng = np.random.default_rng(seed)
    sizes = 10 ** rng.uniform(-1, 0, count) * np.exp(2j * np.pi * rng.random(count))
    ranges_m = rng.uniform(-length_m / 2, length_m / 2, count)
    return equation_3(frequency_hz, zip(rng.integers(-2, 3, count) / 2, ranges_m, sizes, strict=True))


def db(value):
    return 20 * np.log10(np.abs(value))
