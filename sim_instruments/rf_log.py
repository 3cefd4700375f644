"""A record of what reaches the radar, kept by the instruments themselves and so independent of labctl's word."""

import json
import time
from pathlib import Path

from sim_instruments.echo_simulator import EchoSimulator
from sim_instruments.generator import Generator
from sim_instruments.keysight_pna import KeysightPna
from sim_instruments.rf.world import World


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
