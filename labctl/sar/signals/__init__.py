"""The interference signals, one module each."""

import re

from labctl.sar.signals.cw import CW
from labctl.sar.signals.lfm import LFM
from labctl.sar.signals.noise import NOISE
from labctl.sar.signals.waveform import SignalType

SIGNALS = {signal.name: signal for signal in (CW, NOISE, LFM)}
_BY_ANY_NAME = {name: s for s in SIGNALS.values() for name in (s.name, str(s.code), *s.other_names)}


def signal_named(text: object) -> SignalType:
    """The signal with this name, in any case, or with this number in the paper."""
    if signal := _BY_ANY_NAME.get(re.sub(r"(?<=\d)[.,]0+$", "", str(text).strip().lower())):
        return signal
    raise ValueError(f"{text!r} is not a signal; use {', '.join(SIGNALS)}")
