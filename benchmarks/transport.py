"""The transport against PyVISA's defaults, on the simulated source in another process."""

import contextlib
import tomllib

import numpy as np
import pyvisa

from benchmarks.harness import seconds
from drivers.transport import Transport
from labctl.bench.simulator import Simulator

_BYTES = 16_000_000
_READ = "MMEM:DATA? 'block'"


def measure() -> dict[str, float]:
    with contextlib.closing(Simulator()) as simulator:
        resource = tomllib.loads(simulator.read_bench_file())["instruments"]["source"]["resource"]
        with (
            contextlib.closing(Transport("source", resource)) as transport,
            pyvisa.ResourceManager("@py").open_resource(resource, read_termination="\n", timeout=60_000) as plain,
        ):
            transport.write_block("MMEM:DATA 'block',", np.random.default_rng(0).bytes(_BYTES))
            figures = {
                "block_s": seconds(lambda: transport.query_block(_READ, _BYTES), 7),
                "block_peer_s": seconds(lambda: plain.query_binary_values(_READ, datatype="B"), 7),
                "checked_write_s": seconds(lambda: transport.write("FREQ 9e9"), 51),
                "checked_write_peer_s": seconds(lambda: (plain.write("FREQ 9e9"), plain.query("SYST:ERR?")), 51),
            }
    return figures | {"block_speedup": figures["block_peer_s"] / figures["block_s"]}
