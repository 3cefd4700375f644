"""The simulated instruments, cabled together and listening, and the bench file that describes them."""

import contextlib
import functools
import json
import threading
from collections.abc import Callable
from typing import Self

import numpy as np

from labctl.domain.simulation import Simulation
from labctl.sar.arrays import Real
from sim_instruments.echo_simulator import EchoSimulator
from sim_instruments.faults import Faults
from sim_instruments.folder_software import FolderSoftware
from sim_instruments.keysight_11713c import Keysight11713c
from sim_instruments.keysight_m9384b import KeysightM9384b
from sim_instruments.keysight_pna import KeysightPna
from sim_instruments.radar import Radar
from sim_instruments.rf.world import SECTIONS_DB, World, echo_loss_db, interference_loss_db, section_loss_db
from sim_instruments.rf_log import RfLog
from sim_instruments.rs_nrp import Nrp
from sim_instruments.rs_smw200a import Smw200a
from sim_instruments.scpi.server import ScpiServer

_LOSS_FREQUENCIES_HZ = np.array([0.1e9, *np.arange(0.25e9, 18.1e9, 0.25e9)])
_RADAR_DRIVERS = {"image": "scpi-radar", "raw": "scpi-raw-radar", "folder": "folder"}


class SimulatedBench:
    def __init__(self, simulation: Simulation | None = None) -> None:
        """Raises ValueError for a fault that it does not know, and OSError if it cannot listen or write."""
        self._options = options = simulation or Simulation()
        lock = threading.Condition()
        self.source = Smw200a(lock) if options.source == "rs-smw200a" else KeysightM9384b(lock)
        self.echo, self.combiner = EchoSimulator(lock), Keysight11713c(lock)
        self.world = World(self.source, self.echo, self.combiner)
        self.radar = Radar(lock, self.world, lambda: self.faults.count_capture())
        self.power_meter = Nrp(lock, self.world)
        self.vna = KeysightPna(lock, lambda: self.faults.count_capture())
        self._drivers = {
            "source": options.source,
            "echo": "scpi-echo",
            "combiner": "keysight-11713c",
            "radar": _RADAR_DRIVERS[options.capture],
            "power_meter": "rs-nrp",
            "vna": "keysight-pna",
        }
        self.instruments = {role: getattr(self, role) for role in self._drivers}
        self.faults: Faults = Faults(self.instruments, options.fault_rate, options.seed)
        self.faults.add(*options.faults)
        if options.log:
            self.watch(RfLog(options.log, self.world, self.source, self.echo, self.vna))
        self._running = contextlib.ExitStack()
        if options.folder:
            self._running.callback(FolderSoftware(self.radar, options.folder).stop)
        self.servers = {}
        for k, (role, instrument) in enumerate(self.instruments.items()):
            mishap, port = functools.partial(self.faults.mishap, role), options.first_port and options.first_port + k
            self.servers[role] = ScpiServer(instrument, port, mishap, self.faults.coin)
            self._running.callback(self.servers[role].stop)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._running.close()

    def watch(self, watcher: Callable[[], None]) -> None:
        """Have `watcher` called after every command to any instrument, before the next can start."""
        for instrument in self.instruments.values():
            instrument.watchers.append(watcher)

    def bench_file(self) -> str:
        sections = "".join(
            f"{name} = {_table(functools.partial(section_loss_db, name), _LOSS_FREQUENCIES_HZ[[0, -1]])}\n"
            for name in SECTIONS_DB
        )
        return (
            '# A simulated bench. Its relays and synthesisers settle at once.\necho_level = "-50 dBm"\n'
            f'settling = "0 ms"\n\n{"".join(map(self._entry, self._drivers))}'
            '[limits]\nradar_input = "15 dBm"\nsource_level = "25 dBm"\nradar_transmit = "inhibited"\n'
            'vna_level = "10 dBm"\n\n'
            '[recovery]\npause = "2 ms"\n\n'
            f"[losses]\ninterference = {_table(interference_loss_db)}\necho = {_table(echo_loss_db)}\n\n"
            f"[losses.sections]\n{sections}"
        )

    def _entry(self, role: str) -> str:
        resource, more = self.servers[role].resource, ""
        if role == "radar" and (folder := self._options.folder):
            resource, more = str(folder), 'options = { serial = "SIM00004", gain_mode = "fixed", quiet = "5 ms" }\n'
        elif self._options.fault_rate or self._options.faults:
            more = 'timeout = "300 ms"  # each injected fault may cost one\n'
        resource = json.dumps(resource, ensure_ascii=False)
        return f'[instruments.{role}]\ndriver = "{self._drivers[role]}"\nresource = {resource}\n{more}\n'


def _table(loss_db: Callable[[Real], Real], frequencies_hz: Real = _LOSS_FREQUENCIES_HZ) -> str:
    rows = zip(frequencies_hz, loss_db(frequencies_hz), strict=True)
    return "[\n" + "".join(f'    ["{hz / 1e9:g} GHz", "{db:.2f} dB"],\n' for hz, db in rows) + "]"
