"""A run's Qf, or its change from another's, over frequency and ISR, in no more cells than a page can show."""

import itertools
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from labctl.campaigns.sweeps import waveform_axes
from labctl.campaigns.titles import waveform_title
from labctl.domain.errors import NotFoundError
from labctl.domain.qf_map import Cells, MapRequest, QfMap
from labctl.domain.quantities import format_hz
from labctl.operations.waveforms import Shape, sharing_frequencies, waveforms_of
from labctl.store.columns import Columns, Numbers, distinct, joined, stretches
from labctl.store.store import Store

_MOST_CELLS, _MOST_ROWS, _NEAR_COLUMNS = 6000, 60, 40
_TONE = (*Shape._fields, "frequency_hz", "overlap_hz")
_SLIGHT_LOSS = 0.01  # which noise alone gives
_TELLING_QF = 0.4  # damage that is plain to see

_Values = NDArray[np.float64]
_Planned = dict[str, tuple[list[float], list[float]]]  # by waveform, the frequencies and the ISRs


@dataclass(frozen=True)
class _Settings:
    """Each array has an entry for each setting."""

    waveform: NDArray[Any]
    frequency_hz: _Values
    isr_db: _Values
    value: _Values
    harm: _Values  # higher is worse, and highest is no score at all
    row: Numbers  # of its last point among the run's columns
    baseline_row: Numbers

    def __getitem__(self, chosen: NDArray[Any]) -> Self:
        whole = chosen.dtype == bool and chosen.all()
        return self if whole else type(self)(*(values[chosen] for values in vars(self).values()))


def qf_map(store: Store, run_id: int, request: MapRequest) -> QfMap:
    run = store.runs.detail(store.runs.get(run_id, "sar").id)
    columns = store.points.columns(run_id)
    baseline = store.points.columns(store.runs.get(request.against, "sar").id) if request.against else None
    titles, settings = _settings(columns, baseline)
    planned = _planned(run.campaign) if baseline is None else {}
    scored = ~np.isnan(settings.value)
    worst = None
    if scored.any():
        worst = np.nanmin(columns["qf"]) if baseline is None else settings.value[settings.harm.argmax()]
    whole = QfMap(
        waveforms=list(dict.fromkeys([*planned, *(titles[k] for k in np.flatnonzero(np.bincount(settings.waveform)))])),
        settings=len(settings.value),
        worst=worst,
        mean=settings.value[scored].mean() if scored.any() else None,
    )
    if not whole.waveforms:
        return whole

    def opening(among: _Settings) -> int:
        if baseline is not None:
            return int(among.harm.argmax())
        return int(among.row.argmax() if run.status.active else np.abs(among.harm + _TELLING_QF).argmin())

    title = request.waveform or (titles[settings.waveform[opening(settings)]] if whole.settings else whole.waveforms[0])
    if title not in whole.waveforms:
        raise NotFoundError(f"waveform: run {run_id} has no {title!r}")
    settings = settings[settings.waveform == (titles.index(title) if title in titles else -1)]
    planned_hz, planned_db = planned.get(title, ([], []))
    frequencies_hz = np.union1d(planned_hz, settings.frequency_hz)
    if request.near_hz is not None:
        frequencies_hz = np.sort(frequencies_hz[np.abs(frequencies_hz - request.near_hz).argsort()[:_NEAR_COLUMNS]])
        settings = settings[np.isin(settings.frequency_hz, frequencies_hz)]
    isrs_db = np.union1d(planned_db, settings.isr_db)
    if merged := max(len(settings.value), len(frequencies_hz) + len(isrs_db)) > _MOST_CELLS:
        isrs_db = _thinned(isrs_db, max(_MOST_ROWS, _MOST_CELLS // len(frequencies_hz)))
        frequencies_hz = _thinned(frequencies_hz, _MOST_CELLS // len(isrs_db))
    column = np.searchsorted(frequencies_hz, settings.frequency_hz, "right") - 1
    row = np.searchsorted(isrs_db, settings.isr_db, "right") - 1
    shown = _worst_of_each(column * len(isrs_db) + row, settings.harm) if merged else np.arange(len(row))
    settings = settings[shown]
    cells = Cells(
        column=column[shown].tolist(),
        row=row[shown].tolist(),
        value=np.where(np.isnan(settings.value), np.array(None), settings.value).tolist(),
        point=columns["index"][settings.row].tolist(),
        outcome=columns["outcome"][settings.row].tolist(),
        unconfirmed=np.flatnonzero(np.isin(columns["index"][settings.row], store.points.unconfirmed(run_id))).tolist(),
        baseline_point=[] if baseline is None else baseline["index"][settings.baseline_row].tolist(),
    )
    axes = {"waveform": title, "frequencies_hz": frequencies_hz.tolist(), "isrs_db": isrs_db.tolist(), "merged": merged}
    return whole.model_copy(update=axes | {"cells": cells, "opening": opening(settings) if len(shown) else None})


def _settings(columns: Columns, baseline: Columns | None) -> tuple[list[str], _Settings]:
    """With a baseline, only those that both runs have scored."""
    runs = [columns] if baseline is None else [columns, baseline]
    starts, lengths = zip(*(stretches([run[name] for name in _TONE]) for run in runs), strict=True)
    heads, points = joined([run.take(at) for run, at in zip(runs, starts, strict=True)]), np.concatenate(lengths)
    titles, waveform = _titles(heads, points)
    firsts, tone = distinct([waveform, heads["frequency_hz"]])
    tone, isr_db = np.repeat(tone, points), np.concatenate([run["isr_db"] for run in runs])
    levels_db = np.unique(isr_db)
    setting, count = tone * len(levels_db) + np.searchsorted(levels_db, isr_db), len(firsts) * len(levels_db)
    if count > len(setting):  # most places are empty
        places, setting = np.unique(setting, return_inverse=True)
        count = len(places)
    qf, row = _means(setting[: len(columns)], columns["qf"], count)
    tone = tone[row]
    described = waveform[firsts][tone], heads["frequency_hz"][firsts][tone], isr_db[row]
    if baseline is None:
        return titles, _Settings(*described, qf, np.where(np.isnan(qf), np.inf, -qf), row, row)[row >= 0]
    before, baseline_row = _means(setting[len(columns) :], baseline["qf"], count)
    change = qf - before
    # A change of Qf is at most 1, so any real loss then outranks any gain.
    harm = np.abs(change) + (change < -_SLIGHT_LOSS)
    return titles, _Settings(*described, change, harm, row, baseline_row)[~np.isnan(change)]


def _means(setting: Numbers, qf: _Values, count: int) -> tuple[_Values, Numbers]:
    """Each setting's mean over its points that have a Qf, and the last of all its points, or -1."""
    last = np.full(count, -1)
    last[setting] = np.arange(len(setting))  # of several for one setting, the last stays
    if (unscored := np.isnan(qf)).any():
        setting, qf = setting[~unscored], qf[~unscored]
    with np.errstate(invalid="ignore"):
        return np.bincount(setting, qf, count) / np.bincount(setting, minlength=count), last


def _titles(columns: Columns, points: Numbers) -> tuple[list[str], Numbers]:
    """The waveforms' titles, and the place among them of each row, which stands for that many points.

    With no bandwidths, the overlap may be part of a title.
    """
    shapes, numbers = waveforms_of(columns)
    widthless = ((k, numbers == k) for k, shape in enumerate(shapes) if shape.bandwidth_hz is None)
    unclear = [k for k, its in widthless if _by_overlap(columns[its], int(points[its].sum()))]
    overlaps_hz = [np.where(np.isin(numbers, unclear), columns["overlap_hz"], 0)] if unclear else []
    firsts, parts = distinct([numbers, *overlaps_hz])
    titles = [
        shapes[k].title + f", overlap {format_hz(overlap_hz)}" * (k in unclear)
        for k, overlap_hz in zip(numbers[firsts].tolist(), columns["overlap_hz"][firsts].tolist(), strict=True)
    ]
    places = {title: k for k, title in enumerate(dict.fromkeys(titles))}
    return list(places), np.array([places[title] for title in titles], np.intp)[parts]


def _by_overlap(columns: Columns, points: int) -> bool:
    """Not where nearly every point has an overlap of its own."""
    return sharing_frequencies(columns) and points > 2 * len(np.unique(columns["overlap_hz"]))


def _planned(campaign: dict[str, Any]) -> _Planned:
    planned: _Planned = defaultdict(lambda: ([], []))
    for sweep in campaign.get("sweep", ()):
        for shape in itertools.product(*waveform_axes(sweep["signal"], sweep["bandwidth"], sweep["period"])):
            frequencies_hz, isrs_db = planned[waveform_title(sweep["signal"], *shape)]
            frequencies_hz += sweep["frequency"]
            isrs_db += sweep["isr_db"]
    return planned


def _thinned(values: _Values, most: int) -> _Values:
    return values[:: -(-len(values) // most)]


def _worst_of_each(cell: Numbers, harm: _Values) -> Numbers:
    """So that a narrow weakness, or a bench fault, is not averaged away."""
    most = np.full(cell.max(initial=0) + 1, -np.inf)
    np.maximum.at(most, cell, harm)
    worst, shown = np.flatnonzero(harm == most[cell]), np.full(len(most), -1)
    shown[cell[worst]] = worst
    occupied: Numbers = shown[shown >= 0]
    return occupied
