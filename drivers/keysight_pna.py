"""Keysight PNA, PNA-L and PNA-X network analysers (N52xx), on channel 1."""

import re

import numpy as np
from numpy.typing import NDArray

from drivers.errors import InstrumentError, SignalError
from drivers.roles import Reach, Vna, VnaSetup, VnaTarget
from drivers.settings import Integer, Keyword, Number, RfSwitch, Switch
from drivers.transport import quoted

_PRESET_S = 30
_HARDWARE_FAULTS = {2: "has lost its phase lock", 4: "is unleveled; lower the power"}
_NOT_A_READING = 1e30  # SCPI sends NaN and infinity as about 9.9e37


class KeysightPna(Vna):
    model = "N52"

    start_hz = Number("SENS1:FREQ:STAR", resolution=1)
    stop_hz = Number("SENS1:FREQ:STOP", resolution=1)
    points = Integer("SENS1:SWE:POIN")
    if_bandwidth_hz = Number("SENS1:BAND")
    power_dbm = Number("SOUR1:POW", resolution=0.006)
    spacing = Keyword("SENS1:SWE:TYPE", "LIN")
    generation = Keyword("SENS1:SWE:GEN", "STEP")
    averaging = Switch("SENS1:AVER")
    averages = Integer("SENS1:AVER:COUN")
    sweeps = Integer("SENS1:SWE:GRO:COUN")
    trigger = Keyword("TRIG:SOUR", "IMM")
    byte_order = Keyword("FORM:BORD", "SWAP")
    rf_after_preset = Keyword("SYST:PREF:ITEM:PRES:POW", "AUTO")
    rf_on = RfSwitch("OUTP")

    def preset(self) -> None:
        """From the factory, a PNA turns RF on at a preset. With this preference it leaves it as it was."""
        self.rf_on, self.rf_after_preset = False, "AUTO"
        self.transport.write("*RST;:OUTP 0;:SENS1:SWE:MODE HOLD", _PRESET_S)
        self.rf_on = False
        # A ramp would have moved on by the time that a distant echo returns.
        self.spacing, self.generation, self.trigger = "LIN", "STEP", "IMM"
        self.averaging, self.byte_order = True, "SWAP"
        self.transport.write("FORM REAL,64")

    def reach(self) -> Reach:
        low_hz, high_hz = (self.transport.query_number(f"SYST:CAP:FREQ:{end}?") for end in ("MIN", "MAX"))
        return Reach((low_hz, high_hz), self.span("SOUR1:POW"))

    def configure(self, setup: VnaSetup) -> None:
        self.transport.write(f"CALC1:PAR:MNUM 1;MOD:EXT {quoted(setup.trace)}")
        if not (listed := self.transport.query("CALC1:PAR:CAT:EXT?")).strip('"').endswith(f",{setup.trace}"):
            raise InstrumentError(f"{self.transport.name} measures {listed[:60]}, not {setup.trace}")
        self.start_hz, self.stop_hz, self.points = setup.start_hz, setup.stop_hz, setup.points
        self.if_bandwidth_hz, self.power_dbm = setup.if_bandwidth_hz, setup.power_dbm
        self.averages = self.sweeps = setup.averages

    def offers_targets(self) -> bool:
        return self.identify().simulated

    def stage(self, tag: int, target: VnaTarget | None) -> None:
        if not self.offers_targets():
            return super().stage(tag, target)
        chosen = ""
        if target:
            chosen = f" {quoted(target.name)},{target.diameter_m},{target.theta_deg},{target.phi_deg},"
            chosen += quoted(target.polarization)
        try:
            return self.transport.write(f"SIM:TAG {tag};TARG{chosen}")
        except InstrumentError as error:  # a target that is refused once will be refused again
            raise SignalError(str(error)) if re.search(r'-2\d\d,"', str(error)) else error from None

    def start(self) -> float:
        duration_s = self.transport.query_number("SENS1:SWE:TIME?") * self.sweeps
        self.transport.write("SENS1:AVER:CLE;:SENS1:SWE:MODE GRO", once=True)
        return duration_s

    def finished(self) -> bool:
        return self.transport.query("SENS1:SWE:MODE?") == "HOLD"

    def fetch(self) -> NDArray[np.complex128]:
        values = np.frombuffer(self.transport.query_block("CALC1:DATA? SDATA", 16 * self.points), "<c16")
        if not (np.abs(values.view("<f8")) < _NOT_A_READING).all():
            raise InstrumentError(f"{self.transport.name} sent values that are not numbers; it may be overloaded")
        return values.astype(np.complex128)

    def set_rf(self, on: bool) -> None:
        self.rf_on = on

    def conditions(self) -> list[str]:
        register = int(self.transport.query_number("STAT:QUES:INT:HARD:COND?"))
        return [fault for bit, fault in _HARDWARE_FAULTS.items() if register & bit]
