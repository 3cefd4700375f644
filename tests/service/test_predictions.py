"""The models that come of sweeps, and what they answer."""

import numpy as np
import pytest
from PIL import Image

from labctl.domain.errors import InputError
from labctl.domain.requests import Query, TrainingRequest
from tests.rig import CW, LFM, NOISE, fields, write_campaign

GRID = {"frequency": [8.6e9, 8.8e9, 9e9, 9.2e9, 9.4e9], "isr_db": [-5, 0, 5, 10, 15]}
QUICK = {"population": 3, "iterations": 1}


@pytest.fixture(scope="module")
def run(lab):
    return lab.sweep(fields(CW | GRID, NOISE | GRID))


@pytest.fixture(scope="module")
def model(lab, run):
    return lab.model(lab.wait(lab.train(TrainingRequest(runs=[run.id], **QUICK))).model)


def test_a_prediction_agrees_with_a_measurement_between_the_swept_settings(lab, model, tmp_path):
    run = lab.wait(lab.submit(write_campaign(tmp_path, NOISE | {"frequency": 9.07e9, "isr_db": 8.7})))
    by_frequency, by_offset, beyond = lab.predict(
        [
            Query(signal="noise", frequency_hz=9.07e9, bandwidth_hz=1e8, isr_db=8.7),
            Query(signal=1, delta_f_hz=7e7, overlap_hz=1e8, isr_db=8.7),
            Query(signal="cw", delta_f_hz=0, isr_db=40),
        ],
        model.model,
    )
    assert by_frequency == by_offset
    assert by_frequency.qf_predicted == pytest.approx(measured := lab.points(run.id)[0].qf, abs=0.03)
    assert by_frequency.qf_low < measured < by_frequency.qf_high
    assert (by_frequency.extrapolated, beyond.extrapolated, beyond.model_origin) == (False, True, "simulated")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"signal": "lfm", "delta_f_hz": 0, "overlap_hz": 1e8}, "never lfm"),
        ({"signal": "noise", "delta_f_hz": 0}, "bandwidth: give it or overlap"),
        ({"signal": "cw", "frequency_hz": 9.1}, "give its unit"),
        ({"signal": "cw", "frequency_hz": 9.1e9, "delta_f_hz": 0}, "the frequency makes it 100 MHz"),
    ],
)
def test_a_query_that_cannot_be_answered_is_refused(lab, model, query, message):
    with pytest.raises(InputError, match=message):
        lab.predict([Query(isr_db=0, **query)], model.model)


def test_a_bandwidth_that_was_never_swept_is_flagged(lab, tmp_path):
    sweep = NOISE | GRID | {"frequency": [8.3e9, 8.4e9, 8.8e9, 9.2e9, 9.6e9, 9.7e9]}
    run = lab.wait(lab.submit(write_campaign(tmp_path, sweep)))
    model = lab.wait(lab.train(TrainingRequest(runs=[run.id], **QUICK))).model
    widths = {"bandwidth_hz": 4e8}, {"overlap_hz": 1e8}, {"bandwidth_hz": 1e8}
    queries = [Query(signal="noise", isr_db=5, delta_f_hz=6e8, **width) for width in widths]
    assert [prediction.extrapolated for prediction in lab.predict(queries, model)] == [True, True, False]


def test_lfm_periods_are_told_apart_and_other_timings_are_not_pooled(lab, tmp_path):
    run = lab.wait(lab.submit(write_campaign(tmp_path, LFM | GRID | {"period": ["2 us", "7.3 us"]})))
    locked = lab.wait(lab.submit(write_campaign(tmp_path, LFM, clock_offset_ppm=0)))
    with pytest.raises(InputError, match="not alike"):
        lab.train(TrainingRequest(runs=[run.id, locked.id]))
    model = lab.wait(lab.train(TrainingRequest(runs=[run.id], **QUICK))).model
    points = lab.points(run.id)
    queries = [Query(**point.model_dump(include=set(Query.model_fields))) for point in points]
    errors = [abs(p.qf_predicted - point.qf) for p, point in zip(lab.predict(queries, model), points, strict=True)]
    assert np.median(errors) < 0.01 < np.median([abs(a.qf - b.qf) for a, b in zip(points, points[25:], strict=False)])
    with pytest.raises(InputError, match=r"period: .* give one"):
        lab.predict([queries[0].model_copy(update={"period_s": None})], model)


def test_an_uploaded_scene_is_swept_and_not_pooled_with_another(lab, run, tmp_path):
    (tmp_path / "my scenes").mkdir()
    scene = np.zeros((30, 90), np.uint16)
    scene[:10] = 900
    Image.fromarray(scene).save(tmp_path / "my scenes" / "top.png")
    other = lab.wait(lab.submit(write_campaign(tmp_path, scene="my scenes\\top.png", retrain=True)))
    lab.save_image(other.id, None, tmp_path / "clean.npy")
    image = np.load(tmp_path / "clean.npy")
    assert image[:18].mean() > 10 * image[25:].mean()
    training = lab.wait(lab.training(other.training))
    assert (other.status, training.status) == ("finished", "failed")
    assert "there are 1" in training.message
    with pytest.raises(InputError, match="not alike"):
        lab.train(TrainingRequest(runs=[run.id, other.id]))


def test_a_notebooks_sweep_returns_with_its_model_ready(lab):
    run = lab.sweep(fields(CW | GRID, scene="reflectors", retrain=True))
    assert lab.model(lab.training(run.training).model).runs == [run.id]
