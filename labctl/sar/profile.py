"""The radar under test. The defaults are Table 1 of the SAR paper, at 10 km with a 1 m antenna."""

import math
from typing import Literal, Self

from pydantic import Field, model_validator

from labctl.domain.documents import Document
from labctl.domain.quantities import (
    LIGHT_M_S,
    Dbm,
    Hertz,
    Metres,
    MetresPerSecond,
    RadarHertz,
    SamplesPerSecond,
    Seconds,
    format_hz,
)

DEFAULT_RANGE_M = 10e3
_PAPER_WORKING_BANDWIDTH_HZ, _PAPER_CHIRP_HZ = 1e9, 300e6
_WIDEST_HALF_BAND = 0.9  # as a share of the carrier, so that a very wide chirp's band stays above 0 Hz
# A stored profile spells out all of these, null or not. A file cannot: TOML has no null, and the last two exclude
# each other.
_SPELT_OUT_WHEN_STORED = {"stated_working_band_hz", "antenna_length_m", "range_m", "first_sample_delay_s"}


class Receiver(Document):
    """What lies between the radar's input and its image. The paper does not say, so these are assumptions."""

    anti_alias: bool = False
    range_compression: Literal["phase-only", "band-limited"] = "phase-only"
    compression_point_dbm: Dbm | None = Field(None, alias="compression_point", ge=-100, le=50)
    full_scale_dbm: Dbm = Field(0.0, alias="full_scale", ge=-100, le=50)


class RadarProfile(Document):
    carrier_hz: RadarHertz = Field(9e9, alias="carrier", ge=1e6, le=1e12)
    bandwidth_hz: Hertz = Field(300e6, alias="bandwidth", ge=1e3)
    pulse_width_s: Seconds = Field(20e-6, alias="pulse_width", ge=1e-9)
    chirp: Literal["up", "down"] = "up"
    prf_hz: Hertz = Field(1000.0, alias="prf", ge=1)
    sample_rate_hz: SamplesPerSecond = Field(600e6, alias="sample_rate", gt=0, le=1e11)
    speed_m_s: MetresPerSecond = Field(250.0, alias="speed", ge=0.01, le=1e5)
    doppler_centroid_hz: Hertz = Field(0.0, alias="doppler_centroid")
    range_m: Metres | None = Field(None, alias="range", gt=0, le=1e8)
    first_sample_delay_s: Seconds | None = Field(None, alias="first_sample_delay", gt=0, le=1)
    antenna_length_m: Metres | None = Field(None, alias="antenna_length", ge=1e-3)
    stated_working_band_hz: tuple[RadarHertz, RadarHertz] | None = Field(None, alias="working_band")
    image_rows: int = Field(500, ge=16, le=4096)
    image_columns: int = Field(500, ge=16, le=4096)
    receiver: Receiver = Receiver()

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.sample_rate_hz < self.bandwidth_hz:
            rate, bandwidth = format_hz(self.sample_rate_hz), format_hz(self.bandwidth_hz)
            raise ValueError(f"sample_rate: {rate} is below the bandwidth of {bandwidth}")
        if self.bandwidth_hz >= self.carrier_hz:
            raise ValueError(f"carrier: {format_hz(self.carrier_hz)} is not above the bandwidth")
        if self.pulse_width_s * self.prf_hz >= 1:
            raise ValueError(f"pulse_width: {self.pulse_width_s:g} s is longer than the pulse interval")
        if abs(self.squint_sine) >= 0.9:
            raise ValueError("doppler_centroid: at this speed and carrier it means a squint beyond 64 degrees")
        if self.range_m and self.first_sample_delay_s:
            raise ValueError("range: give it or first_sample_delay, not both")
        low_hz, high_hz = self.working_band_hz
        if not low_hz < self.carrier_hz < high_hz:
            raise ValueError("working_band: give [low, high], with the carrier between them")
        return self

    @model_validator(mode="after")
    def _scale_working_band(self) -> Self:
        """With none stated, the band is to the chirp as the paper's is to its own.

        It is then stored as if stated, unless it is the paper's 1 GHz. That is what null means in a stored profile,
        whatever the chirp, so every stored run keeps its band and the paper's radar goes on pooling with its runs.
        """
        if self.stated_working_band_hz or self.model_fields_set >= _SPELT_OUT_WHEN_STORED:
            return self
        scaled_hz = self.bandwidth_hz * _PAPER_WORKING_BANDWIDTH_HZ / _PAPER_CHIRP_HZ
        half_hz = round(min(scaled_hz / 2, _WIDEST_HALF_BAND * self.carrier_hz))
        if (band_hz := (self.carrier_hz - half_hz, self.carrier_hz + half_hz)) != self.working_band_hz:
            object.__setattr__(self, "stated_working_band_hz", band_hz)  # it is frozen, but still being built
        return self

    @property
    def wavelength_m(self) -> float:
        return LIGHT_M_S / self.carrier_hz

    @property
    def chirp_rate_hz_s(self) -> float:
        return self.bandwidth_hz / self.pulse_width_s * (1 if self.chirp == "up" else -1)

    @property
    def squint_sine(self) -> float:
        return self.wavelength_m * self.doppler_centroid_hz / (2 * self.speed_m_s)

    @property
    def squint_cosine(self) -> float:
        return math.sqrt(1 - self.squint_sine**2)

    @property
    def doppler_bandwidth_hz(self) -> float:
        """With no antenna given, the beam fills half the PRF, as the paper's 0.5 m resolution implies."""
        if self.antenna_length_m is None:
            return self.prf_hz / 2
        return 2 * self.speed_m_s * self.squint_cosine / self.antenna_length_m

    @property
    def working_band_hz(self) -> tuple[float, float]:
        """The band that the receiver lets in, which is wider than the chirp."""
        half_hz = max(_PAPER_WORKING_BANDWIDTH_HZ, self.bandwidth_hz) / 2
        return self.stated_working_band_hz or (self.carrier_hz - half_hz, self.carrier_hz + half_hz)

    @property
    def sample_spacing_m(self) -> float:
        return LIGHT_M_S / (2 * self.sample_rate_hz)

    def centre_range_m(self, samples: int) -> float:
        """Slant range of the middle of `samples` samples. Delays are counted from the middle of the pulse."""
        if self.first_sample_delay_s is None:
            return self.range_m or DEFAULT_RANGE_M
        return LIGHT_M_S * self.first_sample_delay_s / 2 + samples // 2 * self.sample_spacing_m
