"""Seeded sequences of runs, stops, holds, kills, faults and outages, judged by the simulated emitters' own logs.

labctl must never report "off" for more than 3 s while an emitter is on or unreachable, and every request to turn RF off
must reach each reachable emitter within 1 s.
"""

import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.rf_safety.judge import Findings
from benchmarks.rf_safety.lab import running_lab
from benchmarks.rf_safety.sequence import Sequence


def play(home: Path, seeds: range, postgresql: str | None, *, single_session: bool) -> list[Findings]:
    """One lab takes these sequences in turn. Each breach names its seed and its steps."""
    findings = []
    with running_lab(home, postgresql, single_session=single_session) as lab:
        for seed in seeds:
            sequence = Sequence(lab, seed)
            found = sequence.play()
            found.breaches = [f"seed {seed}: {breach}, in: {', '.join(sequence.steps)}" for breach in found.breaches]
            for breach in found.breaches[:3]:
                print(breach, file=sys.stderr, flush=True)
            findings.append(found)
    return findings


def measure(folder: Path, postgresql: str | None, seeds: range = range(1000), labs: int = 6) -> dict[str, float]:
    """The labs run side by side. Every other one has single-session instruments, and every third has SQLite."""
    with ProcessPoolExecutor(labs) as pool:
        plays = [
            pool.submit(
                play, folder / str(k), seeds[k::labs], None if k % 3 == 2 else postgresql, single_session=bool(k % 2)
            )
            for k in range(labs)
        ]
        findings = [found for lab in plays for found in lab.result()]
    reach_s = [delay_s for found in findings for delay_s in found.reach_s]
    return {
        "safety_sequences": len(findings),
        "safety_breaches": sum(len(found.breaches) for found in findings),
        "safety_off_commands_timed": len(reach_s),
        "safety_off_reach_median_s": statistics.median(reach_s),
        "safety_off_reach_worst_s": max(reach_s),
        "safety_false_off_worst_s": max((s for found in findings for s in found.false_off_s), default=0),
    }
