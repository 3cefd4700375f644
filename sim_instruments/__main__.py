"""The simulator process. It tells its parent the bench file, and serves until the parent lets go."""

import sys
import time

from labctl.domain.simulation import Simulation
from labctl.processes import Parent
from sim_instruments.bench import SimulatedBench

# A bench worker that outlives the parent still needs its sessions to turn RF off.
_LINGER_S = 10


def main() -> None:
    parent = Parent()
    try:
        bench = SimulatedBench(Simulation.model_validate_json(sys.argv[1]))
    except (OSError, ValueError) as error:
        parent.send({"error": f"the simulator cannot start: {error}"})
        return
    parent.send({"bench_file": bench.bench_file()})
    while parent.receive() is not None:
        pass
    parent.send({"messages": bench.faults.messages, "mishaps": bench.faults.struck})
    deadline = time.monotonic() + _LINGER_S
    while any(server.sessions for server in bench.servers.values()) and time.monotonic() < deadline:
        time.sleep(0.02)


main()
