"""The models that come of imported tables."""

import pandas as pd
import pytest
import xgboost

from labctl.api.server import daemon
from labctl.client import Client
from labctl.domain.errors import ConflictError, InputError
from labctl.domain.requests import Query, TrainingRequest
from labctl.home import Home
from labctl.notebook import Lab
from labctl.operations.sample import Sample
from labctl.store.store import Store
from tests.rig import labctl
from tests.service.result_tables import imported, rows, table, truth

QUERY = Query(signal="cw", frequency_hz=9.05e9, isr_db=12)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with daemon(home := Home.at(tmp_path_factory.mktemp("models")), None, "127.0.0.1", 0):
        yield home


@pytest.fixture(scope="module")
def client(home):
    with Client.find(home) as client:
        yield client


def trained(client, *runs, **options):
    request = TrainingRequest(runs=[run.id for run in runs], population=3, iterations=1, **options)
    return client.model(client.wait(client.train(request)).model)


def test_only_a_model_that_is_no_worse_takes_over_unless_one_is_pinned(client, tmp_path):
    sparse = imported(client, table(tmp_path, rows([0, 30])), serial="A")
    dense = imported(client, table(tmp_path, rows(range(2, 40, 5))), serial="A")
    first, better = trained(client, sparse), trained(client, sparse, dense)
    assert (first.active, better.active, better.replaced) == (True, True, first.model)
    worse = trained(client, sparse, dense, paper=True)
    assert not worse.active and "did not become active" in worse.decision
    [prediction] = client.predict([QUERY])
    assert (prediction.model, prediction.model_origin) == (better.model, "imported")
    assert prediction.qf_predicted == pytest.approx(truth(0, 50, 12), abs=0.01)
    assert client.roll_back(better.model).model == client.predict([QUERY])[0].model == first.model
    with pytest.raises(ConflictError, match="replaced no other"):
        client.roll_back(first.model)
    client.use_model(first.model, pinned=True)
    assert f"model {first.model} is pinned" in trained(client, sparse, dense).decision
    assert client.predict([QUERY])[0].model == first.model
    client.use_model(better.model)
    other_unit = imported(client, table(tmp_path, rows([0, 30])), serial="B")
    with pytest.raises(InputError, match="are not alike"):
        trained(client, sparse, other_unit)
    assert trained(client, other_unit).active and client.model(better.model).active


def test_the_commands_train_flag_refuse_export_and_compare(client, home, tmp_path):
    run = imported(client, path := table(tmp_path, rows(range(0, 40, 8))), serial="C")
    quick = "--run", run.id, "--population", 3, "--iterations", 1
    model = labctl(home.path, "train", *quick)
    assert model["rmse"] < 0.01 < model["r2"] and model["unseen_frequencies"]["rmse"] < 0.02
    inside, outside = client.predict([QUERY, QUERY.model_copy(update={"isr_db": 60})], model["model"])
    assert (inside.extrapolated, outside.extrapolated) == (False, True)
    with pytest.raises(InputError, match="never lfm"):
        client.predict([Query(signal="lfm", frequency_hz=9e9, bandwidth_hz=3e8, isr_db=0)], model["model"])

    labctl(home.path, "model", "export", model["model"], "-o", tmp_path / "model.json")
    labctl(home.path, "predict", "--table", path, "-o", tmp_path / "out.csv", "--features", "--model", model["model"])
    frame, booster = pd.read_csv(tmp_path / "out.csv"), xgboost.Booster(model_file=tmp_path / "model.json")
    features = frame.filter(like="feature:").rename(columns=lambda name: name.removeprefix("feature:"))
    by_xgboost = (features.physical_qf + booster.inplace_predict(features)).clip(0, 1)
    assert by_xgboost.tolist() == pytest.approx(frame.qf_predicted.tolist(), abs=1e-6)

    found = labctl(home.path, "compare", *quick, "-o", tmp_path / "comparison.html")
    rmse = {algorithm["name"]: algorithm["rmse"] for algorithm in found["algorithms"]}
    assert {*rmse, *found["left_out"]} == {"DNN", "LSTM", "SVR", "XGBoost", "NRBO-XGBoost"}
    assert min(rmse.values()) == rmse["NRBO-XGBoost"] == model["rmse"]
    assert (tmp_path / "comparison.html").read_text("utf-8").count("<img") == 9 + len(rmse)


def test_repeated_rows_count_once_and_an_excluded_run_leaves_the_model(client, tmp_path):
    lines = rows([0, 15, 30])
    parts = lines[:40], lines, [(*line[:3], 7, 0.01) for line in lines[::3]]
    _, _, wrong = (imported(client, str(table(tmp_path, part)), serial="D") for part in parts)
    spoilt = trained(client)
    assert spoilt.training_points + spoilt.test_points == len(lines) + len(parts[2])
    client.exclude(wrong.id)
    mended = trained(client)
    assert mended.active and wrong.id not in mended.runs and "excluded" in mended.decision


def test_a_long_training_holds_up_no_import_and_can_be_cancelled(client, tmp_path):
    run = imported(client, table(tmp_path, rows([1, 16, 31])))
    training = client.train(TrainingRequest(runs=[run.id], paper=True))
    path = table(tmp_path, [("Gaussian noise", 0, 100, 3, 1, 1, "inf")], "I,delta_f_mhz,overlap_mhz,isr,pcc,ssim,psnr")
    assert [(point.psnr_db, point.qf) for point in client.points(imported(client, path).id)] == [(100, 1)]
    assert client.training(training.id).status == "running"
    assert client.cancel_training(training.id).status == "cancelled"


def test_rows_that_a_table_repeats_count_once_and_every_other_value_counts(client, home, tmp_path):
    lines = rows([0, 7.5])
    typo = [(*lines[0][:4], 0.0123), *lines[1:]]
    again = [(*line[:4], line[4] / 2) for line in lines]
    store, ids = Store(home), [imported(client, table(tmp_path, some), serial="U7").id for some in (typo, lines, again)]
    sample = Sample.of(store, [store.runs.detail(run_id) for run_id in ids], None)
    assert sorted(sample.qf) == pytest.approx(sorted(line[4] for line in [typo[0], *lines, *again]))


def test_two_measurements_that_agree_only_where_they_are_saturated_both_count(client, home, tmp_path):
    tables = [[(*line[:4], min(1, gain * line[4])) for line in rows([0, 20])[3:]] for gain in (2, 2.01)]
    tables = [
        [line for line in lines if line[4] == 1] + [line for line in lines if line[4] < 1][:3] for lines in tables
    ]
    store, ids = Store(home), [imported(client, table(tmp_path, lines), serial="U8").id for lines in tables]
    assert sum(Sample.of(store, [store.runs.detail(run_id) for run_id in ids], None).qf < 1) == 6


def test_a_prediction_keeps_a_tables_own_column_of_one_of_its_names_and_replaces_an_earlier_one(client, home, tmp_path):
    model = trained(client, imported(client, table(tmp_path, rows([0, 5, 10, 15])), serial="own columns"))
    (path := tmp_path / "jammers.csv").write_text("model,signal,frequency_hz,isr_db\nA,cw,9.1e9,3\n")
    path.write_text(once := client.predict_table(path, model.model).csv)
    assert client.predict_table(path, model.model).csv == once
    with Lab.find(home) as lab:
        frame = lab.predict_frame(pd.read_csv(path).set_axis([7]), model.model)
    assert frame.loc[7, ["model", "prediction_model"]].tolist() == ["A", model.model]
