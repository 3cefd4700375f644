"""Which model answers a query that names none."""

from collections.abc import Sequence

from labctl.domain.errors import ConflictError, InputError, NotFoundError
from labctl.domain.models import Model
from labctl.domain.quantities import format_hz
from labctl.domain.requests import Query
from labctl.store.store import Store

_NEAR_CARRIER = 0.25  # as a share of it, for a signal that is in no radar's band


def choose_models(store: Store, queries: Sequence[Query], names: Sequence[str]) -> list[int]:
    """One model's id for each query. `names` says what to call each query in a message."""
    if not (leaders := store.models.leaders()):
        raise NotFoundError("there is no model yet; run a campaign, or labctl train")
    chosen = []
    for query, name in zip(queries, names, strict=True):
        model = leaders[0] if len(leaders) == 1 else _of_radar_meant(leaders, query, name)
        if model.excluded_runs:
            raise ConflictError(
                f"model {model.model} was trained on run {model.excluded_runs[0]}, which has been excluded; "
                f"{'end its pin and ' if model.pinned else ''}train another, or name it with --model"
            )
        chosen.append(model.model)
    return chosen


def _of_radar_meant(leaders: list[Model], query: Query, name: str) -> Model:
    """An offset from the carrier fits every radar. Where several fit, a pin decides."""
    fitting, frequency_hz = leaders, query.frequency_hz
    if frequency_hz is not None:
        fitting = [model for model in leaders if _covers(model, frequency_hz, query.bandwidth_hz or 0)]
        fitting = fitting or [model for model in leaders if abs(frequency_hz / model.carrier_hz - 1) <= _NEAR_CARRIER]
        if not fitting:
            raise InputError(f"{name}: frequency: {format_hz(frequency_hz)} is near no model's radar. {_hint(leaders)}")
    fitting = [model for model in fitting if model.pinned and model.default] or fitting
    if len(fitting) > 1:
        cause = "with no frequency it" if frequency_hz is None else format_hz(frequency_hz)
        raise InputError(f"{name}: {cause} could be meant for several radars. {_hint(fitting)}")
    return fitting[0]


def _covers(model: Model, frequency_hz: float, bandwidth_hz: float) -> bool:
    """The signal reaches into the working band, or lies among the frequencies that were swept."""
    low_hz, high_hz = model.working_band_hz
    if low_hz - bandwidth_hz / 2 <= frequency_hz <= high_hz + bandwidth_hz / 2:
        return True
    swept_hz = (ranges["delta_f_hz"] for ranges in model.ranges.values())
    return any(low <= frequency_hz - model.carrier_hz <= high for low, high in swept_hz)


def _hint(models: list[Model]) -> str:
    listed = (
        f"{model.model} ({format_hz(model.carrier_hz)}, band {' to '.join(map(format_hz, model.working_band_hz))})"
        for model in models
    )
    return f"Choose with --model: {', '.join(listed)}"
