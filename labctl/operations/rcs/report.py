"""Gathers what an RCS run's report shows."""

import contextlib
from collections.abc import Iterator

from labctl.domain.errors import InputError, NotFoundError, StoredFileError
from labctl.domain.rcs_requests import ExtrapolationRequest, Plot
from labctl.domain.records import RunDetail
from labctl.operations.rcs import results
from labctl.operations.rcs.extrapolating import extrapolated
from labctl.operations.rcs.listing import rcs_point
from labctl.operations.rcs.plots import aspect_plot, sweep_plot
from labctl.operations.report import deviations
from labctl.operations.report.figures import spread
from labctl.operations.report.templates import fill, plot
from labctl.store.points import StoredPoint
from labctl.store.store import Store

_DRAWN, _LISTED, _CENTRES_LISTED = 3, 60, 10
_CAPTIONS: dict[Plot, str] = {
    "level": "The sweep",
    "profile": "Its range profile",
    "backtest": "The last third, predicted from the first two",
    "errors": "The errors of that back-test",
    "extrapolation": "Extrapolated by half its band",
}


def render_report(store: Store, run_id: int) -> str:
    run, points = store.runs.detail(run_id), store.points.columns(run_id)
    aspects, model_id = None, store.models.latest_of_run(run.id)
    with contextlib.suppress(NotFoundError):
        aspects = plot(aspect_plot(points))

    def some(count: int) -> Iterator[StoredPoint]:
        return store.points.chosen(run_id, points["index"][spread(range(len(points)), count)])

    return fill(
        "rcs/report.html",
        run=run,
        sweeps=len(points),
        calibrated=points["calibrated"].all(),
        band_hz=[points["start_hz"].min(), points["stop_hz"].max()] if len(points) else None,
        listed=[rcs_point(point, run) for point in some(_LISTED)],
        aspects=aspects,
        drawn=[_sweep(store, run, point) for point in some(_DRAWN * (1 if points["fitted"].any() else 4))],
        centres_listed=_CENTRES_LISTED,
        model=store.models.network(model_id)[0] if model_id else None,
        breaks=deviations.breaks(store, run),
        faults=deviations.retried_faults(store, run.id),
    )


def _sweep(store: Store, run: RunDetail, point: StoredPoint) -> dict[str, object]:
    plots, found, request = {}, None, ExtrapolationRequest()
    unreadable: set[str] = set()

    @contextlib.contextmanager
    def noting_damage() -> Iterator[None]:
        try:
            yield
        except StoredFileError as error:
            unreadable.add(str(error))

    for name, caption in _CAPTIONS.items():
        with noting_damage(), contextlib.suppress(InputError):  # the table of sweeps says why one cannot be fitted
            plots[caption] = plot(sweep_plot(store, run, point, name, request))
    if "problem" not in point.observed:
        with noting_damage():
            found = extrapolated(store, run, point, request)
    centres = results.centres(store, run, point, None)
    return {"point": centres, "plots": plots, "extrapolated": found, "unreadable": sorted(unreadable)}
