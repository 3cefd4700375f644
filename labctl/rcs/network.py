"""The `scm-ann` method: a network that corrects the trend of the scattering centres, learnt from back-tests."""

import contextlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from labctl.domain.errors import InputError
from labctl.rcs import perceptron
from labctl.rcs.backtest import FEWEST_POINTS, Task, split
from labctl.rcs.centres import checked_frequencies_hz, fit_centres
from labctl.rcs.levels import level_db
from labctl.rcs.sweep import Reals, Sweep

_FEWEST_TESTS, _MOST_TESTS, _MOST_POINTS = 40, 400, 400_000  # the last two bound the time of training
_SAMPLES = 16  # from each back-test; Bayesian regularisation would take its many alike samples for more evidence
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
    def from_bytes(cls, data: bytes) -> Network:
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
    usable, cause = [], "none was given"
    for sweep in sweeps:
        try:
            usable.append((checked_frequencies_hz(sweep, FEWEST_POINTS), sweep))
        except InputError as error:
            cause = str(error)
    if not usable:
        raise InputError(f"there is no sweep to train on: {cause}")
    generator = np.random.default_rng(seed)
    most = int(np.clip(_MOST_POINTS // max(len(hz) for hz, _ in usable), 3, _MOST_TESTS))
    order, tables = generator.permutation(len(usable)), []
    for index in range(min(most, max(len(usable), _FEWEST_TESTS))):
        frequency_hz, sweep = usable[order[index % len(usable)]]
        value, whole = sweep.value, index < len(usable)
        # From a few whole sweeps the network would only learn their answers by heart, so sub-bands make up the number.
        size = len(value) if whole else max(FEWEST_POINTS, int(len(value) * generator.uniform(0.5, 1)))
        band = slice(start := generator.integers(len(value) - size + 1), start + size)
        test, answer = split(frequency_hz[band], value[band], sweep.backtest_value if whole else None)
        inputs, trend_db = _inputs(test)
        table = np.column_stack([inputs, (level_db(answer) - trend_db) / _UNIT_DB])
        tables.append(generator.permutation(table)[:_SAMPLES])
    # Whole back-tests are held out: single samples drawn at random would each have near copies in training.
    tables, held = [tables[index] for index in generator.permutation(len(tables))], max(1, round(0.15 * len(tables)))
    tested, training = np.vstack(tables[:held]), np.vstack(tables[held:])
    # A sample that is exactly zero must not outweigh all the others.
    weights = perceptron.fit(training[:, :-1], training[:, -1].clip(-5, 5), generator)
    errors = tested[:, -1] - perceptron.output(weights, tested[:, :-1]), tested[:, -1]
    test_db, gtd_db = (_UNIT_DB * float(np.abs(error).mean()) for error in errors)
    return Network(tuple(weights.tolist()), min(len(usable), most), sum(map(len, tables)), test_db, gtd_db)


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
