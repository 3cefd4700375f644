"""The four simulated instruments, cabled together and listening, and the bench file that describes them."""

import threading
from collections.abc import Callable
from typing import Self

import numpy as np

from labctl.sar.arrays import Real
from sim_instruments.echo_simulator import EchoSimulator
from sim_instruments.keysight_11713c import Keysight11713c
from sim_instruments.radar import Radar
from sim_instruments.rf.world import World, echo_loss_db, interference_loss_db
from sim_instruments.rs_smw200a import Smw200a
from sim_instruments.scpi.server import ScpiServer

_DRIVERS = {"source": "rs-smw200a", "echo": "scpi-echo", "combiner": "keysight-11713c", "radar": "scpi-radar"}
_LOSS_FREQUENCIES_HZ = np.array([0.1e9, *np.arange(0.25e9, 18.1e9, 0.25e9)])


class SimulatedBench:
    def __init__(self, first_port: int = 0) -> None:
        """The instruments listen on four ports from `first_port`, or on free ones."""
        lock = threading.Condition()
        self.source, self.echo, self.combiner = Smw200a(lock), EchoSimulator(lock), Keysight11713c(lock)
        self.radar = Radar(lock, World(self.source, self.echo, self.combiner))
        self.servers = {
            role: ScpiServer(getattr(self, role), first_port and first_port + k) for k, role in enumerate(_DRIVERS)
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for server in self.servers.values():
            server.stop()

    def bench_file(self) -> str:
        instruments = "".join(
            f'[instruments.{role}]\ndriver = "{driver}"\nresource = "{self.servers[role].resource}"\n\n'
            for role, driver in _DRIVERS.items()
        )
        return (
            '# A simulated bench. Its relays and synthesisers settle at once.\necho_level = "-50 dBm"\n'
            f'settling = "0 ms"\n\n{instruments}[limits]\nradar_input = "15 dBm"\nsource_level = "25 dBm"\n\n'
            f"[losses]\ninterference = {_table(interference_loss_db)}\necho = {_table(echo_loss_db)}\n"
        )


def _table(loss_db: Callable[[Real], Real]) -> str:
    rows = zip(_LOSS_FREQUENCIES_HZ, loss_db(_LOSS_FREQUENCIES_HZ), strict=True)
    return "[\n" + "".join(f'    ["{hz / 1e9:g} GHz", "{db:.2f} dB"],\n' for hz, db in rows) + "]"
