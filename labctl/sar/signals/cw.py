"""A continuous wave: the source's carrier, with modulation off."""

from labctl.sar.signals.waveform import SignalType

CW = SignalType("cw", "CW", 0, waveform=None, other_names=("sfcw", "tone"))
