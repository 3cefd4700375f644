"""The planners against the full grids that they replace.

A capture depends only on the seed and the setting, so a planner is replayed over the grid's stored scores.
"""

import math
import statistics
from pathlib import Path

import numpy as np

from benchmarks.harness import EXAMPLES
from benchmarks.survey import BAND, _measured, off_grid, survey
from labctl.campaigns.campaign_file import Campaign
from labctl.campaigns.planners.adaptive import adapt, inputs_of
from labctl.campaigns.planners.probe import Probe
from labctl.campaigns.planners.threshold import Bracket, find_thresholds
from labctl.domain.documents import read_toml
from labctl.domain.interference import Interference
from labctl.domain.requests import TrainingRequest
from labctl.predict.features import Table, Values

_TARGETS_QF = (0.3, 0.5, 0.7)
_SEEDS = range(5)


def measure(folder: Path) -> dict[str, float]:
    return thresholds() | adaptive()


def thresholds() -> dict[str, float]:
    text = (EXAMPLES / "threshold.toml").read_text()
    grid = _measured("decibel_grid", "seed = 1\n" + text[text.index("[[sweep]]") :].replace("40 }", "40, step = 1 }"))
    differences_db, shares, mismatches, bounds = [], [], 0, 0
    for target_qf in _TARGETS_QF:
        campaign = Campaign.parse(read_toml(EXAMPLES / "threshold.toml") | {"threshold": {"qf": target_qf}}, "example")
        scores = _scores(campaign, *grid)
        find_thresholds(campaign, campaign.threshold, probe := Probe({}, scores.__getitem__))
        shares.append(len(probe.known) / len(scores))
        for tone, ladder in campaign.ladders().items():
            bracket = Bracket.of(tone, ladder.levels_db, probe.known, target_qf)
            expected = _first_crossing(ladder.levels_db, [scores[s] for s in ladder.settings(tone)], target_qf)
            if isinstance(expected, float) and bracket.threshold_db is not None:
                differences_db.append(abs(bracket.threshold_db - expected))
            else:
                bounds, mismatches = bounds + 1, mismatches + (bracket.finding != expected)
    return {
        "thresholds compared with the 1 dB grid": len(differences_db),
        "threshold, largest difference (dB)": max(differences_db),
        "threshold, bounds": bounds,
        "threshold, bounds that the grid contradicts": mismatches,
        "threshold, largest share of the grid's captures": max(shares),
    }


def _first_crossing(levels_db: tuple[float, ...], qf: list[float], target_qf: float) -> float | str:
    if (k := next((k for k, value in enumerate(qf) if value < target_qf), None)) is None:
        return "above"
    return float(np.interp(target_qf, [qf[k], qf[k - 1]], [levels_db[k], levels_db[k - 1]])) if k else "below"


def adaptive() -> dict[str, float]:
    (table, qf), errors = survey(), {"adaptive": list[float](), "random": list[float]()}
    for seed in _SEEDS:
        campaign = Campaign.parse(
            read_toml(EXAMPLES / "survey.toml") | {"planner": "adaptive", "seed": seed}, "example"
        )
        adapt(campaign, campaign.adaptive, probe := Probe({}, _scores(campaign, table, qf).__getitem__))
        errors["adaptive"].append(_rmse(inputs_of(campaign, list(probe.known)), np.array([*probe.known.values()])))
        rows = np.random.default_rng(seed).choice(len(qf), len(probe.known), replace=False)
        errors["random"].append(_rmse(table[rows], qf[rows]))
    found = {"adaptive, share of the survey's captures": len(probe.known) / len(qf)}
    found["off-grid RMSE, full survey"] = _rmse(table, qf)
    for name, rmse in errors.items():
        found |= {f"off-grid RMSE, {name}, {of.__name__}": of(rmse) for of in (statistics.mean, min, max)}
    return found


def _rmse(table: Table, qf: Values) -> float:
    from labctl.predict.training import fit

    fresh, true = off_grid()
    return math.sqrt(np.mean((fit(BAND, table, qf, TrainingRequest()).predictor(fresh).qf - true) ** 2))


def _scores(campaign: Campaign, table: Table, qf: Values) -> dict[Interference, float]:
    listed = [setting for tone, ladder in campaign.ladders().items() for setting in ladder.settings(tone)]
    by_row = dict(zip(map(tuple, table), qf.tolist(), strict=True))
    return {setting: by_row[tuple(row)] for setting, row in zip(listed, inputs_of(campaign, listed), strict=True)}
