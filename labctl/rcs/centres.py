"""Scattering centres: ESPRIT's poles, refined on the exact GTD model and pruned by an information criterion."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from labctl.domain.errors import InputError
from labctl.domain.quantities import LIGHT_M_S
from labctl.rcs import esprit
from labctl.rcs.levels import error_db, level_db, median_magnitude
from labctl.rcs.sweep import Echo, Reals, Sweep

MOST_CENTRES = 64
FEWEST_POINTS = 4
_WEAKEST = 1e-6  # the least share of the echo's power that a centre must explain
_TALLEST = 1.8  # a centre that stands higher than this over the range profile near it is being cancelled by others
_CLOSEST_CELLS = 0.5  # a range cell is c / (2 bandwidth)
_MOST_INFLATION = 100  # of an amplitude's variance by its neighbours, as for a pair a twentieth of a cell apart
_SLOW = 0.01  # a step that takes less than this share off the loss is the last
_OVERSAMPLING = 4


@dataclass(frozen=True)
class Centre:
    range_m: float
    alpha: float  # the type (Table 1)
    amplitude: complex  # at the model's reference frequency
    level_db: float  # its mean power over the fitted band


@dataclass(frozen=True)
class CentreModel:
    centres: tuple[Centre, ...]  # the strongest first
    reference_hz: float  # f0: the first frequency, or mid-band if the sweep spans more than two octaves
    fit_error_db: float
    unexplained_power: float  # per sample: noise, and whatever else is not a centre

    def __call__(self, frequency_hz: Reals) -> Echo:
        """Equation 3."""
        ratio, echo = _ratio(frequency_hz, self.reference_hz), np.zeros(len(frequency_hz), complex)
        for centre in self.centres:
            phase = np.pi * (centre.alpha / 2 - 4 * frequency_hz * centre.range_m / LIGHT_M_S)
            echo += centre.amplitude * ratio**centre.alpha * np.exp(1j * phase)
        return echo

    def magnitude(self, frequency_hz: Reals) -> Reals:
        """The likely magnitude of a measurement, whose nulls the unexplained power fills."""
        return median_magnitude(self(frequency_hz), self.unexplained_power)


def checked_frequencies_hz(sweep: Sweep, fewest: int) -> Reals:
    """The even grid of a sweep that can be modelled."""
    frequency_hz, value = sweep.even_frequencies_hz(), sweep.value
    if len(value) < fewest:
        raise InputError(f"it has {len(value)} frequencies, and this needs at least {fewest}")
    if bad := np.count_nonzero(~np.isfinite(value)):
        raise InputError(f"{bad} of its {len(value)} values are not finite numbers; measure or export it again")
    return frequency_hz


def fit_centres(frequency_hz: Reals, value: Echo, centre_m: float = 0.0) -> CentreModel:
    """Ranges repeat every c / (2 step), and those nearest to `centre_m` are given. Noise alone has no centres."""
    frequency_hz = checked_frequencies_hz(Sweep.at_aspect(frequency_hz, value), FEWEST_POINTS)
    first_hz, last_hz = frequency_hz[[0, -1]]
    # Near 0 Hz, the amplitudes of different types would be orders of magnitude apart for the same echo.
    reference_hz = float(first_hz if last_hz <= 4 * first_hz else (first_hz + last_hz) / 2)
    if not (scale := np.abs(value).max()):
        return CentreModel((), reference_hz, 0.0, 0.0)
    search = _Search(np.asarray(value / scale, complex), np.log(_ratio(frequency_hz, reference_hz)))
    fit = search.run()
    span_m = LIGHT_M_S / (2 * (last_hz - first_hz) / (len(value) - 1))
    range_m = (fit.turns * span_m - centre_m + span_m / 2) % span_m + centre_m - span_m / 2
    amplitude = scale * fit.weight * fit.basis[:, 0] / np.exp(search.log_ratio[0] * fit.alpha)
    amplitude *= np.exp(-1j * np.pi * (fit.alpha / 2 - 4 * first_hz * range_m / LIGHT_M_S))
    levels = level_db(scale * fit.weight / np.sqrt(len(value)))
    centres = (
        Centre(float(range_m[k]), float(fit.alpha[k]) + 0.0, complex(amplitude[k]), float(levels[k]))
        for k in np.argsort(-levels)
    )
    unexplained = float(scale**2 * search.noise_power(fit))
    fit_error_db = error_db(level_db(median_magnitude(value - scale * fit.residual, unexplained)), value)
    return CentreModel(tuple(centres), reference_hz, fit_error_db, unexplained)


def _ratio(frequency_hz: Reals, reference_hz: float) -> Reals:
    """A sweep may start near 0 Hz, where GTD does not hold and the negative types would grow without bound."""
    return np.maximum(frequency_hz / reference_hz, 0.1)


@dataclass(frozen=True)
class _Fit:
    turns: Reals  # each range, as a fraction of the unambiguous range
    alpha: Reals
    basis: Echo  # a row of unit length for each centre (equation 19)
    gram: Echo  # of the rows
    inverse: Echo  # of that
    weight: Echo
    residual: Echo
    loss: float


class _Search:
    """Variable projection: Levenberg-Marquardt on ranges and types, with the amplitudes solved by equation 17."""

    def __init__(self, value: Echo, log_ratio: Reals) -> None:
        self.value, self.log_ratio, self.size = value, log_ratio, len(value)
        self.most = min(MOST_CENTRES, self.size // 3)
        self.floor = _WEAKEST * np.vdot(value, value).real
        self.ceiling = _TALLEST * ndimage.maximum_filter1d(self._profile(value), 2 * _OVERSAMPLING + 1, mode="wrap")
        # The derivatives of a row by range and by type, over the row. Their means would only change its amplitude.
        self.slopes = (-2j * np.pi * (np.arange(self.size) - (self.size - 1) / 2), log_ratio - log_ratio.mean())
        self.crowding_allowed = True

    def run(self) -> _Fit:
        """Centres that crowd or cancel each other are believed only if they leave nothing but noise.

        Otherwise they describe how one scatterer departs from the model, with amplitudes that mean nothing.
        """
        turns = -np.angle(esprit.poles(self.value, self.most)) / (2 * np.pi)  # equation 15
        # With as many poles as there may be centres, more than noise will be left.
        free = self._fit_from(turns) if len(turns) < self.most else None
        if free and self._crowding(free.turns, free.weight, free.inverse) is None:
            return free
        self.crowding_allowed = False
        if free and np.abs(free.inverse.diagonal()).max() < _MOST_INFLATION and self._leaves_only_noise(free):
            spaced = self._rounded(self._refine(free, types=True))
            return min(spaced, free, key=lambda fit: fit.loss + self._price(free) * len(fit.turns))
        return self._fit_from(turns)

    def _leaves_only_noise(self, fit: _Fit) -> bool:
        power = np.abs(fft.fft(fit.residual * np.hanning(self.size))) ** 2
        # In white noise the median is ln 2 of the mean.
        white = np.median(power) > (1 - 3 / np.sqrt(self.size)) * np.log(2) * power.mean()
        return bool(fit.loss < 0.01 * self.floor or (white and len(fit.turns) < self.most))

    def _crowding(self, turns: Reals, weight: Echo, inverse: Echo) -> NDArray[np.intp] | None:
        """Two centres that are too close, or else one that is being cancelled and the one that it depends on most."""
        if len(turns) < 2:
            return None
        order = np.argsort(turns % 1)
        gaps = (turns[order] - turns[before := np.roll(order, 1)]) % 1
        if gaps[k := gaps.argmin()] * self.size < _CLOSEST_CELLS:
            return np.array([order[k], before[k]])
        height = np.abs(weight) / self.ceiling[np.round(turns * len(self.ceiling)).astype(int) % len(self.ceiling)]
        if height.max() <= 1:
            return None
        return np.argsort(np.abs(inverse[height.argmax()]) ** 2 / np.abs(inverse.diagonal()))[-2:]

    def _fit_from(self, turns: Reals) -> _Fit:
        fit = self._refine(self._solve(turns, np.zeros(len(turns))), types=True)
        for _ in range(3):
            if not len(missed := self._missed(fit)):
                break
            grown = self._solve(np.append(fit.turns, missed), np.append(fit.alpha, np.zeros(len(missed))))
            grown = self._refine(grown, types=True)
            if fit.loss - grown.loss < self._price(grown) * max(1, len(grown.turns) - len(fit.turns)):
                break
            fit = grown
        return self._rounded(fit)

    def _rounded(self, fit: _Fit) -> _Fit:
        """With the types of Table 1."""
        return self._refine(self._solve(fit.turns, np.round(2 * fit.alpha) / 2), types=False)

    def _profile(self, value: Echo) -> Reals:
        profile: Reals = np.abs(fft.ifft(value, _OVERSAMPLING * self.size, norm="forward")) / np.sqrt(self.size)
        return profile

    def noise_power(self, fit: _Fit) -> float:
        return fit.loss / (self.size - 1.5 * len(fit.turns))

    def _price(self, fit: _Fit) -> float:
        """What a centre must take off the loss: BIC, with a range counted as three parameters (Djuric 1996)."""
        return float(max(2.5 * np.log(self.size) * self.noise_power(fit), self.floor))

    def _solve(self, turns: Reals, alpha: Reals) -> _Fit:
        # Two short tables of phases and a product cost a tenth of one long table.
        side = int(np.sqrt(self.size)) + 1
        phase = -2j * np.pi * turns[:, None] * np.arange(side)
        table = np.exp(phase * side)[:, :, None] * np.exp(phase)[:, None, :]
        envelope = np.exp(alpha[:, None] * self.log_ratio)
        envelope *= np.vecdot(envelope, envelope)[:, None] ** -0.5
        basis = table.reshape(len(turns), side**2)[:, : self.size] * envelope
        return self._project(turns, alpha, basis, basis.conj() @ basis.T + 1e-10 * np.eye(len(turns)))

    def _project(self, turns: Reals, alpha: Reals, basis: Echo, gram: Echo) -> _Fit:
        inverse = np.asarray(np.linalg.inv(gram), complex)
        weight = inverse @ (basis @ self.value.conj()).conj()
        residual = self.value - weight @ basis
        return _Fit(turns, alpha, basis, gram, inverse, weight, residual, float(np.vdot(residual, residual).real))

    def _missed(self, fit: _Fit) -> Reals:
        """The peaks of the residual that would pay their price, apart from the side lobes of larger ones."""
        profile = self._profile(fit.residual)
        peaks = profile == ndimage.maximum_filter1d(profile, 4 * _OVERSAMPLING + 1, mode="wrap")
        # Against the median, since the loss still holds the centres that are being looked for.
        price = self._price(replace(fit, loss=min(fit.loss, self.size * np.median(profile) ** 2 / np.log(2))))
        found = np.flatnonzero(peaks & (profile**2 > price) & (profile > 0.1 * profile.max()))
        return found[np.argsort(-profile[found])][: self.most - len(fit.turns)] / len(profile)

    def _prune(self, fit: _Fit) -> _Fit:
        """Drops, one by one, the centres that do not pay their price, and the less useful of a crowded pair."""
        kept, inverse, weight, price = np.arange(len(fit.turns)), fit.inverse, fit.weight, self._price(fit)
        while len(kept):
            worth = np.abs(weight) ** 2 / np.abs(inverse.diagonal())
            if worth[k := worth.argmin()] >= price:
                if self.crowding_allowed or (pair := self._crowding(fit.turns[kept], weight, inverse)) is None:
                    break
                k = pair[worth[pair].argmin()]
            column, rest = inverse[:, k] / inverse[k, k], np.arange(len(kept)) != k
            weight = (weight - column * weight[k])[rest]
            kept, inverse = kept[rest], (inverse - np.outer(column, inverse[k]))[rest][:, rest]
        if len(kept) == len(fit.turns):
            return fit
        return self._project(fit.turns[kept], fit.alpha[kept], fit.basis[kept], fit.gram[np.ix_(kept, kept)])

    def _refine(self, fit: _Fit, types: bool) -> _Fit:
        fit, damping = self._prune(fit), 1e-4
        for _ in range(20):
            if not (count := len(fit.turns)):
                break
            echoes = fit.weight[:, None] * fit.basis
            jacobian = np.vstack([echoes * slope for slope in self.slopes[: 1 + types]])
            overlap, flat = fit.basis.conj() @ jacobian.T, jacobian.view(float)
            curvature = flat @ flat.T - (overlap.conj().T @ fit.inverse @ overlap).real  # Kaufman's approximation
            gradient = flat @ fit.residual.view(float)
            if types:
                # A prior of unit variance holds a type at 0 where the band is too narrow to tell it.
                prior = self.noise_power(fit) / 2
                gradient[count:] -= prior * fit.alpha
                stuck = (np.abs(fit.alpha) == 1) & (fit.alpha * gradient[count:] > 0)
                curvature[count:, count:] += np.diag(prior + 1e9 * self.size * stuck)
            for _ in range(5):
                step = np.linalg.solve(curvature + np.diag(damping * curvature.diagonal() + 1e-15), gradient)
                alpha = np.clip(fit.alpha + step[count:], -1, 1) if types else fit.alpha
                if (trial := self._solve(fit.turns + step[:count], alpha)).loss < fit.loss:
                    trial = self._prune(trial)
                    if (gain := fit.loss - trial.loss + self._price(fit) * (count - len(trial.turns))) > 0:
                        break
                if gradient @ step < self._price(fit) / 20:
                    return fit
                damping = max(10 * damping, 0.01)
            else:
                break
            fit, damping = trial, damping / 10
            if len(fit.turns) == count and gain < max(self._price(fit) / 20, _SLOW * fit.loss):
                break
        return fit
