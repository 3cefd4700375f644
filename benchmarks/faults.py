"""A 500-point run with a mishap on one message in twenty, against a clean one."""

import contextlib
from pathlib import Path

from benchmarks.harness import daemon, differing, finished, small_campaign
from labctl.bench.simulator import Simulator
from labctl.domain.simulation import Simulation


def measure(folder: Path, seed: int = 0) -> dict[str, float]:
    campaign, bench, runs = small_campaign(folder, 50), folder / "bench.toml", []
    for rate in (0, 0.05):
        with contextlib.closing(Simulator(Simulation(fault_rate=rate, seed=seed))) as simulator:
            bench.write_text(simulator.read_bench_file())
            with daemon(folder, "--bench", bench) as (_, client):
                runs.append(finished(client, client.submit(campaign)))
        tally = simulator.receive() or {}
    return {
        "faulty_points": len(runs[1]),
        "faulty_points_differing": differing(runs[1], runs[0]),
        "faulty_messages": tally["messages"],
        **{f"mishaps_{kind}": count for kind, count in tally["mishaps"].items()},
    }
