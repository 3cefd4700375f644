"""Trains one model of Qf, and lets it challenge the active one."""

from collections.abc import Callable

import numpy as np

from labctl.cluster import dask_map
from labctl.domain.models import ModelCard
from labctl.domain.records import RunDetail
from labctl.domain.requests import TrainingRequest
from labctl.operations.sample import Sample
from labctl.operations.training_data import origins_of
from labctl.predict.evaluation import evaluate
from labctl.predict.features import BANDWIDTH, SIGNAL, Inputs, Table, Values
from labctl.predict.predictor import Predictor
from labctl.predict.training import Fit, fit
from labctl.sar.signals import SIGNALS
from labctl.software import code_version
from labctl.store.models import Challenge, ModelPoint, NewModel
from labctl.store.runs import context_of
from labctl.store.store import Store


def train(store: Store, runs: list[RunDetail], request: TrainingRequest, progress: Callable[[int], None]) -> int:
    """Returns the new model's id."""
    sample = Sample.of(store, runs, request.profile)
    family = context_of(["sar", sorted({run.context or "" for run in runs}), sample.profile, sample.bounds])
    last = None if request.paper else store.models.active(family)
    warm_start = store.models.get(last)[0].hyperparameters if last else None
    with dask_map() as spread:
        result = fit(sample.radar.offsets_hz, sample.table, sample.qf, request, warm_start, progress, spread)
    rows = zip(sample.point_ids, result.held_out.tolist(), sample.qf.tolist(), result.predicted.tolist(), strict=True)
    artefact = store.artefacts.put([result.predictor.to_bytes()], ".ubj")
    new = NewModel(family, artefact, card := _card(sample, result, request), [ModelPoint(*row) for row in rows])
    return store.models.register(new, lambda holder: _challenge(store, holder, card, sample, result, request))


def _card(sample: Sample, result: Fit, request: TrainingRequest) -> ModelCard:
    table, trained = sample.table, sample.table[~result.held_out, SIGNAL]
    by_signal = {name: table[table[:, SIGNAL] == kind.code] for name, kind in SIGNALS.items() if kind.code in trained}
    return ModelCard(
        origins=origins_of(sample.runs),
        scoring_profile=sample.profile,
        bounds=sample.bounds,
        runs=[run.id for run in sample.runs],
        code_version=code_version(),
        paper=request.paper,
        **vars(sample.radar),
        training_points=len(trained),
        test_points=int(result.held_out.sum()),
        **dict(result.errors),
        unseen_frequencies=result.unseen_errors,
        features=result.predictor.front.names,
        trees=result.predictor.booster.num_boosted_rounds(),
        hyperparameters=result.hyperparameters,
        convergence=result.convergence,
        ranges={
            name: {field: (x.min(), x.max()) for field, x in zip(Inputs._fields[1:], rows.T[1:], strict=True)}
            for name, rows in by_signal.items()
        },
        bandwidths_hz={name: np.unique(rows[:, BANDWIDTH]).tolist() for name, rows in by_signal.items()},
    )


def _challenge(
    store: Store, holder: int, card: ModelCard, sample: Sample, result: Fit, request: TrainingRequest
) -> Challenge:
    """On the settings of either model's runs that neither was trained on."""
    old_card, artefact = store.models.get(holder)
    if problem := store.artefacts.problem(artefact):
        return Challenge(True, f"model {holder}'s file is {problem}")
    runs = [store.runs.detail(run) for run in sorted({*old_card.runs, *card.runs})]
    both = Sample.of(store, runs, request.profile, whole=True)
    trained = {point.point_id for point in store.models.points(holder) if not point.held_out}
    trained |= set(np.array(sample.point_ids)[~result.held_out].tolist())
    _, setting = np.unique(both.table, axis=0, return_inverse=True)
    fresh = ~np.isin(setting, setting[np.isin(both.point_ids, list(trained))])
    if not fresh.any():
        return Challenge(False, f"there is no point that neither it nor model {holder} was trained on")
    old = Predictor.from_bytes(store.artefacts.path(artefact).read_bytes())
    new_rmse, old_rmse = (
        evaluate(both.qf[fresh], _guess(*rival, both.table[fresh], float(both.qf.mean()))).rmse
        for rival in ((result.predictor, card), (old, old_card))
    )
    figures = f"its RMSE is {new_rmse:.4f} against model {holder}'s {old_rmse:.4f}"
    return Challenge(new_rmse <= old_rmse, f"{figures}, on {fresh.sum()} points that neither was trained on")


def _guess(predictor: Predictor, card: ModelCard, table: Table, mean_qf: float) -> Values:
    """A signal type that the model would refuse counts as a guess of the mean."""
    qf, known = np.full(len(table), mean_qf), np.isin(table[:, SIGNAL], [SIGNALS[name].code for name in card.ranges])
    if known.any():
        qf[known] = predictor(table[known]).qf
    return qf
