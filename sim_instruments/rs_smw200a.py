"""Rohde & Schwarz SMW200A vector signal generator: one 20 GHz path with 2 GHz of baseband."""

import threading

import numpy as np

from labctl.domain.quantities import amplitude_of
from sim_instruments.rf.loop import Loop
from sim_instruments.rf.world import UNLOCKED_ERROR
from sim_instruments.scpi.errors import ScpiError
from sim_instruments.scpi.instrument import Instrument, Setting, command
from sim_instruments.scpi.messages import Parameter, block_reply
from sim_instruments.scpi.parameters import DB, DBM, HERTZ, Boolean, Choice, Number, Text, block
from sim_instruments.wv_file import WvFile, read_wv

_LEVEL = Number(-145, 30, DBM, decimals=2)
_CLOCK = Number(400, 2.4e9, HERTZ, decimals=3)
_ARB = "[SOURce#]:BB:ARBitrary"
_DISK_BYTES = 2**29


class Smw200a(Instrument):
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

    def __init__(self, lock: threading.Condition) -> None:
        super().__init__(lock)
        self._files: dict[str, bytes] = {}
        self._waveform: WvFile | None = None
        self._triggered = False
        self._start_s: float | None = None

    def output(self, reference_present: bool) -> Loop | None:
        """The signal at the RF connector."""
        if not self.rf_on or (self.iq_on and not self._playing):
            return None
        clock = 1.0 if self.reference == "EXT" and reference_present else 1 + UNLOCKED_ERROR
        amplitude = np.float32(amplitude_of(min(self.connector_dbm, self.limit_dbm - self._crest_db)))
        if self._waveform is None or not self.iq_on:
            return Loop(np.array([amplitude], np.complex64), 1.0, self.frequency_hz * clock)
        lines = self._waveform.lines
        return Loop(lines * amplitude, len(lines) / (self.clock_hz * clock), self.frequency_hz * clock, self._start_s)

    def pulse_trigger(self) -> None:
        """The first pulse of a capture. A waveform that is already running has no known timing against it."""
        starts = (
            self.trigger == "EGT1" and self.sequence != "AUTO" and not (self.sequence == "AAUT" and self._triggered)
        )
        self._start_s = self.delay_samples / self.clock_hz if starts else None
        self._triggered |= starts

    @property
    def _playing(self) -> bool:
        return self.arb_on and (self._triggered or self.sequence in ("AUTO", "RETR"))

    @property
    def _crest_db(self) -> float:
        return self._waveform.crest_db if self._waveform and self.iq_on and self.arb_on else 0.0

    @command("*RST")
    def reset(self) -> None:
        super().reset()
        self._waveform, self._triggered = None, False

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
        return _LEVEL.reply(round(self.connector_dbm + self.offset_db + self._crest_db, 2))

    @command("OUTPut:ALL[:STATe]")
    def _switch_all(self, state: Parameter) -> None:
        self.rf_on = Boolean().parse(state)

    @command("OUTPut:ALL[:STATe]?")
    def _all_on(self) -> str:
        return Boolean().reply(self.rf_on)

    @command("OUTPut#:PROTection:TRIPped?")
    def _tripped(self) -> str:
        return "0"

    @command("MMEMory:DATA")
    def _store(self, name: Parameter, content: Parameter) -> None:
        files = self._files | {_path(name): block(content)}
        if sum(map(len, files.values())) > _DISK_BYTES:
            raise ScpiError(-225)
        self._files = files

    @command("MMEMory:DATA?")
    def _stored(self, name: Parameter) -> bytes:
        return block_reply(self._files[self._existing(name)])

    @command("MMEMory:DELete")
    def _delete(self, name: Parameter) -> None:
        del self._files[self._existing(name)]

    def _existing(self, name: Parameter) -> str:
        for path in (_path(name), _path(name) + ".wv"):
            if path in self._files:
                return path
        raise ScpiError(-256, _path(name))

    @command(f"{_ARB}:WAVeform:SELect")
    def _select(self, name: Parameter) -> None:
        path = self._existing(name)
        waveform = read_wv(self._files[path])
        self.clock_hz = _CLOCK.parse(repr(waveform.clock_hz))
        self._waveform, self.selected, self._triggered = waveform, path, False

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


def _path(name: Parameter) -> str:
    text = Text().parse(name)
    return text if text.startswith("/") else f"/var/user/{text}"
