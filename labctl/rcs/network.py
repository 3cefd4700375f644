"""The `scm-ann` method: a network that corrects the trend of the scattering centres, learnt from back-tests."""

import contextlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from labctl.domain.errors import InputError
from labctl.rcs import perceptron
from labctl.rcs.backtest import Task, split
from labctl.rcs.centres import checked_frequencies_hz, fit_centres
from labctl.rcs.levels import level_db
from labctl.rcs.sweep import Reals, Sweep

_MOST_SWEEPS, _MOST_POINTS, _MOST_SAMPLES = 400, 200_000, 6000  # these bound the time of training
_FEWEST_POINTS = 8  # which leave one sample each to train, validate and test
_INPUTS = 5
_UNIT_DB = 10.0


@dataclass(frozen=True)
class Network:
    weights: tuple[float, ...]
    sweeps: int  # that it was trained, validated and tested on
    samples: int
    test_error_db: float  # mean absolute, on the 15% of samples that took no part in training
    gtd_test_error_db: float  # of the uncorrected trend, on the same

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Network":
        with contextlib.suppress(ValueError, TypeError, KeyError):
            fields = json.loads(data)
            if len(weights := tuple(map(float, fields["weights"]))) == perceptron.weight_count(_INPUTS):
                return cls(**fields | {"weights": weights})
        raise InputError("it is not an SCM-ANN network of this version; train the model again")

    def magnitude(self, task: Task) -> Reals:
        inputs, trend_db = _inputs(task)
        return 10 ** ((trend_db + _UNIT_DB * perceptron.output(np.array(self.weights), inputs)) / 20)


def train(sweeps: Sequence[Sweep], seed: int = 0) -> Network:
    """From the back-test of each sweep, so from nothing beyond its band. Sweeps that cannot be fitted are left out."""
    tests, cause = [], "none was given"
    for sweep in sweeps:
        try:
            tests.append(split(checked_frequencies_hz(sweep, _FEWEST_POINTS), sweep.value))
        except InputError as error:
            cause = str(error)
    if not tests:
        raise InputError(f"there is no sweep to train on: {cause}")
    generator = np.random.default_rng(seed)
    most = np.clip(_MOST_POINTS // max(len(test.value) for test, _ in tests), 1, _MOST_SWEEPS)
    tests = [tests[index] for index in np.sort(generator.permutation(len(tests))[:most])]
    rows = []
    for test, answer in tests:
        inputs, trend_db = _inputs(test)
        rows.append(np.column_stack([inputs, (level_db(answer) - trend_db) / _UNIT_DB]))
    table = np.vstack(rows)
    table = table[np.sort(generator.permutation(len(table))[:_MOST_SAMPLES])]
    # 70%, 15% and 15%, in runs: single samples drawn at random would each have near copies in training.
    runs = np.array_split(table, min(20, len(table)))
    runs, held = [runs[index] for index in generator.permutation(len(runs))], max(1, round(0.15 * len(runs)))
    tested, validation, training = (np.vstack(part) for part in (runs[:held], runs[held : 2 * held], runs[2 * held :]))
    # A sample that is exactly zero must not outweigh all the others.
    weights = perceptron.fit(*((part[:, :-1], part[:, -1].clip(-5, 5)) for part in (training, validation)), generator)
    errors = tested[:, -1] - perceptron.output(weights, tested[:, :-1]), tested[:, -1]
    test_db, gtd_db = (_UNIT_DB * float(np.abs(error).mean()) for error in errors)
    return Network(tuple(weights.tolist()), len(tests), len(table), test_db, gtd_db)


def _inputs(task: Task) -> tuple[Reals, Reals]:
    """The network's inputs at each new frequency, and the trend that it corrects.

    As in the paper: the ordinal number, which on an even step is also the frequency; the trend; and the real and the
    reconstructed level of a measured sample, here the one that mirrors it about the band's edge. The fit error is
    added, and levels are relative to the band's median, so that one network serves many aspects.
    """
    model, measured_db = fit_centres(task.frequency_hz, task.value), level_db(task.value)
    mirrored = np.maximum(len(task.value) - 1 - np.arange(len(task.new_hz)), 0)
    trend_db = level_db(model.magnitude(task.new_hz))
    levels_db = np.array([trend_db, measured_db[mirrored], level_db(model.magnitude(task.frequency_hz[mirrored]))])
    levels = np.vstack([levels_db - np.median(measured_db), np.full(len(trend_db), model.fit_error_db)]) / _UNIT_DB
    return np.column_stack([4 * task.reach - 1, *levels.clip(-5, 5)]), trend_db
