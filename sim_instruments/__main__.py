"""The simulator process. It tells its parent the bench file, and serves until the parent lets go."""

import sys
import time

from labctl.processes import Parent
from sim_instruments.bench import SimulatedBench

# A bench worker that outlives the parent still needs its sessions to turn RF off.
_LINGER_S = 10


def main() -> None:
    parent = Parent()
    try:
        bench = SimulatedBench(int(sys.argv[1]))
    except OSError as error:
        parent.send({"error": f"the simulator cannot listen from port {sys.argv[1]}: {error.strerror}"})
        return
    parent.send({"bench_file": bench.bench_file()})
    while parent.receive() is not None:
        pass
    deadline = time.monotonic() + _LINGER_S
    while any(server.sessions for server in bench.servers.values()) and time.monotonic() < deadline:
        time.sleep(0.02)


main()
