"""The cached array of a run's points always says what the database does."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labctl.domain.requests import PointFilter
from labctl.domain.states import Outcome
from labctl.home import Home
from labctl.store import columns
from labctl.store.points import NewPoint, Score
from labctl.store.references import NewReference
from labctl.store.runs import NewRun
from labctl.store.store import Store


@pytest.fixture(autouse=True)
def _small_pages(monkeypatch):
    monkeypatch.setattr(columns, "_WORTH_CACHING", 2)
    monkeypatch.setattr(columns, "_ROWS_AT_ONCE", 3)


def begin(store):
    run_id = store.runs.add(NewRun({"kind": "sar", "name": "n"}, {}, 99, "sim"))
    store.references.add(run_id, NewReference(0, "before", 0, "a"))
    return run_id


def commit(store, index, qf, **options):
    setting = {"signal": "noise" if index % 2 else "cw", "isr_db": 0.1 * index, "bandwidth_hz": None}
    outcome = Outcome.NOT_TESTED if qf is None else Outcome.SCORED
    point = NewPoint(index, setting, outcome, reference_id=1 if index > 5 else None)
    store.points.commit(1, point, None if qf is None else Score("default", {}, qf), **options)


def assert_current(store, profile=None):
    rows = [
        (p.index, p.outcome, p.setting["isr_db"], p.qf) for p in store.points.stored(1, PointFilter(profile=profile))
    ]
    found = store.points.columns(1, profile)[["index", "outcome", "isr_db", "qf"]].tolist()
    assert [(k, outcome.decode(), db, None if np.isnan(qf) else qf) for k, outcome, db, qf in found] == rows


def test_it_follows_additions_skips_voiding_retaking_and_rescoring(store):
    begin(store)
    assert_current(store)
    for index, qf in [(9, None), *((k, k / 20) for k in (*range(9), *range(10, 15)))]:
        commit(store, index, qf)
        assert_current(store)
    assert list((store.home.path / "cache").glob("points-*"))
    for index in store.points.void_after(1, 1, "drift"):
        assert_current(store)
        commit(store, index, 0.9, again=True)
    assert_current(store)
    for some in (slice(0, 4), slice(4, None)):
        store.points.add_scores(1, {point.id: Score("other", {}, 1) for point in list(store.points.stored(1))[some]})
        assert_current(store, "other")


def test_a_filter_keeps_the_points_that_lie_exactly_on_its_bounds(store):
    begin(store)
    for index in range(12):
        commit(store, index, index / 20)
    wanted = PointFilter(first=2, signal="Noise", min_isr_db=0.1 * 3, max_qf=7 / 20)
    assert [point.index for point in store.points.stored(1, wanted, page_size=2)] == [3, 5, 7]


def test_a_database_that_is_put_back_to_an_earlier_copy_is_believed_over_the_cache(tmp_path):
    begin(store := Store(Home(tmp_path)))
    store.engine.dispose()
    shutil.copy(tmp_path / "labctl.db", tmp_path / "copy")
    for qf, count in ((0.1, 8), (0.2, 8), (0.3, 4)):
        for index in range(count):
            commit(store, index, qf)
        assert_current(store)
        store.engine.dispose()
        shutil.copy(tmp_path / "copy", tmp_path / "labctl.db")


@given(
    st.lists(
        st.tuples(st.sampled_from([b"cw", b"a long name, one", b"a long name, two"]), st.sampled_from([0, 2, None]))
    )
)
def test_rows_are_numbered_by_when_their_keys_first_come_and_missing_numbers_are_alike(rows):
    table = np.array(rows, [("text", "S16"), ("number", "f8")])
    firsts, numbers = columns.distinct([table["text"], table["number"]])
    kinds = list(dict.fromkeys(rows))
    assert firsts.tolist() == [rows.index(kind) for kind in kinds]
    assert numbers.tolist() == [kinds.index(row) for row in rows]
