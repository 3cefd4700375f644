"""The SAR paper's Table 5 and its figures 11 to 22, on the user's data."""

import time
from collections.abc import Callable

import numpy as np

from labctl.cluster import dask_map
from labctl.domain.models import AlgorithmResult, Comparison
from labctl.domain.records import RunDetail
from labctl.domain.requests import TrainingRequest
from labctl.operations.comparison.page import render
from labctl.operations.sample import Sample
from labctl.operations.training_data import origins_of
from labctl.predict import rivals
from labctl.predict.evaluation import evaluate
from labctl.predict.features import PAPER_FEATURES
from labctl.predict.training import Split, fit
from labctl.store.store import Store


def compare(
    store: Store, runs: list[RunDetail], request: TrainingRequest, progress: Callable[[int], None]
) -> tuple[Comparison, str]:
    """The table, and the artefact of its report. Every algorithm has the same training and test points."""
    sample, start = Sample.of(store, runs, request.profile), time.perf_counter()
    with dask_map() as spread:
        ours = fit(sample.radar.offsets_hz, sample.table, sample.qf, request, None, progress, spread)
    seconds, split, left_out = (
        time.perf_counter() - start,
        Split.of(sample.table, paper=request.paper),
        rivals.unavailable(),
    )
    x, qf, results, predicted = sample.table[:, : len(PAPER_FEATURES)], sample.qf, [], {}
    for name, rival in rivals.RIVALS.items():
        if name in left_out:
            continue
        start = time.perf_counter()
        predicted[name] = np.clip(rival(x[~split.test], qf[~split.test], request.seed)(x[split.test]), 0, 1)
        taken, unseen = time.perf_counter() - start, None
        if split.unseen.any():
            blind = rival(x[split.folds >= 0], qf[split.folds >= 0], request.seed)
            unseen = evaluate(qf[split.unseen], np.clip(blind(x[split.unseen]), 0, 1))
        errors = dict(evaluate(qf[split.test], predicted[name]))
        results.append(AlgorithmResult(name=name, seconds=taken, unseen_frequencies=unseen, **errors))
    predicted[name := "NRBO-XGBoost"] = ours.predicted[split.test]
    results.append(
        AlgorithmResult(name=name, seconds=seconds, unseen_frequencies=ours.unseen_errors, **dict(ours.errors))
    )
    comparison = Comparison(
        runs=[run.id for run in runs],
        origins=origins_of(runs),
        scoring_profile=sample.profile,
        paper=request.paper,
        training_points=int((~split.test).sum()),
        test_points=int(split.test.sum()),
        algorithms=results,
        left_out=left_out,
    )
    return comparison, store.artefacts.put([render(comparison, sample, ours, predicted).encode()], ".html")
