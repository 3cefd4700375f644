"""Starts the simulated instruments, in a process of their own."""

from labctl.domain.errors import BenchError
from labctl.domain.simulation import Simulation
from labctl.processes import Child


class Simulator(Child):
    def __init__(self, simulation: Simulation | None = None) -> None:
        super().__init__("sim_instruments", (simulation or Simulation()).model_dump_json())

    def read_bench_file(self) -> str:
        """Wait until the instruments listen, and return their bench file. Call it once."""
        reply = self.receive() or {"error": "the simulator ended as it started"}
        if "error" in reply:
            raise BenchError(reply["error"])
        return str(reply["bench_file"])
