"""Trains one SCM-ANN network across aspects, and lets it challenge the active one."""

from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np

from labctl.campaigns.rcs.points import sweep_of
from labctl.campaigns.retraining import FEWEST_SWEEPS
from labctl.domain.errors import InputError
from labctl.domain.models import NetworkCard
from labctl.domain.records import RunDetail
from labctl.domain.requests import TrainingRequest
from labctl.operations.rcs.results import check_whole, files_of
from labctl.operations.training_data import origins_of
from labctl.predict.features import held_out
from labctl.rcs import network
from labctl.rcs.backtest import split
from labctl.rcs.levels import error_db, level_db
from labctl.software import code_version
from labctl.store.models import Challenge, ModelPoint, NewModel
from labctl.store.points import StoredPoint
from labctl.store.runs import context_of
from labctl.store.store import Store

_MOST_SWEEPS, _MOST_JUDGED = 440, 40


def family_of(runs: Sequence[RunDetail]) -> str:
    return context_of(["rcs", sorted({run.context or "" for run in runs})])


def usable_points(store: Store, run_ids: Sequence[int], most: int = _MOST_SWEEPS) -> list[StoredPoint]:
    """Those that can be fitted and read. Artefacts' names are hashes, so the first ones are a stable random sample."""
    found: dict[bytes, tuple[int, int]] = {}
    for run_id in run_ids:
        columns = store.points.columns(run_id)
        artefacts, indices = (columns[name][columns["fitted"]][::-1] for name in ("artefact", "index"))
        names, rows = (values[:most] for values in np.unique(artefacts, return_index=True))
        found |= {name: (run_id, index) for name, index in zip(map(bytes, names), indices[rows].tolist(), strict=True)}
    points = [store.points.get(*found[name]) for name in sorted(found)[:most]]
    whole = [point for point in points if not any(map(store.artefacts.problem, files_of(point)))]
    if not whole:
        check_whole(store, points)  # which names the file
    return whole


def train(store: Store, runs: list[RunDetail], request: TrainingRequest, progress: Callable[[int], None]) -> int:
    """Returns the new model's id."""
    if request.paper or request.profile:
        raise InputError("--paper and --profile are for SAR runs")
    if len(points := usable_points(store, [run.id for run in runs])) < FEWEST_SWEEPS:
        raise InputError(
            f"a network needs {FEWEST_SWEEPS} different sweeps that can be fitted, and there are {len(points)}"
        )
    keys = np.array([[int((point.artefact or "")[:12], 16)] for point in points], float)
    spared = held_out(keys, 1)
    judged = [point for point, spare in zip(points, spared, strict=True) if spare]
    taught = [point for point, spare in zip(points, spared, strict=True) if not spare]
    trained = network.train([sweep_of(store, point) for point in taught], request.seed)
    errors_db = {point.id: _backtest_error_db(store, trained, point) for point in judged}
    progress(request.candidates)
    rows = [
        ModelPoint(point.id, point.id in errors_db, point.score.metrics["backtest_error_db"], errors_db.get(point.id))
        for point in points
        if point.score
    ]
    card = NetworkCard(
        origins=origins_of(runs),
        runs=[run.id for run in runs],
        code_version=code_version(),
        sweeps=trained.sweeps,
        test_sweeps=len(judged),
        test_error_db=fmean(errors_db.values()),
        gtd_test_error_db=fmean(row.score for row in rows if row.held_out),
    )

    def challenge(holder: int) -> Challenge:
        if problem := store.artefacts.problem(store.models.network(holder)[1]):
            return Challenge(True, f"model {holder}'s file is {problem}")
        seen = {point.point_id for point in store.models.points(holder) if not point.held_out}
        if not (fresh := [point for point in judged if point.id not in seen][:_MOST_JUDGED]):
            return Challenge(False, f"there is no sweep that neither it nor model {holder} was trained on")
        old = load_network(store, holder)
        new_db, old_db = fmean(errors_db[p.id] for p in fresh), fmean(_backtest_error_db(store, old, p) for p in fresh)
        figures = f"its back-test error is {new_db:.2f} dB against model {holder}'s {old_db:.2f} dB"
        return Challenge(new_db <= old_db, f"{figures}, on {len(fresh)} sweeps that neither was trained on")

    artefact = store.artefacts.put([trained.to_bytes()], ".json")
    return store.models.register(NewModel(family_of(runs), artefact, card, rows), challenge)


def load_network(store: Store, model_id: int) -> network.Network:
    return network.Network.from_bytes(store.artefacts.path(store.models.network(model_id)[1]).read_bytes())


def _backtest_error_db(store: Store, trained: network.Network, point: StoredPoint) -> float:
    sweep = sweep_of(store, point)
    test, answer = split(sweep.even_frequencies_hz(), sweep.value, sweep.backtest_value)
    return error_db(level_db(trained.magnitude(test)), answer)
