"""Which model answers where none is named."""

import pytest

from labctl.domain.errors import ConflictError, InputError
from labctl.domain.requests import Query, RunChange, TableImport, TrainingRequest
from labctl.home import Home
from labctl.operations import trainer
from labctl.operations.imports import results
from labctl.operations.prediction import predict, predict_table
from labctl.store.store import Store
from tests.damage import command
from tests.service.result_tables import rows, table

C_BAND, X_BAND, NEXT_TO_X = 1, 2, 3  # each a run, and its model


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    store = Store(Home.at(folder := tmp_path_factory.mktemp("radars")))
    upload = store.artefacts.put([table(folder, rows([0, 20])).read_bytes()])
    for carrier in ("5.4 GHz", "9 GHz", "9.8 GHz"):
        run_id = store.runs.add(results.plan(store, TableImport(table=upload, radar={"carrier": carrier})))
        results.commit(store, store.runs.detail(run_id))
        request = TrainingRequest(runs=[run_id], population=3, iterations=1, paper=True)
        trainer.train(store, [store.runs.detail(run_id)], request, lambda done: None)
    return store


@pytest.fixture
def store(trained):
    for model in trained.models.all():
        trained.runs.change(model.model, RunChange(excluded=False))
        trained.models.use(model.model)
    return trained


def answering(store, *frequencies_hz, model=None, **fields):
    queries = [Query(signal="cw", frequency_hz=hz, isr_db=5, **fields) for hz in frequencies_hz]
    return [found.model for found in predict(store, model, queries, ["query"] * len(queries))]


def test_each_query_goes_to_its_own_radars_model_even_past_a_pin(store):
    store.models.use(X_BAND, pinned=True)
    assert answering(store, 5.4e9, 9e9, 10.2e9, 6.2e9) == [C_BAND, X_BAND, NEXT_TO_X, C_BAND]
    assert [model.default for model in store.models.all()] == [True] * 3
    query = "predict", "--signal", "cw", "--frequency", "5.4 GHz", "--isr-db", 5
    assert command(store.home.path, *query)["model"] == C_BAND


def test_a_query_that_fits_several_radars_or_none_is_refused_unless_a_pin_decides(store):
    with pytest.raises(InputError, match=r"several radars\. Choose with --model: 2 \(9 GHz.*, 3 \(9\.8 GHz"):
        answering(store, 9.4e9)
    with pytest.raises(InputError, match="with no frequency it could be meant for several"):
        answering(store, None, delta_f_hz=1e8)
    with pytest.raises(InputError, match="2 GHz is near no model's radar"):
        answering(store, 2e9)
    store.models.use(X_BAND, pinned=True)
    assert answering(store, 9.4e9) == answering(store, None, delta_f_hz=1e8) == [X_BAND]


def test_a_table_is_for_one_radar(store):
    content = b"signal,frequency_hz,isr_db\ncw,5.4e9,3\n"
    assert predict_table(store, None, content, "t.csv", False).model == C_BAND
    with pytest.raises(InputError, match=r"line 3: is for model 2's radar"):
        predict_table(store, None, content + b"cw,9e9,3\n", "t.csv", False)


def test_a_model_of_an_excluded_run_answers_only_when_named_and_no_other_radars_takes_over(store):
    store.runs.change(C_BAND, RunChange(excluded=True))
    with pytest.raises(ConflictError, match="model 1 was trained on run 1, which has been excluded"):
        answering(store, 5.4e9)
    model, _ = store.models.get(C_BAND)
    assert (model.default, model.excluded_runs) == (False, [1])
    assert answering(store, 5.4e9, model=C_BAND) == [C_BAND]
    store.runs.change(C_BAND, RunChange(excluded=False))
    assert answering(store, 5.4e9) == [C_BAND]
