"""The interference signals, one module each."""

from labctl.sar.signals.cw import CW
from labctl.sar.signals.lfm import LFM
from labctl.sar.signals.noise import NOISE
from labctl.sar.signals.waveform import SignalType

SIGNALS = {signal.name: signal for signal in (CW, NOISE, LFM)}


def signal_named(text: object) -> SignalType:
    """The signal with this name, in any case, or with this number in the paper."""
    for signal in SIGNALS.values():
        if str(text).strip().lower().removesuffix(".0") in (signal.name, str(signal.code)):
            return signal
    raise ValueError(f"{text!r} is not a signal; use {', '.join(SIGNALS)}")
