"""Keysight 11713C driver. Bank 1 moves an 8494H (X), an 8496H (Y), and the switches of the two paths."""

import itertools
import re
import threading

from sim_instruments.rf.world import SECTIONS_DB, Routing
from sim_instruments.scpi.errors import ScpiError
from sim_instruments.scpi.instrument import Instrument, Setting, command
from sim_instruments.scpi.messages import Parameter
from sim_instruments.scpi.parameters import Choice, Integer

_SECTIONS_DB = {"NA": (), "AG8494": (1, 2, 4, 4), "AG8495": (10, 20, 40), "AG8496": (10, 20, 40, 40)}
_MODEL = Choice("NA", "AG8494g", "AG8495g", "AG8496g")
_X, _Y = range(101, 105), range(105, 109)
_FITTED = dict(zip([*_X, *_Y], SECTIONS_DB, strict=True))
_INTERFERENCE_SWITCH, _ECHO_SWITCH = 109, 110
_CHANNELS = [*range(101, 111), *range(201, 211)]


class Keysight11713c(Instrument):
    identity = "Keysight Technologies,11713C,SIM00003,1.05"
    no_error = '+0,"No error"'

    supply = Setting("CONFigure:BANK#", Choice("OFF", "P5v", "P15v", "P24v", "USER"), "OFF", kept=True)
    model_x = Setting("CONFigure:BANK#:X", _MODEL, "NA", kept=True)
    model_y = Setting("CONFigure:BANK#:Y", _MODEL, "NA", kept=True)

    def __init__(self, lock: threading.Condition) -> None:
        super().__init__(lock)
        self._commanded = set(_FITTED)
        self._closed = set(_FITTED)
        self._cycles = dict.fromkeys(_CHANNELS, 0)

    def routing(self) -> Routing:
        """Where the relays really are. Without their 24 V they stay put, whatever the queries say."""
        sections = frozenset(name for channel, name in _FITTED.items() if channel in self._closed)
        return Routing(sections, _INTERFERENCE_SWITCH in self._closed, _ECHO_SWITCH in self._closed)

    def _drive(self, commanded: set[int]) -> None:
        self._commanded = commanded
        if self.supply == "P24":
            for channel in commanded - self._closed:
                self._cycles[channel] += 1
            self._closed = commanded

    def _attenuate(self, model: str, channels: range, value: Parameter) -> None:
        sections = dict(zip(channels, _SECTIONS_DB[model], strict=False))
        if not sections:
            raise ScpiError(-221, "no attenuator model is configured")
        wanted_db = Integer(0, sum(sections.values())).parse(value)
        for count in range(len(sections) + 1):
            for chosen in itertools.combinations(sections, count):
                if sum(sections[channel] for channel in chosen) == wanted_db:
                    self._drive(self._commanded - set(channels) | set(chosen))
                    return
        raise ScpiError(-224, f"{model} has no step of {wanted_db} dB")

    def _attenuation(self, model: str, channels: range) -> str:
        return str(
            sum(db for channel, db in zip(channels, _SECTIONS_DB[model], strict=False) if channel in self._commanded)
        )

    @command("*RST")
    def reset(self) -> None:
        super().reset()
        self._drive(set(_FITTED))

    @command("ATTenuator:BANK#:X")
    def _set_x(self, value: Parameter) -> None:
        self._attenuate(self.model_x, _X, value)

    @command("ATTenuator:BANK#:Y")
    def _set_y(self, value: Parameter) -> None:
        self._attenuate(self.model_y, _Y, value)

    @command("ATTenuator:BANK#:X?")
    def _x(self) -> str:
        return self._attenuation(self.model_x, _X)

    @command("ATTenuator:BANK#:Y?")
    def _y(self) -> str:
        return self._attenuation(self.model_y, _Y)

    @command("[ROUTe]:CLOSe")
    def _close(self, channels: Parameter) -> None:
        self._drive(self._commanded | set(_channel_list(channels)))

    @command("[ROUTe]:OPEn")
    def _open(self, channels: Parameter) -> None:
        self._drive(self._commanded - set(_channel_list(channels)))

    @command("[ROUTe]:CLOSe?")
    def _are_closed(self, channels: Parameter) -> str:
        return ",".join(str(int(channel in self._commanded)) for channel in _channel_list(channels))

    @command("[ROUTe]:OPEn?")
    def _are_open(self, channels: Parameter) -> str:
        return ",".join(str(int(channel not in self._commanded)) for channel in _channel_list(channels))

    @command("DIAGnostic:RELay:CYCles?")
    def _wear(self, channels: Parameter) -> str:
        return ",".join(str(self._cycles[channel]) for channel in _channel_list(channels))


def _channel_list(parameter: Parameter) -> list[int]:
    """The channels of "(@101:104,109)"."""
    text = "".join(parameter.split()) if isinstance(parameter, str) else ""
    if not re.fullmatch(r"\(@[0-9]{3}(:[0-9]{3})?(,[0-9]{3}(:[0-9]{3})?)*\)", text):
        raise ScpiError(-104, "a channel list is needed")
    spans = [(int(span[:3]), int(span[-3:])) for span in text[2:-1].split(",")]
    if not all(first in _CHANNELS and last in _CHANNELS and first <= last for first, last in spans):
        raise ScpiError(-222, text)
    return [channel for first, last in spans for channel in _CHANNELS if first <= channel <= last]
