"""The map of Qf, against plain sums over the points."""

import statistics
from collections import defaultdict

import numpy as np
import pytest

from labctl.domain.errors import NotFoundError
from labctl.domain.interference import Interference
from labctl.domain.qf_map import MapRequest
from labctl.domain.states import Outcome
from labctl.operations.qf_map import qf_map
from labctl.store.points import NewPoint, Score
from labctl.store.runs import NewRun
from tests.rig import CW, LFM, queue_run


def stored(store, rows):
    """Each row is a signal, a frequency, an ISR and a Qf."""
    run_id, scored = store.runs.add(NewRun({"kind": "sar", "name": "n"}, {}, len(rows), "sim")), []
    for index, (signal, hz, db, qf) in enumerate(rows):
        setting = Interference(signal, hz, db, 1e8 * (signal == "noise")).row(9e9, (8.5e9, 9.5e9), 0)
        outcome, score = (Outcome.BENCH_FAULT, None) if qf is None else (Outcome.SCORED, Score("default", {}, qf))
        scored.append((NewPoint(index, setting, outcome), score))
    store.points.commit_all(run_id, scored)
    return run_id


def values(found):
    cells = zip(found.cells.column, found.cells.row, found.cells.value, strict=True)
    return {(found.frequencies_hz[column], found.isrs_db[row]): value for column, row, value in cells}


def means(rows, wanted):
    found = defaultdict(list)
    for signal, hz, db, qf in rows:
        if signal == wanted:
            found[hz, db] += [] if qf is None else [qf]
    return {place: statistics.fmean(qfs) if qfs else None for place, qfs in found.items()}


@pytest.mark.parametrize(("seed", "frequencies"), [(0, 3), (1, 8), (2, 200)])
def test_cells_hold_the_mean_of_repeats_and_the_change_at_settings_that_both_runs_scored(store, seed, frequencies):
    rng = np.random.default_rng(seed)

    def row():
        qf = None if rng.random() < 0.2 else rng.random()
        return str(rng.choice(["cw", "noise"])), 9e9 + 1e6 * rng.integers(frequencies), 0.5 * rng.integers(5), qf

    before, after = ([row() for _ in range(150)] for _ in range(2))
    first, second = stored(store, before), stored(store, after)
    for signal, title in (("cw", "CW"), ("noise", "Noise, 100 MHz")):
        old, new = means(before, signal), means(after, signal)
        assert values(found := qf_map(store, second, MapRequest(waveform=title))) == pytest.approx(new)
        assert [after[index][1:3] for index in found.cells.point] == list(values(found))
        changes = {place: qf - old[place] for place, qf in new.items() if None not in (qf, old.get(place))}
        assert values(found := qf_map(store, second, MapRequest(waveform=title, against=first))) == pytest.approx(
            changes
        )
        assert [before[index][:3] for index in found.cells.baseline_point] == [
            (signal, *place) for place in values(found)
        ]


def test_a_large_map_keeps_a_narrow_weakness_and_a_fault_and_can_be_seen_closely(store):
    rows = [("cw", 8.5e9 + 1e5 * k, db, 0.9) for k in range(1000) for db in range(10)]
    rows[4321], rows[7777] = (*rows[4321][:3], 0.05), (*rows[7777][:3], None)
    found = qf_map(store, run_id := stored(store, rows), MapRequest())
    assert (found.merged, found.settings, found.worst, len(found.cells.point)) == (True, 10_000, 0.05, 5000)
    odd = {point: value for point, value in zip(found.cells.point, found.cells.value, strict=True) if value != 0.9}
    assert odd == {4321: 0.05, 7777: None}
    close = qf_map(store, run_id, MapRequest(near_hz=rows[4321][1]))
    assert (close.merged, len(close.cells.point), values(close)[rows[4321][1:3]]) == (False, 400, 0.05)


def test_a_run_with_no_point_yet_shows_its_planned_grid(store, bench_file):
    run_id = queue_run(store, bench_file, CW | {"isr_db": [5, 0]}, LFM)
    found = qf_map(store, run_id, MapRequest())
    assert (found.waveforms, found.isrs_db, found.opening) == (["CW", "LFM, 300 MHz, 2 µs period"], [0, 5], None)
    for ids in ((run_id, other := stored(store, [("cw", 9e9, 0, 1)])), (other, run_id)):
        assert qf_map(store, ids[0], MapRequest(against=ids[1])).waveforms == []
    with pytest.raises(NotFoundError, match="has no 'Noise'"):
        qf_map(store, run_id, MapRequest(waveform="Noise"))


def test_a_gain_does_not_hide_a_loss_in_the_same_cell(store):
    places = [("cw", 8e9 + 1e5 * k, 0) for k in range(7000)]
    before = stored(store, [(*place, 0.45) for place in places])
    after = stored(store, [(*place, {0: 0.95, 1: 0.05}.get(k, 0.45)) for k, place in enumerate(places)])
    found = qf_map(store, after, MapRequest(against=before))
    assert found.merged and (found.worst, found.cells.value[found.opening]) == pytest.approx((-0.4, -0.4))
