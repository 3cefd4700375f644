"""Qf from a trained booster.

Trees are flat between the values that they were trained on, so on a 5 dB grid they would give 14.9 dB the Qf of 10 dB.
The predictor asks them only at trained values, and interpolates linearly between those.
"""

import itertools
import json
from dataclasses import dataclass
from typing import Self

import numpy as np
import xgboost
from numpy.typing import NDArray

from labctl.predict.features import feature_matrix

Table = NDArray[np.float64]  # a row of `Inputs` per point


@dataclass(frozen=True)
class Predictor:
    booster: xgboost.Booster
    knots: dict[int, list[list[float]]]  # per signal code, the trained values of each other input

    @classmethod
    def trained_on(cls, booster: xgboost.Booster, inputs: Table) -> Self:
        by_signal = {int(code): inputs[inputs[:, 0] == code] for code in np.unique(inputs[:, 0])}
        return cls(booster, {code: [np.unique(x).tolist() for x in rows.T[1:]] for code, rows in by_signal.items()})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(content))
        return cls(
            booster, {int(code): knots for code, knots in json.loads(booster.attributes()["knots"] or "").items()}
        )

    def to_bytes(self) -> bytes:
        """XGBoost's own format, with the knots as an attribute."""
        self.booster.set_attr(knots=json.dumps(self.knots))
        return bytes(self.booster.save_raw("ubj"))

    def __call__(self, inputs: Table) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Qf, and the weighted spread of the values that it was interpolated from, which is 0 at a trained setting."""
        below, above = inputs.copy(), inputs.copy()
        for code, axes in self.knots.items():
            rows = inputs[:, 0] == code
            for column, knots in enumerate(axes, 1):
                position = np.interp(inputs[rows, column], knots, np.arange(len(knots)))
                below[rows, column] = np.take(knots, np.floor(position).astype(int))
                above[rows, column] = np.take(knots, np.ceil(position).astype(int))
        share = np.divide(inputs - below, above - below, out=np.zeros(inputs.shape), where=above > below)
        upper = np.array([(False, *corner) for corner in itertools.product((False, True), repeat=inputs.shape[1] - 1)])
        weights = np.where(upper[:, None], share, 1 - share).prod(axis=2)
        values, needed = np.zeros(weights.shape), weights > 0
        corners = np.where(upper[:, None], above, below)[needed]
        values[needed] = np.clip(self.booster.inplace_predict(feature_matrix(corners)), 0, 1)
        qf = np.clip((weights * values).sum(axis=0), 0, 1)
        return qf, np.sqrt((weights * (values - qf) ** 2).sum(axis=0))
