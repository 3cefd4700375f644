"""The analogue part of the simulated receiver. The paper describes none, so all of this is assumed."""

import math

import numpy as np

from labctl.domain.quantities import amplitude_of
from labctl.sar.arrays import Complex, Real
from labctl.sar.profile import RadarProfile, Receiver

_NOISE_DENSITY_DBM_HZ = -174 + 5  # thermal, with a 5 dB noise figure
_TILT_AT_EDGE_DB = 3.0
_SKIRT_DB = 300.0  # per half band beyond the edge: 60 dB in 100 MHz for the default radar
_STOP_BAND_DB = 90.0


def filter_gain(profile: RadarProfile, offset_hz: Real) -> Real:
    """Amplitude response of the preselector, and of the anti-alias filter if there is one, about the carrier."""
    low_hz, high_hz = (edge_hz - profile.carrier_hz for edge_hz in profile.working_band_hz)
    reach = np.where(offset_hz < 0, offset_hz / low_hz, offset_hz / high_hz)
    loss_db = _TILT_AT_EDGE_DB * np.minimum(reach, 1) ** 2 + np.clip(_SKIRT_DB * (reach - 1), 0, _STOP_BAND_DB)
    if profile.receiver.anti_alias:
        pass_hz, stop_hz = profile.bandwidth_hz / 2, max(profile.sample_rate_hz, 1.05 * profile.bandwidth_hz) / 2
        loss_db += _STOP_BAND_DB * np.clip((np.abs(offset_hz) - pass_hz) / (stop_hz - pass_hz), 0, 1) ** 2
    return np.asarray(10 ** (-loss_db / 20))


def noise_rms(profile: RadarProfile) -> float:
    """Of one complex sample, in square-root milliwatts at the input."""
    return amplitude_of(_NOISE_DENSITY_DBM_HZ) * math.sqrt(profile.sample_rate_hz)


def is_linear(receiver: Receiver, peak: float) -> bool:
    """Whether a signal whose I and Q stay within `peak` passes `distort` unchanged."""
    return receiver.compression_point_dbm is None and peak <= amplitude_of(receiver.full_scale_dbm)


def distort(receiver: Receiver, block: Complex) -> Complex:
    """Amplifier compression (Rapp's model, smoothness 1), then the ADC's clipping of I and Q, in place."""
    if receiver.compression_point_dbm is not None:
        per_mw = (10**0.1 - 1) / amplitude_of(receiver.compression_point_dbm) ** 2
        block *= 1 / np.sqrt(1 + np.float32(per_mw) * np.abs(block) ** 2)
    rails, limit = block.view(np.float32), amplitude_of(receiver.full_scale_dbm)
    np.clip(rails, -limit, limit, out=rails)
    return block
