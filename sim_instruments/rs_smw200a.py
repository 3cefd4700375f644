"""Rohde & Schwarz SMW200A vector signal generator: one 20 GHz path with 2 GHz of baseband."""

from sim_instruments.generator import Generator
from sim_instruments.rf.loop import Loop
from sim_instruments.scpi.errors import ScpiError
from sim_instruments.scpi.instrument import Setting, command
from sim_instruments.scpi.messages import Parameter
from sim_instruments.scpi.parameters import DB, DBM, HERTZ, Boolean, Choice, Number, Text
from sim_instruments.wv_file import read_wv

_LEVEL = Number(-145, 30, DBM, decimals=2)
_CLOCK = Number(400, 2.4e9, HERTZ, decimals=3)
_ARB = "[SOURce#]:BB:ARBitrary"


class Smw200a(Generator):
    identity = "Rohde&Schwarz,SMW200A,1412.0000K02/SIM00001,5.30.047.29"
    options = "SMW-B13XT,SMW-B1020,SMW-B9,SMW-K525,SMW-K527"

    frequency_hz = Setting("[SOURce#]:FREQuency[:CW]", Number(100e3, 20e9, HERTZ, decimals=3), 1e9)
    connector_dbm = Setting("[SOURce#]:POWer:POWer", _LEVEL, -30.0)
    offset_db = Setting("[SOURce#]:POWer[:LEVel][:IMMediate]:OFFSet", Number(-100, 100, DB, decimals=2), 0.0)
    limit_dbm = Setting("[SOURce#]:POWer:LIMit[:AMPLitude]", _LEVEL, 30.0, kept=True)
    alc = Setting("[SOURce#]:POWer:ALC[:STATe]", Choice("AUTO", "ON", "OFF", "OFFTable", "ONSample", "ONTable"), "AUTO")
    rf_on = Setting("OUTPut#[:STATe]", Boolean(), False)
    power_on_state = Setting("OUTPut#[:STATe]:PON", Choice("OFF", "UNCHanged"), "UNCH", kept=True)
    reference = Setting("[SOURce#]:ROSCillator:SOURce", Choice("INTernal", "EXTernal"), "INT", kept=True)
    iq_on = Setting("[SOURce#]:IQ:STATe", Boolean(), False)
    iq_wideband = Setting("[SOURce#]:IQ:WBSTate", Boolean(), False)
    arb_on = Setting(f"{_ARB}:STATe", Boolean(), False)
    selected = Setting(f"{_ARB}:WAVeform:SELect", Text(), "")
    clock_hz = Setting(f"{_ARB}:CLOCk", _CLOCK, 1e6)
    sequence = Setting(f"{_ARB}[:TRIGger]:SEQuence", Choice("AUTO", "RETRigger", "AAUTo", "ARETrigger"), "AUTO")
    trigger = Setting(f"{_ARB}:TRIGger:SOURce", Choice("INTernal", "EGT1"), "INT")
    delay_samples = Setting(f"{_ARB}:TRIGger[:EXTernal]:DELay", Number(0, 2**31 - 1, decimals=2), 0.0)

    _stated_rms = 1.0

    def output(self, reference_present: bool) -> Loop | None:
        """The signal at the RF connector."""
        if not self.rf_on or (self.iq_on and not self._playing):
            return None
        return self._emit(self.connector_dbm, self._rms, reference_present)

    def pulse_trigger(self) -> None:
        """The first pulse of a capture."""
        armed = self.trigger == "EGT1" and self.sequence != "AUTO" and not (self.sequence == "AAUT" and self._triggered)
        self._start(self.delay_samples / self.clock_hz if armed else None)

    def power_cycle(self) -> None:
        with self.lock:
            rf_on = self.rf_on and self.power_on_state == "UNCH"
            super().power_cycle()
            self.rf_on = rf_on

    @property
    def _playing(self) -> bool:
        return self.arb_on and (self._triggered or self.sequence in ("AUTO", "RETR"))

    @property
    def _rms(self) -> float | None:
        return self._stated_rms if self.iq_on and self.arb_on else None

    @command("[SOURce#]:POWer[:LEVel][:IMMediate][:AMPLitude]")
    def _set_level(self, level: Parameter) -> None:
        self.connector_dbm = self._parse_level(level) - self.offset_db

    @command("[SOURce#]:POWer[:LEVel][:IMMediate][:AMPLitude]?")
    def _level(self, limit: Parameter | None = None) -> str:
        return _LEVEL.reply(round(self._parse_level(limit) if limit else self.connector_dbm + self.offset_db, 2))

    def _parse_level(self, level: Parameter) -> float:
        if level.upper() in ("DEF", "DEFAULT"):
            return -30.0
        return Number(_LEVEL.low + self.offset_db, _LEVEL.high + self.offset_db, DBM, decimals=2).parse(level)

    @command("[SOURce#]:POWer:PEP?")
    def _peak_level(self) -> str:
        return _LEVEL.reply(round(self.connector_dbm + self.offset_db + self._crest_db(self._rms), 2))

    @command("OUTPut:ALL[:STATe]")
    def _switch_all(self, state: Parameter) -> None:
        self.rf_on = Boolean().parse(state)

    @command("OUTPut:ALL[:STATe]?")
    def _all_on(self) -> str:
        return Boolean().reply(self.rf_on)

    @command("OUTPut#:PROTection:TRIPped?")
    def _tripped(self) -> str:
        return "0"

    @command("SYSTem:SERRor?")
    def _lasting_errors(self) -> str:
        errors = ['50,"External reference out of range or disconnected"'] * self.unlocked
        errors += ['110,"Output unleveled"'] * (self.rf_on and "unleveled" in self.conditions)
        return ",".join(errors) or self.no_error

    def _path(self, name: Parameter) -> str:
        text = Text().parse(name)
        path = text if text.startswith("/") else f"/var/user/{text}"
        return f"{path}.wv" if path not in self._files and f"{path}.wv" in self._files else path

    @command(f"{_ARB}:WAVeform:SELect")
    def _select(self, name: Parameter) -> None:
        file = read_wv(self._files[path := self._existing(name)])
        self.clock_hz = _CLOCK.parse(repr(file.clock_hz))
        self._waveform, self._stated_rms, self.selected, self._triggered = file.waveform, file.rms, path, False

    @command(f"{_ARB}:WAVeform:POINts?")
    def _points(self) -> str:
        return str(len(self._waveform.lines) if self._waveform else 0)

    @command(f"{_ARB}:STATe")
    def _switch_arb(self, state: Parameter) -> None:
        on = Boolean().parse(state)
        if on and self._waveform is None:
            raise ScpiError(-221, "no waveform is selected")
        self.arb_on = self.iq_on = on
        self._triggered = False

    @command(f"{_ARB}:TRIGger:EXECute")
    def _trigger_now(self) -> None:
        self._triggered |= self.trigger == "INT"

    @command(f"{_ARB}:TRIGger:ARM:EXECute")
    def _arm(self) -> None:
        self._triggered = False

    @command(f"{_ARB}:TRIGger:RMODe?")
    def _run_mode(self) -> str:
        return "RUN" if self._playing else "STOP"
