"""Qf for signals that were not measured."""

import bisect
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from labctl.domain.errors import InputError
from labctl.domain.interference import MAX_ISR_DB
from labctl.domain.models import Model, PredictedTable, Prediction
from labctl.domain.requests import Query
from labctl.domain.tables import Layout, csv_text
from labctl.domain.text import UTF_8
from labctl.operations.model_choice import choose_models
from labctl.operations.signal_queries import RadarBand, signal_of
from labctl.operations.signal_table import SignalTable, read_signal_table
from labctl.predict.features import Inputs, Table, likely_bandwidth_hz
from labctl.predict.predictor import Predictor
from labctl.store.store import Store

_FAMILIAR_BANDWIDTH_RATIO = 1.25
_PREFIX = "prediction_"  # before an added column whose name the table uses for one of its own
_ADDED_COLUMNS = ("qf_predicted", "qf_low", "qf_high", "extrapolated", "model", "model_origin", "scoring_profile")


@lru_cache(maxsize=4)
def _predictor(path: Path) -> Predictor:
    return Predictor.from_bytes(path.read_bytes())


def predict(store: Store, model_id: int | None, queries: Sequence[Query], names: Sequence[str]) -> list[Prediction]:
    """`names` says what to call each query in a message. With no model named, each goes to its own radar's."""
    chosen = [model_id] * len(queries) if model_id else choose_models(store, queries, names)
    answers: dict[int, Prediction] = {}
    for model in dict.fromkeys(chosen):
        places = [k for k, its_model in enumerate(chosen) if its_model == model]
        found, _ = _predict(store, *store.models.get(model), [queries[k] for k in places], [names[k] for k in places])
        answers.update(zip(places, found, strict=True))
    return [answers[k] for k in range(len(queries))]


def _predict(
    store: Store, model: Model, artefact: str, queries: Sequence[Query], names: Sequence[str]
) -> tuple[list[Prediction], Table]:
    described, band = [], RadarBand(model.carrier_hz, model.working_band_hz)
    for query, name in zip(queries, names, strict=True):
        try:
            described.append(_describe(query, model, band))
        except ValueError as error:
            raise InputError(f"{name}: {error}") from None
    found = _predictor(store.artefacts.path(artefact))(np.array([inputs for _, inputs in described], float))
    source = {"model": model.model, "model_origin": "+".join(model.origins), "scoring_profile": model.scoring_profile}
    predictions = [
        Prediction(
            signal=signal,
            **inputs._asdict(),
            qf_predicted=qf,
            qf_low=low,
            qf_high=high,
            extrapolated=not _is_familiar(signal, inputs, model),
            **source,
        )
        for (signal, inputs), (qf, low, high) in zip(described, np.column_stack(found[:3]).tolist(), strict=True)
    ]
    return predictions, found.features


def _is_familiar(signal: str, inputs: Inputs, model: Model) -> bool:
    """Each input is in the trained range, and the signal is about as wide as one that was swept."""
    widths_hz, ratio = model.bandwidths_hz[signal], _FAMILIAR_BANDWIDTH_RATIO
    nearest = min(bisect.bisect_left(widths_hz, inputs.bandwidth_hz / ratio), len(widths_hz) - 1)
    return inputs.bandwidth_hz / ratio <= widths_hz[nearest] <= inputs.bandwidth_hz * ratio and all(
        low <= getattr(inputs, field) <= high for field, (low, high) in model.ranges[signal].items()
    )


def _describe(query: Query, model: Model, band: RadarBand) -> tuple[str, Inputs]:
    if (name := (signal := signal_of(query)).name) not in model.ranges:
        raise ValueError(f"signal: model {model.model} has seen only {', '.join(model.ranges)}, never {name}")
    if abs(query.isr_db) > MAX_ISR_DB:
        raise ValueError(f"isr_db: must be within {MAX_ISR_DB} dB of 0")
    place = band.place(signal, query)
    if not signal.has_bandwidth:
        return name, Inputs(signal.code, *place, query.isr_db)
    shortest_s, longest_s = model.ranges[name]["period_s"]
    if not query.period_s and shortest_s < longest_s:
        raise ValueError(f"period: model {model.model} has seen {shortest_s:g} to {longest_s:g} s, so give one")
    width_hz = query.bandwidth_hz or likely_bandwidth_hz(band.offsets_hz, *place, model.bandwidths_hz[name])
    return name, Inputs(signal.code, *place, query.isr_db, longest_s and (query.period_s or longest_s), width_hz)


def predict_table(
    store: Store, model_id: int | None, content: bytes, source: str, features: bool, encoding: str = UTF_8
) -> PredictedTable:
    """The table with its own columns kept and the prediction's added. Those of an earlier prediction are replaced."""
    table = read_signal_table(content, source, layout=Layout(encoding=encoding))
    model, artefact = store.models.get(model_id or _model_of_table(store, table))
    predictions, values = _predict(store, model, artefact, table.queries, table.line_names)
    named = [f"feature:{name}" for name in model.features] * features
    earlier = [*table.header, _ADDED_COLUMNS[0]].index(_ADDED_COLUMNS[0])
    ours = {prefix + heading for heading in (*_ADDED_COLUMNS, *named) for prefix in ("", _PREFIX)}
    kept = [k for k, heading in enumerate(table.header) if k < earlier or heading not in ours]
    header = [table.header[k] for k in kept]
    header += [_PREFIX * (heading in header) + heading for heading in (*_ADDED_COLUMNS, *named)]
    rows = [
        [*(row[k] for k in kept), *(getattr(prediction, column) for column in _ADDED_COLUMNS), *more]
        for row, prediction, more in zip(table.rows, predictions, values[:, : len(named)].tolist(), strict=True)
    ]
    return PredictedTable(
        csv=csv_text([header, *rows]),
        rows=len(rows),
        extrapolated_rows=sum(prediction.extrapolated for prediction in predictions),
        model=model.model,
        model_origin=predictions[0].model_origin,
    )


def _model_of_table(store: Store, table: SignalTable) -> int:
    chosen = choose_models(store, table.queries, table.line_names)
    for model_id, line in zip(chosen, table.line_names, strict=True):
        if model_id != chosen[0]:
            raise InputError(
                f"{line}: is for model {model_id}'s radar, and the rows above it for model {chosen[0]}'s; "
                "give each radar a table of its own, or choose with --model"
            )
    return chosen[0]


def export_model(store: Store, model_id: int, form: str) -> bytes:
    """Trees in XGBoost's "json" or "ubj"; a network as JSON."""
    model, artefact = store.models.any(model_id)
    if isinstance(model, Model):
        return _predictor(store.artefacts.path(artefact)).to_bytes(form)
    if form != "json":
        raise InputError(f"model {model_id} is a network, which is exported as .json")
    return store.artefacts.path(artefact).read_bytes()
