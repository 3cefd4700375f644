"""The planners against the full grids that they replace.

A capture depends only on the seed and the setting, so a planner can be replayed over a grid's stored scores.
"""

import math
import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import EXAMPLES, finished
from benchmarks.survey import BAND, measured, off_grid, survey
from labctl.campaigns.campaign_file import Campaign
from labctl.campaigns.planners.adaptive import adapt, inputs_of
from labctl.campaigns.planners.probe import Known, Probe
from labctl.campaigns.planners.threshold import Bracket, find_thresholds
from labctl.cli.connection import own_service
from labctl.domain.documents import read_toml
from labctl.domain.interference import Interference
from labctl.domain.requests import TrainingRequest
from labctl.home import Home
from labctl.predict.features import Table, Values
from labctl.predict.response_fit import fit_response
from labctl.predict.training import fit

_TARGETS_QF = (0.3, 0.5, 0.7)
_SEEDS = range(10)
_SHARES = (4, 16)  # the budget is the survey's points over this

Scores = dict[Interference, float]


def measure(folder: Path) -> dict[str, float]:
    return thresholds(folder) | adaptive()


def thresholds(folder: Path) -> dict[str, float]:
    """A replay shares the grid's captures, so it tests only the search. The live run has noise of its own."""
    text, fields = (EXAMPLES / "threshold.toml").read_text(), read_toml(EXAMPLES / "threshold.toml")
    sweeps = text[text.index("[[sweep]]") :].replace("40 }", "40, step = 1 }")
    grid, replays = _scores(_campaign(fields), *measured("decibel_grid", f"seed = 1\n{sweeps}")), []
    for target_qf in _TARGETS_QF:
        campaign, probe = _campaign(fields, threshold={"qf": target_qf}), Probe({}, grid.__getitem__)
        assert campaign.threshold
        find_thresholds(campaign, campaign.threshold, probe)
        replays.append((campaign, probe.known))
    with own_service(Home.at(folder), "sim") as client:
        points = finished(client, client.submit(fields | {"seed": 2}))
    live: Known = {
        Interference(p.signal, p.frequency_hz, p.isr_db, p.bandwidth_hz or 0, p.period_s): p.qf for p in points
    }
    return _agreement("replayed", replays, grid) | _agreement("live", [(_campaign(fields), live)], grid)


def _agreement(name: str, searches: list[tuple[Campaign, Known]], grid: Scores) -> dict[str, float]:
    differences_db, bounds, contradicted = [], 0, 0
    for campaign, known in searches:
        assert campaign.threshold
        for tone, ladder in campaign.ladders().items():
            bracket = Bracket.of(tone, ladder.levels_db, known, campaign.threshold.qf)
            expected = _first_crossing(ladder.levels_db, [grid[s] for s in ladder.settings(tone)], bracket.target_qf)
            if isinstance(expected, float) and bracket.threshold_db is not None:
                differences_db.append(abs(bracket.threshold_db - expected))
            else:
                bounds, contradicted = bounds + 1, contradicted + (bracket.finding != expected)
    return {
        f"threshold, {name}: crossings compared": len(differences_db),
        f"threshold, {name}: largest difference (dB)": max(differences_db),
        f"threshold, {name}: bounds": bounds,
        f"threshold, {name}: bounds that the grid contradicts": contradicted,
        f"threshold, {name}: largest share of the grid's captures": max(len(k) for _, k in searches) / len(grid),
    }


def _first_crossing(levels_db: tuple[float, ...], qf: list[float], target_qf: float) -> float | str:
    if (k := next((k for k, value in enumerate(qf) if value < target_qf), None)) is None:
        return "above"
    return float(np.interp(target_qf, [qf[k], qf[k - 1]], [levels_db[k], levels_db[k - 1]])) if k else "below"


def adaptive() -> dict[str, float]:
    """Each figure is an RMSE on the off-grid points: of default training, and of its physical part alone."""
    (table, qf), fields = survey(), read_toml(EXAMPLES / "adaptive.toml")
    scores, errors = _scores(_campaign(fields), table, qf), defaultdict[str, list[tuple[float, float]]](list)
    for seed in _SEEDS:
        errors["full survey"].append(_errors(table, qf, seed))
        for share in _SHARES:
            campaign = _campaign(fields, seed=seed, adaptive={"budget": len(qf) // share})
            assert campaign.adaptive
            adapt(campaign, campaign.adaptive, probe := Probe({}, scores.__getitem__))
            picked = inputs_of(campaign, list(probe.known)), np.array(list(probe.known.values()))
            rows = np.random.default_rng(seed).choice(len(qf), len(probe.known), replace=False)
            errors[f"adaptive 1/{share}"].append(_errors(*picked, seed))
            errors[f"random 1/{share}"].append(_errors(table[rows], qf[rows], seed))
    found = {}
    for name, pairs in errors.items():
        whole, physical = zip(*pairs, strict=True)
        found |= {f"off-grid RMSE, {name}: {of.__name__}": of(whole) for of in (statistics.mean, min, max)}
        found[f"off-grid RMSE, {name}: mean of the physical part"] = statistics.mean(physical)
    for share in _SHARES:
        both = zip(errors[f"adaptive 1/{share}"], errors[f"random 1/{share}"], strict=True)
        found[f"adaptive 1/{share}: share of seeds ahead of random"] = statistics.mean(a[0] < r[0] for a, r in both)
    return found


def _errors(table: Table, qf: Values, seed: int) -> tuple[float, float]:
    fresh, true = off_grid()
    whole = fit(BAND, table, qf, TrainingRequest(seed=seed)).predictor(fresh).qf
    physical = fit_response(BAND, table, qf)(fresh)[0][:, 0]
    return math.sqrt(np.mean((whole - true) ** 2)), math.sqrt(np.mean((physical - true) ** 2))


def _campaign(fields: dict[str, Any], **changes: object) -> Campaign:
    return Campaign.parse(fields | changes, "the example")


def _scores(campaign: Campaign, table: Table, qf: Values) -> Scores:
    listed = [setting for tone, ladder in campaign.ladders().items() for setting in ladder.settings(tone)]
    by_row = dict(zip(map(tuple, table), qf.tolist(), strict=True))
    return {setting: by_row[tuple(row)] for setting, row in zip(listed, inputs_of(campaign, listed), strict=True)}
