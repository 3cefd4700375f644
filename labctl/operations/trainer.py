"""Trains and registers one model."""

from dataclasses import asdict

from labctl.domain.records import ModelCard
from labctl.operations.training_data import choose_runs, radar_of
from labctl.predict.features import Inputs
from labctl.predict.predictor import Predictor
from labctl.predict.training import fit
from labctl.sar.signals import SIGNALS
from labctl.scoring.quality import DEFAULT_PROFILE
from labctl.software import code_version
from labctl.store.models import ModelPoint
from labctl.store.store import Store


def train(store: Store, training_id: int) -> int:
    """Returns the new model's id."""
    request = store.trainings.request(training_id)
    runs = choose_runs(store, request)
    scored = [pair for run in runs for pair in store.points.scored(run.id, DEFAULT_PROFILE.name)]
    points, qf = [point for point, _ in scored], [score.value for _, score in scored]
    inputs = [
        Inputs(SIGNALS[setting["signal"]].code, *(setting[field] for field in Inputs._fields[1:]))
        for setting in (point.setting for point in points)
    ]
    result = fit(inputs, qf, request, lambda done: store.trainings.progress(training_id, done))
    card = ModelCard(
        origins=sorted({run.origin for run in runs if run.origin}),
        scoring_profile=DEFAULT_PROFILE.name,
        runs=[run.id for run in runs],
        code_version=code_version(),
        carrier_hz=radar_of(runs[0]).carrier_hz,
        working_band_hz=radar_of(runs[0]).working_band_hz,
        training_points=int((~result.held_out).sum()),
        test_points=int(result.held_out.sum()),
        **asdict(result.errors),
        interval_half_width=result.interval_half_width,
        hyperparameters=result.hyperparameters,
        convergence=result.convergence,
        ranges=_ranges(result.predictor),
        bandwidths_hz={
            name: sorted({point.setting["bandwidth_hz"] for point in points if point.setting["signal"] == name})
            for name in SIGNALS
        },
    )
    rows = zip([point.id for point in points], result.held_out.tolist(), qf, result.predicted.tolist(), strict=True)
    used = [ModelPoint(*row) for row in rows]
    return store.models.register("sar", store.artefacts.put([result.predictor.to_bytes()], ".ubj"), card, used)


def _ranges(predictor: Predictor) -> dict[str, dict[str, tuple[float, float]]]:
    names = {signal.code: name for name, signal in SIGNALS.items()}
    return {
        names[code]: {field: (knots[0], knots[-1]) for field, knots in zip(Inputs._fields[1:], axes, strict=True)}
        for code, axes in predictor.knots.items()
    }
