"""The scored points of some runs, as the predictor takes them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from labctl.domain.errors import InputError
from labctl.domain.records import RunDetail
from labctl.domain.states import Origin
from labctl.domain.tables import SETTING_DIGITS, as_saved
from labctl.operations.rescoring import PAPER, paper_profile, qf_under
from labctl.operations.signal_queries import RadarBand
from labctl.operations.training_data import radar_of
from labctl.predict.features import Band, Inputs, Table, Values, likely_bandwidth_hz
from labctl.sar.signals import SIGNALS
from labctl.store.points import Score, StoredPoint
from labctl.store.store import Store

_CORRECTED_SHARE = 0.8


@dataclass(frozen=True)
class Sample:
    runs: Sequence[RunDetail]
    radar: RadarBand
    profile: str
    bounds: dict[str, tuple[float, float]]  # of the paper's profile, which takes them from these runs
    point_ids: list[int]
    table: Table
    qf: Values

    @classmethod
    def of(cls, store: Store, runs: Sequence[RunDetail], profile: str | None, *, whole: bool = False) -> Self:
        """With no profile, the runs' own. `whole` keeps the rows that one import repeats of another."""
        paper = paper_profile(store, [run.id for run in runs]) if profile == PAPER else None
        if profile == PAPER and not paper:
            raise InputError("profile: there is no image to take the paper's bounds from")
        scored = list(_scored(store, runs, None if paper else profile, whole))
        radar = RadarBand(radar_of(runs[0]).carrier_hz, radar_of(runs[0]).working_band_hz)
        return cls(
            runs,
            radar,
            profile or runs[0].scoring_profile,
            dict(paper.bounds) if paper else {},
            [point.id for point, _ in scored],
            _table(radar.offsets_hz, [point.setting for point, _ in scored]),
            np.array([qf_under(paper, point) if paper else score.value for point, score in scored]),
        )


def _scored(
    store: Store, runs: Sequence[RunDetail], profile: str | None, whole: bool
) -> Iterator[tuple[StoredPoint, Score]]:
    scored = [(run, list(store.points.scored(run.id, profile))) for run in runs]
    later: dict[str | None, list[dict[str, str]]] = defaultdict(list)
    for run, points in reversed(scored) if not whole else ():
        if run.origin == Origin.IMPORTED:
            places = [as_saved(point.setting.values(), SETTING_DIGITS) for point, _ in points]
            rows = {place: as_saved([score.value]) for place, (_, score) in zip(places, points, strict=True)}
            repeated = {place for other in later[run.context] for place in _replaced(rows, other)}
            points[:] = [pair for pair, place in zip(points, places, strict=True) if place not in repeated]
            later[run.context].append(rows)
    return (pair for _, points in scored for pair in points)


def _replaced(rows: dict[str, str], later: dict[str, str]) -> Set[str]:
    """A table that has grown or been corrected repeats most of its earlier rows, and a new measurement few."""
    shared = rows.keys() & later.keys()
    same = {place for place in shared if rows[place] == later[place]}
    return shared if len(same) >= _CORRECTED_SHARE * len(shared) else same


def _table(band: Band, settings: list[dict[str, Any]]) -> Table:
    """A row that gave only its overlap takes a bandwidth from it, or from rows where that shows the width."""
    known_hz: dict[str, set[float]] = defaultdict(set)
    for row in settings:
        if row["bandwidth_hz"] is not None:
            known_hz[row["signal"]].add(row["bandwidth_hz"])
        elif 0 < row["overlap_hz"] < band[1] - band[0]:
            known_hz[row["signal"]].add(likely_bandwidth_hz(band, row["delta_f_hz"], row["overlap_hz"], ()))

    def inputs(row: dict[str, Any]) -> Inputs:
        place, width_hz = (row["delta_f_hz"], row["overlap_hz"]), row["bandwidth_hz"]
        width_hz = likely_bandwidth_hz(band, *place, known_hz[row["signal"]]) if width_hz is None else width_hz
        return Inputs(SIGNALS[row["signal"]].code, *place, row["isr_db"], row["period_s"], width_hz)

    return np.array([inputs(row) for row in settings], float).reshape(-1, len(Inputs._fields))
