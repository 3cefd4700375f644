"""Measures where the model is least sure, a batch at a time, until a budget or an accuracy is reached."""

import math
from dataclasses import dataclass

import numpy as np

from labctl.campaigns.campaign_file import Campaign
from labctl.campaigns.planners.options import AdaptiveOptions
from labctl.campaigns.planners.probe import Probe
from labctl.campaigns.sweeps import tone_of
from labctl.domain.interference import Interference
from labctl.predict.features import SIGNAL, Inputs, Table, Values
from labctl.predict.response import Response
from labctl.predict.response_fit import fit_response
from labctl.sar.signals import SIGNALS

_FIRST_BATCH, _LEAST_BATCH, _MOST_BATCH, _GROWTH = 24, 16, 200, 0.15
_DRAWS, _POOL = 400, 4000
_JUDGED_BATCHES = 2  # one alone can be lucky


@dataclass(frozen=True)
class Attained:
    """`rmse` is that of the last points, each as it was predicted before it was measured."""

    rmse: float | None
    accurate: bool


def adapt(campaign: Campaign, options: AdaptiveOptions, probe: Probe) -> Attained:
    survey, errors, rmse = _Survey(campaign, probe), list[Values](), None
    while survey.points_left:
        probe.foresee(survey.points_left)
        probe.rest()
        # A resumed run need not fit its early batches again.
        response = survey.fit() if len(survey.held()) <= (_JUDGED_BATCHES + 1) * _MOST_BATCH else None
        if not (batch := survey.next_batch(response)):
            break
        qf = survey.measure(batch)
        if response and (scored := ~np.isnan(qf)).any():
            errors.append((response(survey.table[batch])[0][:, 0] - qf)[scored])
            rmse = math.sqrt(np.mean(np.concatenate(errors[-_JUDGED_BATCHES:]) ** 2))
            if options.accuracy and rmse <= options.accuracy and len(errors) >= _JUDGED_BATCHES and not survey.held():
                return Attained(rmse, accurate=True)
    return Attained(rmse, accurate=False)


class _Survey:
    """The campaign's settings as the rows of a table, and those that have been picked."""

    def __init__(self, campaign: Campaign, probe: Probe) -> None:
        ladders, radar = campaign.ladders(), campaign.radar
        self._listed = [setting for tone, ladder in ladders.items() for setting in ladder.settings(tone)]
        self._row_of = {setting: row for row, setting in enumerate(self._listed)}
        self._cost = np.array([ladders[tone_of(setting)].repeats for setting in self._listed])
        self._band = radar.working_band_hz[0] - radar.carrier_hz, radar.working_band_hz[1] - radar.carrier_hz
        self._probe, self._seed = probe, campaign.seed
        self._picked, self._qf = list[int](), np.full(len(self._listed), np.nan)
        self.table, self.points_left = inputs_of(campaign, self._listed), campaign.points

    def held(self) -> list[int]:
        """What the run has measured beyond this place in the plan, as it has after a resume."""
        return [self._row_of[setting] for setting in list(self._probe.known)[len(self._picked) :]]

    def fit(self) -> Response | None:
        if not (scored := [row for row in self._picked if not np.isnan(self._qf[row])]):
            return None
        return fit_response(self._band, self.table[scored], self._qf[scored], np.unique(self.table[:, SIGNAL]), _DRAWS)

    def next_batch(self, response: Response | None) -> list[int]:
        count = len(self._picked)
        size = min(_MOST_BATCH, max(_LEAST_BATCH, round(_GROWTH * count))) if count else _FIRST_BATCH
        if len(held := self.held()) >= size:
            return held[:size]
        free = np.setdiff1d(np.flatnonzero(self._cost <= self.points_left), self._picked)
        table = self.table[pool := np.random.default_rng([self._seed, count]).permutation(free)[:_POOL]]
        picks = pool[_least_sure(response(table)[0], response.noise, size) if response else _far_apart(table, size)]
        # In the listed order, so that each waveform is uploaded once.
        return self._affordable(list(dict.fromkeys(held + sorted(self._affordable(picks.tolist()))))[:size])

    def measure(self, rows: list[int]) -> Values:
        """NaN for one that has no score."""
        self._qf[rows] = np.array([self._probe.measure(self._listed[row]) for row in rows], float)
        self._picked += rows
        self.points_left -= int(self._cost[rows].sum())
        return self._qf[rows]

    def _affordable(self, rows: list[int]) -> list[int]:
        return rows[: np.searchsorted(np.cumsum(self._cost[rows]), self.points_left, side="right")]


def inputs_of(campaign: Campaign, settings: list[Interference]) -> Table:
    rows = (campaign.setting_row(s, 0) | {"signal_code": SIGNALS[s.signal].code} for s in settings)
    return np.array([[row[name] for name in Inputs._fields] for row in rows], float)


def _far_apart(table: Table, count: int) -> list[int]:
    """For a start: each is the farthest from those before it."""
    scaled = table / (np.ptp(table, axis=0) + 1e-30) if len(table) else table
    distance, picks = np.full(len(table), np.inf), []
    for _ in range(min(count, len(table))):
        picks.append(pick := int(distance.argmax()))
        distance = np.minimum(distance, np.linalg.norm(scaled - scaled[pick], axis=1))
    return picks


def _least_sure(draws: Values, noise: float, count: int) -> list[int]:
    """Each takes the most doubt from all the rest, given those before it. Potter's update narrows the draws."""
    doubt, picks = (draws - draws.mean(axis=1, keepdims=True)) / math.sqrt(draws.shape[1]), list[int]()
    for _ in range(min(count, len(draws))):
        variance = np.sum(doubt**2, axis=1) + noise**2
        gain = np.sum(doubt @ (doubt.T @ doubt) * doubt, axis=1) / variance
        gain[picks] = -1
        picks.append(pick := int(gain.argmax()))
        doubt -= np.outer(doubt @ doubt[pick], doubt[pick]) / (variance[pick] + noise * math.sqrt(variance[pick]))
    return picks
