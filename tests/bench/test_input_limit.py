"""The simulator, not labctl, says what reaches the radar, after every single command."""

import contextlib

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from labctl.domain.errors import InputError
from labctl.domain.simulation import Simulation
from labctl.home import Home
from labctl.store.store import Store
from sim_instruments.bench import SimulatedBench
from tests.rig import file_of, run_here

SHAPES = [
    {"signal": "cw"},
    {"signal": "noise", "bandwidth": "20 MHz"},
    {"signal": "noise", "bandwidth": "1 GHz"},
    {"signal": "lfm", "bandwidth": "800 MHz", "period": "2 us"},
]
MISHAPS = [f"{role}:{kind}" for role in ("source", "echo", "combiner") for kind in ("power-cycle", "scpi-error")]
# Each ISR is given by how far its mean power lies below the limit: often just under, and sometimes far.
HEADROOMS_DB = st.lists(st.floats(0.3, 14) | st.floats(14, 100), min_size=1, max_size=3)
SWEEPS = st.lists(st.tuples(st.sampled_from(SHAPES), st.floats(2e9, 16e9), HEADROOMS_DB), min_size=1, max_size=3)


@pytest.mark.parametrize("source", ["rs-smw200a", "keysight-m9384b"])
def test_the_radars_input_never_passes_the_limit(tmp_path, source):
    store, peaks_dbm, closest_db = Store(Home(tmp_path)), [], []
    with SimulatedBench(Simulation(source=source)) as sim:
        sim.watch(lambda: peaks_dbm.append(sim.world.input_peak_dbm() or -999))

        @settings(max_examples=40)
        @given(SWEEPS, st.floats(-25, 8), st.floats(13, 40), st.integers(0, 3), st.none() | st.sampled_from(MISHAPS))
        def holds(sweeps, limit_dbm, echo_headroom_db, seed, mishap):
            # As an earlier user may have left it: flat out, with no attenuation, and only the RF switch off.
            sim.source.values[vars(type(sim.source)).get("connector_dbm") or vars(type(sim.source))["level_dbm"]] = 25
            sim.combiner._commanded = sim.combiner._closed = {109, 110}
            sim.faults.add(*[f"{mishap}@{sim.faults.captures + 4}"] * bool(mishap))
            peaks_dbm.clear()
            tables = [
                shape | {"frequency": round(hz), "isr_db": [echo_headroom_db - below_db for below_db in headrooms_db]}
                for shape, hz, headrooms_db in sweeps
            ]
            bench, others = file_of(sim, limits={"radar_input": limit_dbm}), {"seed": seed, "references": {"before": 3}}
            with contextlib.suppress(InputError):
                run_here(store, bench, *tables, echo_level=limit_dbm - echo_headroom_db, **others)
            closest_db.append(limit_dbm - max(peaks_dbm, default=-999))
            assert closest_db[-1] >= 0

        # Many draws are rightly refused, and they change with the source's constants. These always run.
        for shape, headroom_db in zip(SHAPES, (1.5, 14, 14, 2), strict=True):
            for mishap in (None, "source:power-cycle"):
                holds = example([(shape, 9e9, [headroom_db, 40])], 0, 30, 0, mishap)(holds)
        holds()
    assert sum(margin_db < 100 for margin_db in closest_db) >= 10 and min(closest_db) < 3
