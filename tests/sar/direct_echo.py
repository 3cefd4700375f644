"""The independent answer: each scatterer's echo, sample by sample, in double precision."""

import numpy as np

C = 299_792_458.0


def direct_echo(profile, shape, targets):
    """`targets` are (pulses from the middle, samples from the middle, complex amplitude)."""
    pulses, samples = shape
    wavelength, centre = C / profile.carrier_hz, profile.centre_range_m(samples)
    squint = np.arcsin(wavelength * profile.doppler_centroid_hz / (2 * profile.speed_m_s))
    antenna = profile.antenna_length_m or 4 * profile.speed_m_s * np.cos(squint) / profile.prf_hz
    fast_time = (np.arange(samples) - samples // 2) / profile.sample_rate_hz
    rate = profile.bandwidth_hz / profile.pulse_width_s * (1 if profile.chirp == "up" else -1)
    raw = np.zeros(shape, np.complex64)
    for row, column, amplitude in targets:
        slant = centre + column * C / (2 * profile.sample_rate_hz)
        for pulse in range(pulses):
            flown = (pulse - pulses // 2 - row) * profile.speed_m_s / profile.prf_hz
            if abs(flown) <= wavelength * slant / (2 * antenna * np.cos(squint)):
                distance = np.sqrt(slant**2 + flown**2 - 2 * slant * flown * np.sin(squint))
                delay = fast_time - 2 * (distance - centre) / C
                phase = np.pi * rate * delay**2 - 4 * np.pi * distance / wavelength
                raw[pulse] += amplitude * np.exp(1j * phase) * (np.abs(delay) <= profile.pulse_width_s / 2)
    return raw
