"""Records of the RF, kept by the instruments themselves and so independent of labctl's word."""

import json
import time
from pathlib import Path
from typing import NamedTuple

from sim_instruments.echo_simulator import EchoSimulator
from sim_instruments.generator import Generator
from sim_instruments.keysight_pna import KeysightPna
from sim_instruments.rf.world import World
from sim_instruments.scpi.messages import Unit, header_pattern


class RfLog:
    """Appends a JSON line whenever an output or the peak at the radar's input changes."""

    def __init__(self, path: Path, world: World, source: Generator, echo: EchoSimulator, vna: KeysightPna) -> None:
        self._file, self._world = path.open("a", buffering=1), world
        self._source, self._echo, self._vna = source, echo, vna
        self._last: dict[str, object] = {}
        self()

    def __call__(self) -> None:
        state: dict[str, object] = {
            "source_rf": self._source.rf_on,
            "echo_rf": self._echo.rf_on,
            "vna_rf": self._vna.rf_on,
            "input_peak_dbm": self._world.input_peak_dbm(),
        }
        if state != self._last:
            self._last = state
            print(json.dumps({"time": time.time()} | state), file=self._file)


class Entry(NamedTuple):
    time: float  # as `time.monotonic` gives it
    rf_on: bool
    reachable: bool
    told_off: bool  # a command to switch the output off has just been carried out


class EmitterLog:
    """One emitter's every change of output or of reach, and every command to switch off, in memory."""

    def __init__(self, emitter: Generator | EchoSimulator | KeysightPna) -> None:
        self._emitter = emitter
        self._output = header_pattern(vars(type(emitter))["rf_on"].header)
        self.entries = [Entry(time.monotonic(), emitter.rf_on, emitter.reachable, False)]
        emitter.recorders.append(self._record)

    def _record(self, command: Unit | None) -> None:
        rf_on, reachable, last = self._emitter.rf_on, self._emitter.reachable, self.entries[-1]
        told_off = bool(command and self._output.fullmatch(command.header) and not rf_on)
        if told_off or (rf_on, reachable) != (last.rf_on, last.reachable):
            self.entries.append(Entry(time.monotonic(), rf_on, reachable, told_off))
