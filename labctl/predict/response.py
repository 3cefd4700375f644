"""The physical part of the predictor: a receiver's response over frequency, and a damage curve for each signal.

    effective ISR = ISR + the response's mean power over the signal's band + the signal's own offset
    Qf = the signal's curve at that effective ISR

Every signal informs the one response, and every frequency the one curve, so it can predict where nothing was measured.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from labctl.predict.features import BANDWIDTH, DELTA_F, ISR, OVERLAP, PERIOD, SIGNAL, Band, Table, Values

# Frequencies are in half bands from the middle of the working band, so that its edges are at -1 and 1.
REACH = np.array([*np.linspace(0, 1, 21), *(1 + 0.025 * np.arange(1, 9)), 1.25, 1.3, 1.4, 1.5, 1.7, 2, 2.5, 3, 4, 8])
KNOTS = np.concatenate([-REACH[:0:-1], REACH])
OFFSET_KNOTS = np.linspace(-2, 2, 25)
NEPER = math.log(10) / 10

_GAUSS = (1 + np.array([-1, 1]) / math.sqrt(3)) / 2
_USUAL = np.array([200e6, 20e-6])  # bandwidth and period
_CHUNK = 4096


def _weights(below: NDArray[np.intp], share: Values, knots: int) -> sparse.csr_array:
    """Of each knot in a linear interpolation, with a row for each place."""
    weights, columns = np.column_stack([1 - share, share]), np.column_stack([below, below + 1])
    return sparse.csr_array((weights.ravel(), columns.ravel(), 2 * np.arange(len(below) + 1)), (len(below), knots))


def place(x: Values, knots: Values) -> tuple[NDArray[np.intp], Values]:
    """The knot below each value, and the share of the way to the next. Beyond the ends, the ends."""
    position = np.interp(x, knots, np.arange(len(knots)))
    below = np.minimum(position.astype(np.intp), len(knots) - 2)
    return below, position - below


class Design:
    """What a table's points ask of the parameters. Points that differ only in level share the work."""

    def __init__(self, band: Band, codes: Values, table: Table) -> None:
        tones, self.tone = np.unique(np.where(np.arange(table.shape[1]) == ISR, 0, table), axis=0, return_inverse=True)
        self.isr_db, self.signal, width_hz = table[:, ISR], np.searchsorted(codes, table[:, SIGNAL]), band[1] - band[0]
        centre = np.clip((2 * tones[:, DELTA_F] - sum(band)) / width_hz, KNOTS[0] + 1e-3, KNOTS[-1] - 1e-3)
        half = tones[:, BANDWIDTH] / width_hz + 1e-7
        low, high = (np.clip((x[:, None] - KNOTS[:-1]) / np.diff(KNOTS), 0, 1) for x in (centre - half, centre + half))
        # Two-point Gauss quadrature over each part of a signal's band that lies between two knots.
        tone, span = (np.repeat(index, 2) for index in np.nonzero(high > low))
        low, part = low[tone, span], (high - low)[tone, span]
        self.at_nodes = _weights(span, low + part * np.resize(_GAUSS, len(span)), len(KNOTS))
        self.mean = sparse.csr_array((part * np.diff(KNOTS)[span] / (4 * half[tone]), (tone, np.arange(len(tone)))))
        sizes = tones[:, [BANDWIDTH, PERIOD]]
        terms = [np.ones(len(tones)), np.log10(np.where(sizes > 0, sizes / _USUAL, 1)), tones[:, OVERLAP] / width_hz]
        own = np.column_stack([*terms, _weights(*place(centre, OFFSET_KNOTS), len(OFFSET_KNOTS)).toarray()])
        self.offsets = ((tones[:, SIGNAL, None] == codes)[:, :, None] * own[:, None, :]).reshape(len(own), -1)


class Forecast(NamedTuple):
    """Each has a row per point, and a column per set of parameters."""

    qf: Values
    effective_db: Values
    power: Values  # here a row is a node of the quadrature


@dataclass(frozen=True, eq=False)
class Response:
    """The parameters have a column for the best fit, and then one for each draw from their posterior."""

    band: Band
    codes: Values
    curve_db: Values  # the knots of the curves
    response_db: Values  # at KNOTS
    offsets_db: Values
    curves: Values  # one signal's after another's
    noise: float  # what the fit leaves unexplained, as a standard deviation of Qf

    def forecast(self, design: Design) -> Forecast:
        power = np.exp(NEPER * np.clip(design.at_nodes @ self.response_db, -500, 500))
        gain_db = np.log(design.mean @ power) / NEPER + design.offsets @ self.offsets_db
        effective_db = design.isr_db[:, None] + gain_db[design.tone]
        below, share = place(effective_db, self.curve_db)
        below += design.signal[:, None] * len(self.curve_db)
        low, high = (np.take_along_axis(self.curves, knot, axis=0) for knot in (below, below + 1))
        return Forecast(low + share * (high - low), effective_db, power)

    def __call__(self, table: Table) -> tuple[Values, Values]:
        """Qf by each set of parameters, and the effective ISR by the best."""
        qf, effective_db = np.empty((len(table), self.curves.shape[1])), np.empty(len(table))
        for rows in (slice(first, first + _CHUNK) for first in range(0, len(table), _CHUNK)):
            forecast = self.forecast(Design(self.band, self.codes, table[rows]))
            qf[rows], effective_db[rows] = np.clip(forecast.qf, 0, 1), forecast.effective_db[:, 0]
        return qf, effective_db

    def fields(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        arrays = {name: np.array(value) for name, value in fields.items() if name not in ("band", "noise")}
        return cls(band=tuple(fields["band"]), noise=fields["noise"], **arrays)
