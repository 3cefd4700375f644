"""Qf for signals that were not measured."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from labctl.domain.errors import InputError
from labctl.domain.records import Model, PredictedTable, Prediction
from labctl.domain.requests import Query
from labctl.domain.tables import csv_text
from labctl.operations.signal_queries import RadarBand, signal_of
from labctl.operations.signal_table import read_signal_table
from labctl.predict.features import Inputs
from labctl.predict.predictor import Predictor
from labctl.sar.signals.waveform import SignalType
from labctl.store.store import Store

_FAMILIAR_BANDWIDTH_RATIO = 1.25
_ADDED_COLUMNS = ("qf_predicted", "qf_low", "qf_high", "extrapolated", "model", "model_origin", "scoring_profile")


@lru_cache(maxsize=4)
def _predictor(path: Path) -> Predictor:
    return Predictor.from_bytes(path.read_bytes())


def predict(store: Store, model_id: int | None, queries: Sequence[Query], names: Sequence[str]) -> list[Prediction]:
    """`names` says what to call each query in a message."""
    model, artefact = store.models.get(model_id)
    described = []
    for query, name in zip(queries, names, strict=True):
        try:
            described.append(_describe(query, model))
        except ValueError as error:
            raise InputError(f"{name}: {error}") from None
    qf, spread = _predictor(store.artefacts.path(artefact))(np.array([inputs for _, inputs in described], float))
    margins = model.interval_half_width + spread
    origin = "+".join(model.origins)
    return [
        Prediction(
            signal=signal.name,
            delta_f_hz=inputs.delta_f_hz,
            overlap_hz=inputs.overlap_hz,
            isr_db=inputs.isr_db,
            qf_predicted=value,
            qf_low=max(0.0, value - margin),
            qf_high=min(1.0, value + margin),
            period_s=inputs.period_s,
            extrapolated=not _is_familiar(query, signal, inputs, model),
            model=model.model,
            model_origin=origin,
            scoring_profile=model.scoring_profile,
        )
        for query, (signal, inputs), value, margin in zip(
            queries, described, qf.tolist(), margins.tolist(), strict=True
        )
    ]


def _is_familiar(query: Query, signal: SignalType, inputs: Inputs, model: Model) -> bool:
    """Each input is in the trained range, and together they describe a signal about as wide as one that was swept."""
    if not all(low <= getattr(inputs, field) <= high for field, (low, high) in model.ranges[signal.name].items()):
        return False
    for swept_hz in model.bandwidths_hz[signal.name]:
        widths_hz = swept_hz / _FAMILIAR_BANDWIDTH_RATIO, swept_hz * _FAMILIAR_BANDWIDTH_RATIO
        low_hz, high_hz = (_band(model).overlap_hz(inputs.delta_f_hz, width_hz) for width_hz in widths_hz)
        if low_hz <= inputs.overlap_hz <= high_hz and widths_hz[0] <= (query.bandwidth_hz or swept_hz) <= widths_hz[1]:
            return True
    return False


def _band(model: Model) -> RadarBand:
    return RadarBand(model.carrier_hz, model.working_band_hz)


def _describe(query: Query, model: Model) -> tuple[SignalType, Inputs]:
    if (signal := signal_of(query)).name not in model.ranges:
        raise ValueError(f"signal: model {model.model} has seen only {', '.join(model.ranges)}, never {signal.name}")
    delta_f_hz, overlap_hz = _band(model).place(signal, query)
    if not signal.has_bandwidth:
        return signal, Inputs(signal.code, delta_f_hz, 0.0, query.isr_db)
    shortest_s, longest_s = model.ranges[signal.name]["period_s"]
    if not query.period_s and shortest_s < longest_s:
        raise ValueError(f"period: model {model.model} has seen {shortest_s:g} to {longest_s:g} s, so give one")
    return signal, Inputs(signal.code, delta_f_hz, overlap_hz, query.isr_db, query.period_s or shortest_s)


def predict_table(store: Store, model_id: int | None, text: str, source: str) -> PredictedTable:
    """The table with its own columns kept and the prediction's added. Those of an earlier prediction are replaced."""
    table = read_signal_table(text, source)
    predictions = predict(store, model_id, table.queries, table.line_names)
    kept = [k for k, heading in enumerate(table.header) if heading not in _ADDED_COLUMNS]
    rows = [
        [*(row[k] for k in kept), *(getattr(prediction, column) for column in _ADDED_COLUMNS)]
        for row, prediction in zip(table.rows, predictions, strict=True)
    ]
    return PredictedTable(
        csv=csv_text([[*(table.header[k] for k in kept), *_ADDED_COLUMNS], *rows]),
        rows=len(rows),
        extrapolated_rows=sum(prediction.extrapolated for prediction in predictions),
        model=predictions[0].model,
        model_origin=predictions[0].model_origin,
    )
