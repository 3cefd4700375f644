"""Fits the physical part by Levenberg-Marquardt, under Gaussian priors, with Laplace's posterior around the result."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from labctl.predict.features import ISR, SIGNAL, Band, Table, Values
from labctl.predict.response import KNOTS, OFFSET_KNOTS, REACH, Design, Response, place

DRAWS = 24
_MAX_POINTS = 4000  # more would add time, and little else
_STEPS, _TRIES, _FIRST_NOISE, _LEAST_NOISE = 60, 12, 0.2, 1e-3
_CURVE_STEP_DB, _MAX_CURVE_KNOTS, _BELOW_DB, _ABOVE_DB = 2.0, 48, 25.0, 8.0

# The priors. Slopes of the response are in dB per half band. The data choose between a flat and a shaped pass band.
_PASS_BAND_SLOPES, _SKIRT_SLOPE, _SLOPE_MEMORY, _STOP_BAND_DB, _ASYMMETRY = (10.0, 60.0), 90.0, 0.7, 50.0, 0.2
_SIGNAL_OFFSET_DB, _DECADE_DB, _RIPPLE_DB, _RIPPLE_MEMORY, _QUIRK_DB = 3.0, 1.0, 0.7, 0.3, 0.2
_CURVE_BEND, _OWN_CURVE = 0.004, 0.5


def _factor(covariance: Values) -> Values:
    return np.asarray(np.linalg.cholesky(covariance + 1e-10 * np.eye(len(covariance))), float)


def _response_prior(pass_band_slope: float) -> Values:
    """Its slope wanders inside the band, and afresh on the skirts. The two sides are expected to be alike."""
    middles, outside = (REACH[1:] + REACH[:-1]) / 2, REACH[:-1] >= 1
    size = np.where(outside, _SKIRT_SLOPE / middles**3, pass_band_slope)
    alike = np.exp(-np.abs(middles[:, None] - middles) / _SLOPE_MEMORY) * (outside[:, None] == outside)
    slopes = _factor(size[:, None] * alike * size)
    both, upper, lower = (np.clip(x[:, None] - REACH[:-1], 0, np.diff(REACH)) for x in (np.abs(KNOTS), KNOTS, -KNOTS))
    parts = np.hstack([both @ slopes, _ASYMMETRY * upper @ slopes, _ASYMMETRY * lower @ slopes])
    return _factor(parts @ parts.T)


def _offset_prior(signals: int) -> Values:
    """The constants sum to 0, since the curves' position stands for their mean."""
    apart, mirrored = (np.exp(-np.abs(x[:, None] - x) / _RIPPLE_MEMORY) for x in (OFFSET_KNOTS, np.abs(OFFSET_KNOTS)))
    ripple = _RIPPLE_DB**2 * (_ASYMMETRY * apart + (1 - _ASYMMETRY) * mirrored)
    own = linalg.block_diag(0, _DECADE_DB**2 * np.eye(3), ripple)
    constant = np.diag(np.arange(len(own)) == 0) * _SIGNAL_OFFSET_DB**2
    return _factor(np.kron(np.eye(signals), own) + np.kron(np.eye(signals) - 1 / signals, constant))


def _curve_prior(knots_db: Values, signals: int) -> Values:
    """The curves start flat near 1, and then bend, mostly together."""
    bends = np.maximum(0, knots_db[:, None] - knots_db[:-1]) * _CURVE_BEND * math.sqrt(knots_db[1] - knots_db[0])
    shared, own = 0.3**2 + bends @ bends.T, 0.01**2 + _OWN_CURVE**2 * bends @ bends.T
    return _factor(np.kron(np.ones((signals, signals)), shared) + np.kron(np.eye(signals), own))


@dataclass(frozen=True)
class _Model:
    """Its parameters z are scaled to have a standard normal prior."""

    blank: Response
    priors: tuple[Values, Values, Values]
    design: Design

    def at(self, z: Values) -> Response:
        parts = np.split(z.reshape(len(z), -1), np.cumsum([len(prior) for prior in self.priors[:2]]))
        response_db, offsets_db, curves = (prior @ part for prior, part in zip(self.priors, parts, strict=True))
        expected_db = -_STOP_BAND_DB * (1 - 1 / np.maximum(np.abs(KNOTS), 1) ** 2)
        return replace(
            self.blank, response_db=expected_db[:, None] + response_db, offsets_db=offsets_db, curves=1 + curves
        )

    def qf(self, z: Values) -> Values:
        return self.at(z).forecast(self.design).qf[:, 0]

    def jacobian(self, z: Values) -> tuple[Values, Values]:
        """Qf's derivative by each parameter, and by the effective ISR."""
        design, knots_db, (response_prior, offset_prior, curve_prior) = self.design, self.blank.curve_db, self.priors
        _, effective_db, power = (response := self.at(z)).forecast(design)
        below, share = place(effective_db[:, 0], knots_db)
        below, inside = (
            below + design.signal * len(knots_db),
            (knots_db[0] < effective_db) & (effective_db < knots_db[-1]),
        )
        slope = (response.curves[below + 1] - response.curves[below]) / (knots_db[1] - knots_db[0]) * inside
        by_response = (design.mean @ (design.at_nodes * power)) @ response_prior / (design.mean @ power)
        by_level = np.hstack([by_response, design.offsets @ offset_prior])[design.tone] * slope
        by_curve = curve_prior[below] * (1 - share[:, None]) + curve_prior[below + 1] * share[:, None]
        return np.hstack([by_level, by_curve]), slope[:, 0]


def fit_response(band: Band, table: Table, qf: Values, codes: Values | None = None, draws: int = DRAWS) -> Response:
    """`codes` are the signals that it must be able to predict, where the table may lack some."""
    rng, codes = np.random.default_rng(0), np.unique(table[:, SIGNAL]) if codes is None else codes
    low_db, high_db = table[:, ISR].min() - _BELOW_DB, table[:, ISR].max() + _ABOVE_DB
    knots_db = np.linspace(low_db, high_db, min(_MAX_CURVE_KNOTS, math.ceil((high_db - low_db) / _CURVE_STEP_DB) + 1))
    if len(qf) > _MAX_POINTS:
        table, qf = table[chosen := rng.choice(len(qf), _MAX_POINTS, replace=False)], qf[chosen]
    blank, design = (
        Response(band, codes, knots_db, np.empty(0), np.empty(0), np.empty(0), noise=0),
        Design(band, codes, table),
    )
    others = _offset_prior(len(codes)), _curve_prior(knots_db, len(codes))
    models = [_Model(blank, (_response_prior(slope), *others), design) for slope in _PASS_BAND_SLOPES]
    model, (_, z, factor) = min(((m, _solve(m, qf)) for m in models), key=lambda pair: pair[1][0])
    spread = linalg.solve_triangular(factor, rng.standard_normal((len(z), draws // 2)), lower=True, trans="T")
    noise = max(_LEAST_NOISE, float(np.std(qf - model.qf(z))))
    return replace(model.at(z[:, None] + np.column_stack([0 * z, spread, -spread])), noise=noise)


class _Whitening:
    """Makes the errors independent, and of unit size.

    Each signal is a little more or less harmful than any smooth response can say, at all of its levels alike. Counting
    those levels as independent evidence would make the response ripple between the measured frequencies.
    """

    def __init__(self, tone: NDArray[np.intp], slope: Values, noise: float) -> None:
        self._along, self._noise = sparse.csr_array((slope, (tone, np.arange(len(tone))))), noise
        length = np.bincount(tone, slope**2) + 1e-30
        inflation = 1 + (_QUIRK_DB / noise) ** 2 * length
        self._removed = self._along * ((1 - inflation**-0.5) / length)[:, None]
        self.log_size = len(tone) * math.log(noise) + np.log(inflation).sum() / 2

    def __call__(self, errors: Values) -> Values:
        return np.asarray((errors - self._along.T @ (self._removed @ errors)) / self._noise)


def _solve(model: _Model, qf: Values) -> tuple[float, Values, Values]:
    """Minus the log evidence, the parameters, and a Cholesky factor of their precision.

    The noise that is assumed falls step by step, so that the broad shape settles before the details.
    """
    identity = np.eye(sum(map(len, model.priors)))
    z, noise, damping = np.zeros(len(identity)), _FIRST_NOISE, 0.0
    for _ in range(_STEPS):
        jacobian, slope = model.jacobian(z)
        whiten = _Whitening(model.design.tone, slope, noise)
        jacobian, errors = whiten(jacobian), whiten(qf - model.qf(z))
        precision, gradient = jacobian.T @ jacobian + identity, jacobian.T @ errors - z
        before = cost = float(errors @ errors + z @ z)
        for _ in range(_TRIES):
            moved = z + linalg.cho_solve(linalg.cho_factor(precision + damping * identity), gradient)
            left = whiten(qf - model.qf(moved))
            if left @ left + moved @ moved < before:
                z, errors, damping, cost = moved, left, damping / 4, float(left @ left + moved @ moved)
                break
            damping = max(1.0, 8 * damping)
        factor = np.asarray(np.linalg.cholesky(precision), float)
        spent = len(z) - np.sum(linalg.lapack.dtrtri(factor, lower=True)[0] ** 2)  # the effective number of parameters
        found = max(_LEAST_NOISE, noise * max(0.5, math.sqrt(errors @ errors / max(1.0, len(qf) - spent))))
        if before - cost < max(1, 0.003 * before) and abs(found / noise - 1) < 0.05:
            break
        noise = found
    return cost / 2 + whiten.log_size + np.log(np.diag(factor)).sum(), z, factor
