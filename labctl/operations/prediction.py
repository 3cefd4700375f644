"""Qf for signals that were not measured."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from labctl.domain.errors import InputError
from labctl.domain.interference import Interference
from labctl.domain.quantities import format_hz
from labctl.domain.records import Model, PredictedTable, Prediction
from labctl.domain.requests import Query
from labctl.operations.signal_table import read_signal_table
from labctl.operations.tables import csv_text
from labctl.predict.features import Inputs
from labctl.predict.predictor import Predictor
from labctl.sar.signals import signal_named
from labctl.sar.signals.waveform import BANDWIDTH_LIMITS_HZ, SignalType
from labctl.store.store import Store

# Spreadsheets keep about six digits of a frequency.
_AGREEMENT_HZ = 10e3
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
        low_hz, high_hz = (_overlap_hz(model, inputs.delta_f_hz, width_hz) for width_hz in widths_hz)
        if low_hz <= inputs.overlap_hz <= high_hz and widths_hz[0] <= (query.bandwidth_hz or swept_hz) <= widths_hz[1]:
            return True
    return False


def _overlap_hz(model: Model, delta_f_hz: float, bandwidth_hz: float) -> float:
    return Interference("", model.carrier_hz + delta_f_hz, 0, bandwidth_hz).overlap_hz(model.working_band_hz)


def _describe(query: Query, model: Model) -> tuple[SignalType, Inputs]:
    try:
        signal = signal_named(query.signal)
    except ValueError as error:
        raise ValueError(f"signal: {error}") from None
    if signal.name not in model.ranges:
        raise ValueError(f"signal: model {model.model} has seen only {', '.join(model.ranges)}, never {signal.name}")
    if query.frequency_hz is not None and not model.carrier_hz / 1000 < query.frequency_hz:
        raise ValueError(f"frequency: {format_hz(query.frequency_hz)} is far below the radar's band; give its unit")
    offset_hz = None if query.frequency_hz is None else query.frequency_hz - model.carrier_hz
    delta_f_hz = _agreed("frequency", offset_hz, "delta_f", query.delta_f_hz)
    if not signal.has_bandwidth:
        if query.bandwidth_hz or query.overlap_hz:
            raise ValueError(f"bandwidth: {signal.name} has no bandwidth and no overlap; leave them out or give 0")
        return signal, Inputs(signal.code, delta_f_hz, 0.0, query.isr_db)
    shared_hz = None
    if query.bandwidth_hz is not None:
        if query.bandwidth_hz < BANDWIDTH_LIMITS_HZ[0]:
            raise ValueError(
                f"bandwidth: {format_hz(query.bandwidth_hz)} is too narrow for {signal.name}; give its unit"
            )
        shared_hz = _overlap_hz(model, delta_f_hz, query.bandwidth_hz)
    overlap_hz = _agreed("bandwidth", shared_hz, "overlap", query.overlap_hz)
    shortest_s, longest_s = model.ranges[signal.name]["period_s"]
    if not query.period_s and shortest_s < longest_s:
        raise ValueError(f"period: model {model.model} has seen {shortest_s:g} to {longest_s:g} s, so give one")
    return signal, Inputs(signal.code, delta_f_hz, overlap_hz, query.isr_db, query.period_s or shortest_s)


def _agreed(source: str, derived_hz: float | None, field: str, stated_hz: float | None) -> float:
    """A value that may be stated, or follow from another field, or both."""
    if derived_hz is None:
        if stated_hz is None:
            raise ValueError(f"{source}: give it or {field}")
        return stated_hz
    if stated_hz is not None and abs(stated_hz - derived_hz) > _AGREEMENT_HZ:
        raise ValueError(f"{field}: is {format_hz(stated_hz)}, but the {source} makes it {format_hz(derived_hz)}")
    return derived_hz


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
