"""Rohde & Schwarz SMW200A vector signal generator, path A."""

import numpy as np
from numpy.typing import NDArray

from drivers.errors import InstrumentError
from drivers.roles import Reach, Source
from drivers.settings import Integer, Keyword, Number, RfSwitch, Switch
from drivers.transport import Transport, quoted
from drivers.wv_file import wv_bytes

_FILE = quoted("/var/user/labctl.wv")
# Options, RF bandwidth and highest ARB clock, widest first.
_BASEBANDS = [
    ({"B9", "K527"}, 2e9, 2.4e9),
    ({"B9", "K525"}, 1e9, 1.2e9),
    ({"B9"}, 500e6, 600e6),
    ({"B10", "K522"}, 160e6, 200e6),
    ({"B10"}, 120e6, 150e6),
    (set(), 0.0, 0.0),
]
_SLOW_COMMAND_S = 30


class Smw200a(Source):
    model = "SMW200A"
    reverse_power_dbm = 27.0

    frequency_hz = Number("SOUR1:FREQ", resolution=0.001)
    level_dbm = Number("SOUR1:POW", resolution=0.006)
    level_offset_db = Number("SOUR1:POW:OFFS")
    level_limit_dbm = Number("SOUR1:POW:LIM")
    peak_dbm = Number("SOUR1:POW:PEP")
    rf_on = RfSwitch("OUTP1")
    rf_at_power_on = Keyword("OUTP1:PON", "OFF", "UNCH")
    protection_tripped = Switch("OUTP1:PROT:TRIP")
    reference = Keyword("ROSC:SOUR", "INT", "EXT")
    iq_on = Switch("SOUR1:IQ:STAT")
    arb_on = Switch("SOUR1:BB:ARB:STAT")
    arb_clock_hz = Number("SOUR1:BB:ARB:CLOC", resolution=0.001)
    arb_points = Integer("SOUR1:BB:ARB:WAV:POIN")
    sequence = Keyword("SOUR1:BB:ARB:SEQ", "AUTO", "AAUT")
    trigger = Keyword("SOUR1:BB:ARB:TRIG:SOUR", "INT", "EGT1")
    trigger_delay_samples = Number("SOUR1:BB:ARB:TRIG:DEL", resolution=0.01)
    run_mode = Keyword("SOUR1:BB:ARB:TRIG:RMOD", "RUN", "STOP")

    def __init__(self, transport: Transport, *, reference: str = "EXT") -> None:
        """`reference` is "INT" where the radar's 10 MHz clock is not cabled to the generator."""
        super().__init__(transport)
        self._reference = reference

    def preset(self) -> None:
        self.transport.write("*RST", _SLOW_COMMAND_S)
        self.transport.query("*OPC?", _SLOW_COMMAND_S)
        self.rf_on = False
        self.rf_at_power_on = "OFF"
        self.level_offset_db = 0
        self.reference = self._reference

    def reach(self) -> Reach:
        options = {option.removeprefix("SMW-") for option in self.installed_options()}
        bandwidth_hz, clock_hz = next(limits for needed, *limits in _BASEBANDS if needed <= options)
        low_dbm, high_dbm = self.span("SOUR1:POW")
        return Reach(self.span("SOUR1:FREQ"), (low_dbm, min(high_dbm, self.level_limit_dbm)), clock_hz, bandwidth_hz)

    def play(self, samples: NDArray[np.complex64], clock_hz: float) -> None:
        self.arb_on = False
        self.transport.write_block(f"MMEM:DATA {_FILE},", wv_bytes(samples, clock_hz))
        self.transport.write(f"SOUR1:BB:ARB:WAV:SEL {_FILE}")
        self.transport.query("*OPC?", _SLOW_COMMAND_S)
        if (points := self.arb_points) != len(samples):
            raise InstrumentError(f"{self.transport.name} loaded {points} of the waveform's {len(samples)} samples")
        self.arb_clock_hz = clock_hz
        self.arb_on = True
        self.iq_on = True

    def play_carrier(self) -> None:
        self.arb_on = False
        self.iq_on = False

    def tune(self, frequency_hz: float, level_dbm: float) -> float:
        self.frequency_hz = frequency_hz
        self.level_dbm = level_dbm
        self.transport.query("*OPC?")
        return self.level_dbm

    def start_after_trigger(self, delay_s: float | None) -> None:
        self.sequence = "AUTO" if delay_s is None else "AAUT"
        if delay_s is not None:
            self.trigger = "EGT1"
            self.trigger_delay_samples = round(delay_s * self.arb_clock_hz)
            self.transport.write("SOUR1:BB:ARB:TRIG:ARM:EXEC")

    def triggered(self) -> bool:
        return self.run_mode == "RUN"

    def set_rf(self, on: bool) -> None:
        self.rf_on = on

    def conditions(self) -> list[str]:
        found = []
        # A lost reference and an unleveled output stay in this list for as long as they last.
        if (lasting := self.transport.query("SYST:SERR?")).partition(",")[0].strip("+0"):
            found.append(f"reports {lasting}")
        tripped, on, peak_dbm, limit_dbm = self.read("protection_tripped", "rf_on", "peak_dbm", "level_limit_dbm")
        if tripped:
            found.append("has tripped its reverse-power protection")
        # The generator applies its limit silently: the level still reads back as requested.
        if on and peak_dbm > limit_dbm:
            found.append(f"is capped by its level limit of {limit_dbm:g} dBm")
        return found
