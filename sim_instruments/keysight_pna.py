"""Keysight N5222B network analyser, cabled to an RCS range. See docs/simulator.md."""

import threading
from collections.abc import Callable

import numpy as np

from labctl.domain.errors import InputError
from labctl.rcs.sweep import Echo
from sim_instruments.rf.rcs_range import Target, s_parameter
from sim_instruments.scpi.errors import ScpiError
from sim_instruments.scpi.instrument import Instrument, Setting, command
from sim_instruments.scpi.messages import Parameter, block_reply
from sim_instruments.scpi.parameters import DBM, HERTZ, METRES, Boolean, Choice, Integer, Nr3, Number, Text

_FREQUENCY, _BANDWIDTH, _ANGLE = Nr3(10e6, 26.5e9, HERTZ, decimals=0), Nr3(1, 15e6, HERTZ), Number(-720, 720)
_BANDWIDTHS_HZ = [*(step * 10.0**power for power in range(7) for step in (1, 2, 3, 5, 7)), 10e6, 15e6]
_NOISE_DBM_PER_HZ = -130
_SOLVING_S_PER_POINT = 1.0  # the most that the mesh solver is expected to take
_HARDWARE_BITS = {"lost-lock": 2, "unleveled": 4}
_NAME = "CH1_S11_1"


class KeysightPna(Instrument):
    identity = "Keysight Technologies,N5222B,SIM00007,A.13.95.09"
    no_error = '+0,"No error"'
    possible_conditions = (*Instrument.possible_conditions, *_HARDWARE_BITS, "slow")

    start_hz = Setting("SENSe#:FREQuency:STARt", _FREQUENCY, _FREQUENCY.low)
    stop_hz = Setting("SENSe#:FREQuency:STOP", _FREQUENCY, _FREQUENCY.high)
    points = Setting("SENSe#:SWEep:POINts", Integer(1, 100_003), 201)
    if_bandwidth_hz = Setting("SENSe#:BANDwidth[:RESolution]", _BANDWIDTH, 100e3)
    power_dbm = Setting("SOURce#:POWer#[:LEVel][:IMMediate][:AMPLitude]", Nr3(-90, 13, DBM, decimals=2), 0.0)
    spacing = Setting("SENSe#:SWEep:TYPE", Choice("LINear"), "LIN")
    generation = Setting("SENSe#:SWEep:GENeration", Choice("STEPped", "ANALog"), "ANAL")
    mode = Setting("SENSe#:SWEep:MODE", Choice("HOLD", "CONTinuous", "GROups", "SINGle"), "CONT")
    groups = Setting("SENSe#:SWEep:GROups:COUNt", Integer(1, 2_000_000), 1)
    averaging = Setting("SENSe#:AVERage[:STATe]", Boolean(), False)
    averages = Setting("SENSe#:AVERage:COUNt", Integer(1, 65536), 1)
    trigger = Setting("TRIGger[:SEQuence]:SOURce", Choice("IMMediate"), "IMM")
    selected = Setting("CALCulate#:PARameter:MNUMber[:SELect]", Integer(1, 1), 0)
    byte_order = Setting("FORMat:BORDer", Choice("NORMal", "SWAPped"), "NORM")
    preset_power = Setting("SYSTem:PREFerences:ITEM:PRESet:POWer[:STATe]", Choice("ON", "AUTO"), "ON", kept=True)
    rf_on = Setting("OUTPut[:STATe]", Boolean(), False)
    tag = Setting("SIMulate:TAG", Integer(0, 2**63 - 1), 0)

    def __init__(self, lock: threading.Condition, on_capture: Callable[[], None]) -> None:
        super().__init__(lock)
        self.target, self._on_capture = Target(), on_capture
        self._parameter, self._bits = "S11", 0  # 0 bits for ASCII
        self._trace: Echo | None = None
        self._sweep = 0  # the number of the one in progress

    def power_cycle(self) -> None:
        with self.lock:
            self.rf_on, kept, self.preset_power = False, self.preset_power, "AUTO"
            super().power_cycle()
            self.preset_power = kept

    @command("*RST")
    def reset(self) -> None:
        on = self.rf_on or self.preset_power == "ON"
        super().reset()
        self.rf_on, self._parameter, self._bits, self._trace = on, "S11", 0, None
        self._abort()

    def _abort(self) -> None:
        self._sweep += 1
        self.finish_operation()

    @command("SENSe#:FREQuency:STARt")
    def _set_start(self, frequency: Parameter) -> None:
        self.start_hz = _FREQUENCY.parse(frequency)
        self.stop_hz = max(self.start_hz, self.stop_hz)

    @command("SENSe#:FREQuency:STOP")
    def _set_stop(self, frequency: Parameter) -> None:
        self.stop_hz = _FREQUENCY.parse(frequency)
        self.start_hz = min(self.start_hz, self.stop_hz)

    @command("SENSe#:BANDwidth[:RESolution]")
    def _set_bandwidth(self, bandwidth: Parameter) -> None:
        self.if_bandwidth_hz = min(hz for hz in _BANDWIDTHS_HZ if hz >= _BANDWIDTH.parse(bandwidth))

    @command("SYSTem:CAPability:FREQuency:MINimum?")
    def _lowest(self) -> str:
        return _FREQUENCY.reply(_FREQUENCY.low)

    @command("SYSTem:CAPability:FREQuency:MAXimum?")
    def _highest(self) -> str:
        return _FREQUENCY.reply(_FREQUENCY.high)

    @command("STATus:QUEStionable:INTegrity:HARDware:CONDition?")
    def _hardware(self) -> str:
        return f"{sum(bit for name, bit in _HARDWARE_BITS.items() if name in self.conditions):+d}"

    @command("CALCulate#:PARameter:MODify:EXTended")
    def _modify(self, parameter: Parameter) -> None:
        if not self.selected:
            raise ScpiError(-221, "no measurement is selected")
        self._parameter, self._trace = Choice("S11", "S12", "S21", "S22").parse(Text().parse(parameter)), None

    @command("CALCulate#:PARameter:CATalog:EXTended?")
    def _catalogue(self) -> str:
        return Text().reply(f"{_NAME},{self._parameter}")

    @command("FORMat[:DATA]")
    def _set_format(self, kind: Parameter, bits: Parameter | None = None) -> None:
        self._bits = int(Choice("32", "64").parse(bits or "32")) if Choice("ASCii", "REAL").parse(kind) == "REAL" else 0

    @command("SENSe#:AVERage:CLEar")
    def _clear_average(self) -> None:
        self._trace = None

    @command("SENSe#:SWEep:TIME?")
    def _sweep_time(self) -> str:
        return _FREQUENCY.reply(self.points * (1 / self.if_bandwidth_hz + _SOLVING_S_PER_POINT * self.target.is_mesh))

    @command("SIMulate:TARGet")
    def _place(
        self,
        name: Parameter = "'table-2'",
        diameter: Parameter = "0",
        theta: Parameter = "90",
        phi: Parameter = "0",
        polarization: Parameter = "'HH'",
    ) -> None:
        where = Number(0, 20, METRES).parse(diameter), _ANGLE.parse(theta), _ANGLE.parse(phi)
        target = Target(Text().parse(name), *where, Choice("HH", "HV", "VH", "VV").parse(Text().parse(polarization)))
        try:
            target.check(self.start_hz, self.stop_hz)
        except InputError as error:
            raise ScpiError(-224, str(error)) from None
        self.target = target

    @command("SENSe#:SWEep:MODE")
    def _set_mode(self, mode: Parameter) -> None:
        type(self).__dict__["mode"].write(self, mode)
        self._abort()
        if self.mode in ("GRO", "SING"):
            self._on_capture()
            self.busy, self._trace = True, None
            sweeps = self.groups if self.mode == "GRO" else 1
            threading.Thread(target=self._measure, args=(self._sweep, sweeps), daemon=True).start()

    def _measure(self, number: int, sweeps: int) -> None:
        """It ends as soon as it is computed, unless it is `slow`. With RF off at either end there is only noise."""
        with self.lock:
            grid, lit, target, tag = (self.start_hz, self.stop_hz, self.points), self.rf_on, self.target, self.tag
            reflection = self._parameter[1] == self._parameter[2]
            bandwidth_hz = self.if_bandwidth_hz / (min(sweeps, self.averages) if self.averaging else 1)
            sigma = np.sqrt(bandwidth_hz / 2) * 10 ** ((_NOISE_DBM_PER_HZ - self.power_dbm) / 20)
            duration_s = sweeps * self.points / self.if_bandwidth_hz
        trace = None
        try:
            trace = s_parameter(target, *grid, reflection)
        except Exception as error:
            self.report(ScpiError(-300, str(error)))
        with self.lock:
            self.lock.wait_for(lambda: number != self._sweep or "slow" not in self.conditions, duration_s)
            if number == self._sweep:
                noise = sigma * np.random.default_rng(tag).standard_normal(2 * grid[2]).view(complex)
                self._trace = None if trace is None else trace * (lit and self.rf_on) + noise
                self.mode = "HOLD"
                self.finish_operation()

    @command("CALCulate#:DATA?")
    def _data(self, kind: Parameter) -> str | bytes:
        Choice("SDATA").parse(kind)
        if self._trace is None or not self.selected:
            raise ScpiError(-230, "no measurement is selected and swept")
        parts = self._trace.view(float)
        if not self._bits:
            return ",".join(map(_FREQUENCY.reply, parts))
        return block_reply(parts.astype(f"{'<' if self.byte_order == 'SWAP' else '>'}f{self._bits // 8}").tobytes())
