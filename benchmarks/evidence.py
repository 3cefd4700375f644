"""Verdicts on faulty benches against a sound one's, and the LFM's searched timing against free-running captures."""

import contextlib
import random
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import EXAMPLES
from labctl.bench.bench import Bench
from labctl.bench.bench_file import BenchFile
from labctl.bench.rig import Rig
from labctl.campaigns.runner import sweep
from labctl.campaigns.set_up import set_up
from labctl.campaigns.verdict import judge
from labctl.domain.documents import read_toml
from labctl.domain.errors import LabctlError
from labctl.domain.requests import RunRequest
from labctl.domain.simulation import Simulation
from labctl.domain.states import Stage, Status, Verdict
from labctl.home import Home
from labctl.operations.submission import prepare
from labctl.store.runs import NewRun
from labctl.store.store import Store
from sim_instruments.bench import SimulatedBench

_SMALL = {"pulse_width": "2 us", "range": "1 km", "image_rows": 48, "image_columns": 48}
_RADARS = (
    {},
    _SMALL | {"image_rows": 96, "image_columns": 96},
    {"carrier": 5.4e9, "bandwidth": 100e6, "sample_rate": 200e6, "pulse_width": "10 us", "prf": 1250, "range": "3 km"}
    | {"image_rows": 128, "image_columns": 128},
)
_FREE_CAPTURES = 40
_FAULTS = (
    *("source:loose-cable", "radar:frozen", "radar:lag") * 3,
    *("source:unleveled", "source:capped", "source:lost-lock", "source:no-trigger", "source:power-cycle"),
    *("echo:drift", "echo:no-trigger", "echo:lost-lock", "echo:dropped-connection", "combiner:scpi-error"),
    *("radar:drift", "radar:shift", "radar:autoscale", "radar:blind", "radar:latch-up", "radar:truncated-block"),
)


@contextlib.contextmanager
def _bench(simulation: Simulation) -> Iterator[BenchFile]:
    with SimulatedBench(simulation) as sim:
        fields = tomllib.loads(sim.bench_file())
        yield BenchFile.model_validate(fields | {"recovery": {"pause": "1 ms", "retries": 3}})


def _run(store: Store, file: BenchFile, fields: dict[str, Any]) -> tuple[int, Status]:
    """In this process, which is far quicker than through a service."""
    campaign, inputs = prepare(store, file, "here", RunRequest(campaign=fields | {"retrain": False}))
    run_id = store.runs.add(NewRun(campaign.model_dump(), inputs, campaign.points, "here"))
    with contextlib.closing(rig := Rig(file)):
        try:
            sweep(store, bench := Bench(rig), run_id, set_up(store, bench, store.runs.detail(run_id), "here"))
        except LabctlError:
            return run_id, Status.FAILED
    return run_id, Status.FINISHED


def _verdict(store: Store, simulation: Simulation, fields: dict[str, Any]) -> Verdict:
    with _bench(simulation) as file:
        run_id, status = _run(store, file, fields)
    return judge(store, store.runs.detail(run_id).model_copy(update={"status": status})).verdict


def _random_campaign(chance: random.Random) -> dict[str, Any]:
    """A third are out of band, where a sound radar is immune to every point."""
    offsets_hz = (0.7e9, 0.8e9, 0.9e9) if chance.random() < 1 / 3 else (0, 0.1e9, 0.3e9, 0.7e9)
    signal = chance.choice([{"signal": "cw"}, {"signal": "noise", "bandwidth": 100e6}])
    axes = {"frequency": [9e9 + hz for hz in chance.sample(offsets_hz, 3)], "isr_db": chance.sample(range(-15, 26), 4)}
    limit = {"min_qf": chance.uniform(0.3, 0.95), "max_isr_db": chance.choice(axes["isr_db"])}
    others = {"seed": chance.randrange(1000), "references": {"every": chance.choice([3, 5, 50])}, "limit": [limit]}
    return {"radar": _SMALL, "sweep": [signal | axes]} | others


def measure_verdicts(folder: Path, seeds: range = range(300)) -> dict[str, float]:
    """Each campaign runs on a sound bench and with one or two faults, from the start or from a random capture."""
    store, failing, false_passes, due, passed = Store(Home.at(folder)), 0, 0, 0, 0
    for seed in seeds:
        chance = random.Random(seed)
        fields = _random_campaign(chance)
        sound = _verdict(store, Simulation(), fields)
        points = store.points.columns(store.runs.page(limit=1)[0].id)
        [limit] = fields["limit"]
        if points["qf"][points["isr_db"] <= limit["max_isr_db"]].min(initial=1) >= limit["min_qf"]:
            due, passed = due + 1, passed + (sound == Verdict.PASS)
        faults = [
            f"{fault}@{chance.choice([0, chance.randrange(20)])}" for fault in chance.sample(_FAULTS, 1 + seed % 2)
        ]
        route = {"capture": "folder", "folder": folder / f"images-{seed}"} if seed % 5 == 0 else {}
        faulty = _verdict(store, Simulation(faults=faults, **route), fields)
        failing += sound == Verdict.FAIL
        if sound == Verdict.FAIL and faulty == Verdict.PASS:
            false_passes += 1
            print(f"seed {seed} passes with {faults}")
    return {
        "verdict_runs_failing_when_sound": failing,
        "verdict_false_passes": false_passes,
        "verdict_runs_due_to_pass": due,
        "verdict_runs_passed": passed,
    }


def measure_timing(folder: Path, seeds: range = range(1000, 1050)) -> dict[str, float]:
    """How far the default Qf lies above the 10th percentile of free-running captures."""
    store, excess = Store(Home.at(folder)), []
    with _bench(Simulation()) as file:
        for seed in sorted(seeds, key=lambda seed: seed % len(_RADARS)):
            chance, radar = random.Random(seed), _RADARS[seed % len(_RADARS)]
            carrier_hz, chirp_hz = radar.get("carrier", 9e9), radar.get("bandwidth", 300e6)
            # Round periods divide the pulse interval, which is where timing matters most.
            period_us = chance.choice([2, 5, 10, 20, 25, 40, 50, 100, round(chance.uniform(2, 100), 1)])
            lfm = {"signal": "lfm", "period": f"{period_us} us", "isr_db": chance.randrange(0, 21)}
            lfm["bandwidth"] = chirp_hz * chance.choice([0.25, 0.5, 1, 1, 2])
            lfm["frequency"] = carrier_hz + round(chirp_hz * chance.uniform(-1.1, 1.1), -6)
            runs = [{}, {"synchronise": False, "repeats": _FREE_CAPTURES}]
            timed, free = (
                store.points.columns(_run(store, file, {"radar": radar, "sweep": [lfm]} | how)[0])["qf"] for how in runs
            )
            excess.append(timed[0] - np.percentile(free, 10))
    return {
        "timing_lfms": len(excess),
        "timing_worst_excess_qf": max(excess),
        "timing_misses": sum(e > 0.03 for e in excess),
    }


def measure_overhead(folder: Path) -> dict[str, float]:
    """What controls and the timing search add to the survey's captures."""
    store, fields = Store(Home.at(folder)), read_toml(EXAMPLES / "survey.toml")
    with SimulatedBench() as sim:
        run_id, _ = _run(store, BenchFile.model_validate(tomllib.loads(sim.bench_file())), fields)
    references = [reference for reference in store.references.of_run(run_id) if reference.stage != Stage.RECOVERY]
    plain = store.runs.get(run_id).points_done + len(references)
    return {
        "survey_points_and_references": plain,
        "survey_controls": len(store.references.controls(run_id)),
        "survey_added_share": sim.faults.captures / plain - 1,
    }
