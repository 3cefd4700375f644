"""What a waveform is called in verdicts, thresholds and reports."""

from labctl.domain.quantities import format_hz
from labctl.sar.signals import SIGNALS


def waveform_title(signal: str, bandwidth_hz: float | None, period_s: float) -> str:
    details = [format_hz(bandwidth_hz)] if bandwidth_hz else []
    details += [f"{period_s * 1e6:g} µs period"] * bool(period_s)
    return ", ".join([SIGNALS[signal].label, *details])
