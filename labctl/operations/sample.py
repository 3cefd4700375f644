"""The scored points of some runs, as the predictor takes them."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from labctl.domain.errors import InputError
from labctl.domain.records import RunDetail
from labctl.domain.states import Origin
from labctl.operations.rescoring import PAPER, paper_profile, qf_under
from labctl.operations.signal_queries import RadarBand
from labctl.operations.training_data import radar_of, saved_rows
from labctl.predict.features import ISR, Band, Inputs, Table, Values, likely_bandwidth_hz
from labctl.sar.signals import SIGNALS
from labctl.store.columns import Columns, distinct, joined
from labctl.store.store import Store

_TONE = ["delta_f_hz", "overlap_hz", "period_s", "bandwidth_hz"]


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
        scored = [(run, _scored(store.points.confirmed_columns(run.id, None if paper else profile))) for run in runs]
        points, radar = (
            joined([some for _, some in (scored if whole else _current(scored))]),
            RadarBand.of(radar_of(runs[0])),
        )
        qf = points["qf"].copy()
        if paper:
            by_id = {point.id: qf_under(paper, point) for run in runs for point, _ in store.points.scored(run.id)}
            qf = np.array([by_id[point_id] for point_id in points["id"].tolist()])
        bounds, table = dict(paper.bounds) if paper else {}, _table(radar.offsets_hz, points)
        return cls(runs, radar, profile or runs[0].scoring_profile, bounds, points["id"].tolist(), table, qf)


def _scored(points: Columns) -> Columns:
    return points.compress(~np.isnan(points["qf"]))


def _current(scored: list[tuple[RunDetail, Columns]]) -> list[tuple[RunDetail, Columns]]:
    """Without the rows of an import that a later one repeats exactly."""
    imports = Counter(run.context for run, _ in scored if run.origin == Origin.IMPORTED)
    kept, later = [], defaultdict[str | None, set[tuple[str, str]]](set)
    for run, points in reversed(scored):
        if imports[run.context] > 1:
            rows = saved_rows(points)
            points = points[np.array([row not in later[run.context] for row in rows], bool)]
            later[run.context].update(rows)
        kept.append((run, points))
    return kept[::-1]


def _table(band: Band, points: Columns) -> Table:
    """A row that gave only its overlap takes a bandwidth from it, or from rows where that shows the width."""
    firsts, tone = distinct([points[name] for name in ("signal", *_TONE)])
    tones = [(SIGNALS[signal.decode()].code, *rest) for signal, *rest in points[["signal", *_TONE]][firsts].tolist()]
    known_hz: dict[int, set[float]] = defaultdict(set)
    for code, delta_f_hz, overlap_hz, _, width_hz in tones:
        if not math.isnan(width_hz):
            known_hz[code].add(width_hz)
        elif 0 < overlap_hz < band[1] - band[0]:
            known_hz[code].add(likely_bandwidth_hz(band, delta_f_hz, overlap_hz, ()))

    def inputs(code: int, delta_f_hz: float, overlap_hz: float, period_s: float, width_hz: float) -> Inputs:
        if math.isnan(width_hz):
            width_hz = likely_bandwidth_hz(band, delta_f_hz, overlap_hz, known_hz[code])
        return Inputs(code, delta_f_hz, overlap_hz, 0.0, period_s, width_hz)

    table: Table = np.array([inputs(*each) for each in tones], float).reshape(-1, len(Inputs._fields))[tone]
    table[:, ISR] = points["isr_db"]
    return table
