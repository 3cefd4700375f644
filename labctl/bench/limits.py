"""What a bench must never do, whatever the campaign."""

import math

from labctl.bench.bench_file import BenchFile
from labctl.bench.losses import Losses
from labctl.domain.errors import InputError
from labctl.domain.quantities import amplitude_of, format_hz

# Kept clear of the radar's limit, for the instruments' level errors and for what the cables do to a crest factor.
INPUT_MARGIN_DB = 0.5


def input_limit_dbm(bench: BenchFile) -> float:
    if bench.limits.radar_input_dbm is None:
        raise InputError("the bench has no input limit; state the radar's highest peak power as limits.radar_input")
    return bench.limits.radar_input_dbm


def summed_peak_dbm(*peaks_dbm: float) -> float:
    """Voltages add where the peaks coincide."""
    return 20 * math.log10(sum(map(amplitude_of, peaks_dbm)))


def in_allowed_band(bench: BenchFile, band_hz: tuple[float, float]) -> bool:
    """Bands that touch or overlap count as one."""
    if bench.limits.bands_hz is None:
        return True
    reached_hz = band_hz[0]
    for low_hz, high_hz in sorted(bench.limits.bands_hz):
        if low_hz <= reached_hz <= high_hz:
            if high_hz >= band_hz[1]:
                return True
            reached_hz = high_hz
    return False


def check_band(bench: BenchFile, band_hz: tuple[float, float], field: str) -> None:
    if not in_allowed_band(bench, band_hz):
        allowed = ", ".join(" to ".join(map(format_hz, band)) for band in bench.limits.bands_hz or [])
        wanted = " to ".join(map(format_hz, dict.fromkeys(band_hz)))
        raise InputError(f"{field}: {wanted} is not within the bench's limits.bands, which allow {allowed}")


def check_reverse_power(bench: BenchFile, losses: Losses) -> None:
    """The radar's own pulse travels back along both paths. The attenuators are taken to be at 0 dB."""
    transmit_dbm = bench.limits.radar_transmit_dbm
    if transmit_dbm is None:
        raise InputError(
            "the bench does not say what the radar transmits into it; "
            'state limits.radar_transmit as a peak power, or as "inhibited"'
        )
    if transmit_dbm == "inhibited":
        return
    paths = {"source": "interference", "echo": "echo", "combiner": None}
    for role, path in paths.items():
        stated_dbm = bench.instruments.by_role[role].reverse_power_dbm
        rating_dbm = bench.driver(role).reverse_power_dbm if stated_dbm is None else stated_dbm
        if rating_dbm is None:
            raise InputError(f"the radar transmits, so state the {role}'s rating as instruments.{role}.reverse_power")
        if (arriving_dbm := transmit_dbm - (losses.extremes_db(path)[0] if path else 0)) > rating_dbm:
            raise InputError(
                f"the radar's pulse would reach the {role} at {arriving_dbm:.1f} dBm, above its reverse-power rating "
                f"of {rating_dbm:g} dBm; inhibit the transmitter, or add an isolator and lower limits.radar_transmit"
            )
