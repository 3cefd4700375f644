"""campaign.toml: what to measure."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from labctl.campaigns.limits import Limit
from labctl.campaigns.planners.options import AdaptiveOptions, ThresholdOptions
from labctl.campaigns.sweeps import MAX_REPEATS, Ladder, Sweep
from labctl.domain.choices import Scale
from labctl.domain.documents import Document, Name
from labctl.domain.interference import MAX_ISR_DB, Interference
from labctl.domain.quantities import FREQUENCY, RATIO, TIME, Dbm, Decibels, Seconds
from labctl.domain.values import MAX_POINTS, count
from labctl.sar.profile import RadarProfile

MAX_WAVEFORMS = 1000
_DEFAULT_BUDGET = 0.25  # of the listed points
_AXES = {"frequency": FREQUENCY, "isr_db": RATIO, "bandwidth": FREQUENCY, "period": TIME}


_ANY_CASE = BeforeValidator(lambda text: str(text).strip().lower())


def _check_points(points: int) -> None:
    if points > MAX_POINTS:
        raise ValueError(f"sweep: {points:,} points are past the limit of {MAX_POINTS:,}; split the campaign")


class ReferencePolicy(Document):
    """When to capture with the interference off, and how far such a capture may stray."""

    before: int = Field(4, ge=3, le=100)
    every: int = Field(50, ge=1)
    drift_qf: float = Field(0.03, gt=0, le=1)
    drift_db: Decibels = Field(0.5, gt=0, le=100)
    control_isr_db: Decibels | None = Field(None, ge=-MAX_ISR_DB, le=MAX_ISR_DB)  # by default, from the radar's profile


def _check_searches(options: ThresholdOptions, ladders: dict[Interference, Ladder]) -> None:
    if options.limit and all(options.limit_db(tone.frequency_hz) is None for tone in ladders):
        raise ValueError("threshold.limit: no frequency of the campaign lies within it; check its units")
    for tone, ladder in ladders.items():
        for low_db, high_db in itertools.pairwise(ladder.levels_db):
            if high_db - low_db > options.resolution_db + 1e-5:
                raise ValueError(
                    f"sweep: two of them leave a gap from {replace(tone, isr_db=low_db)} to {high_db:g} dB, "
                    "where no threshold could be found; join their ranges of isr_db"
                )
        limit_db, top = options.limit_db(tone.frequency_hz), replace(tone, isr_db=ladder.levels_db[-1])
        if limit_db is not None and (required_db := options.required_db(limit_db)) > top.isr_db:
            raise ValueError(
                f"threshold.limit: with its margin it is {required_db:g} dB, which a search up to {top} "
                "could never show; raise that sweep's isr_db"
            )


def _with_ends_listed(sweep: object) -> object:
    if isinstance(sweep, dict) and isinstance(ends := sweep.get("isr_db"), dict) and ends.keys() == {"start", "stop"}:
        return sweep | {"isr_db": list(ends.values())}
    return sweep


class Campaign(Document):
    name: Name = Field("unnamed", coerce_numbers_to_str=True)
    kind: Annotated[Literal["sar"], _ANY_CASE] = "sar"
    scene: str = "harbour"
    scene_scale: Annotated[Scale, _ANY_CASE] = "auto"
    radar: RadarProfile = RadarProfile()
    echo_level_dbm: Dbm | None = Field(None, alias="echo_level", ge=-150, le=50)
    seed: int = Field(0, ge=0, lt=2**63)
    retrain: bool = True
    clock_offset_ppm: float = Field(10.0, ge=-1000, le=1000)
    synchronise: bool = True
    repeats: int = Field(1, ge=1, le=MAX_REPEATS)
    dwell_s: Seconds = Field(0.0, alias="dwell", ge=0, le=3600)
    keep_raw: bool = False
    references: ReferencePolicy = ReferencePolicy()
    planner: Annotated[Literal["grid", "threshold", "adaptive"], _ANY_CASE] = "grid"
    threshold: ThresholdOptions | None = None
    adaptive: AdaptiveOptions | None = None
    sweeps: tuple[Sweep, ...] = Field(alias="sweep", max_length=10_000)
    limits: tuple[Limit, ...] = Field((), alias="limit", max_length=100)

    @model_validator(mode="before")
    @classmethod
    def _check_size_unexpanded(cls, fields: Any) -> Any:
        """A few kilobytes of ranges could otherwise take gigabytes."""
        sweeps = fields.get("sweep") if isinstance(fields, dict) else None
        tables = [table for table in sweeps if isinstance(table, dict)] if isinstance(sweeps, list | tuple) else []
        _check_points(sum(math.prod(count(table.get(name), kind) for name, kind in _AXES.items()) for table in tables))
        return fields

    @model_validator(mode="before")
    @classmethod
    def _fill_in_for_planner(cls, fields: Any) -> Any:
        """The adaptive planner needs no table, and the threshold planner's range of ISR needs no step."""
        planner = str(fields.get("planner")).strip().lower() if isinstance(fields, dict) else None
        if planner == "adaptive" and fields.get("adaptive") is None:
            return fields | {"adaptive": {}}
        if planner == "threshold" and isinstance(fields.get("sweep"), list):
            return fields | {"sweep": list(map(_with_ends_listed, fields["sweep"]))}
        return fields

    @model_validator(mode="after")
    def _check_planner(self) -> Self:
        for name, table in (("threshold", self.threshold), ("adaptive", self.adaptive)):
            if table and self.planner != name:
                raise ValueError(f'{name}: the planner is {self.planner}; set planner = "{name}", or remove the table')
        if self.planner == "threshold" and not self.threshold:
            raise ValueError("threshold: this planner needs a [threshold] table, with a value such as qf = 0.5")
        if self.limits and self.planner != "grid":
            raise ValueError(
                f"limit: the {self.planner} planner leaves points out, so it cannot show that all of them pass; "
                "use the grid planner, or the threshold planner's threshold.limit"
            )
        return self

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if not self.sweeps:
            raise ValueError("sweep: give at least one [[sweep]] table")
        for points in itertools.accumulate(self._points_of(sweep) for sweep in self.offered()):
            _check_points(points)
        if (waveforms := sum(sweep.waveforms for sweep in self.sweeps)) > MAX_WAVEFORMS:
            raise ValueError(f"sweep: {waveforms:,} bandwidths and periods are past the limit of {MAX_WAVEFORMS:,}")
        for number, limit in enumerate(self.limits, 1):
            if not any(map(limit.reaches, self.sweeps)):
                raise ValueError(f"limit[{number}]: no point of the campaign lies within it; check its units")
        return self

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if self.adaptive and self.points < (repeats := max(sweep.repeats or self.repeats for sweep in self.sweeps)):
            raise ValueError(f"adaptive.budget: {self.points} is less than one setting's {repeats} repeats; raise it")
        if self.threshold:
            _check_searches(self.threshold, self.ladders())
        return self

    @property
    def points(self) -> int:
        """For the threshold planner an estimate, and for the adaptive planner the most."""
        if self.threshold:
            return sum(ladder.likely_points for ladder in self.ladders().values())
        listed = self.most_points
        if not self.adaptive:
            return listed
        least = max(sweep.repeats or self.repeats for sweep in self.sweeps)
        return min(listed, self.adaptive.budget or max(least, math.ceil(_DEFAULT_BUDGET * listed)))

    @property
    def most_points(self) -> int:
        """If the planner picked all that it could."""
        if self.planner == "grid":
            return sum(map(self._points_of, self.sweeps))
        return sum(len(ladder.levels_db) * ladder.repeats for ladder in self.ladders().values())

    def _points_of(self, sweep: Sweep) -> int:
        return sweep.combinations * (sweep.repeats or self.repeats)

    def offered(self) -> Iterator[Sweep]:
        """The sweeps, with every level that the planner could pick."""
        options = self.threshold
        return (s.model_copy(update={"isr_db": options.levels_db(s.isr_db)}) if options else s for s in self.sweeps)

    def ladders(self) -> dict[Interference, Ladder]:
        """By tone. One that several sweeps list has all of their levels, and the most of their repeats."""
        found: dict[Interference, Ladder] = {}
        for sweep in self.offered():
            for tone in sweep.model_copy(update={"isr_db": (0.0,)}).settings():
                before = found.get(tone, Ladder((), 1))
                levels_db = tuple(sorted({*before.levels_db, *sweep.isr_db}))
                found[tone] = Ladder(levels_db, max(before.repeats, sweep.repeats or self.repeats))
        return found

    def settings(self) -> Iterator[tuple[int, Interference, int]]:
        """Of a grid: each point's sweep, counted from 1, its setting, and how many points before it have that."""
        # Only the settings that are listed twice are remembered, so memory does not grow as a run goes on.
        hashes = np.fromiter((hash(setting) for sweep in self.sweeps for setting in sweep.settings()), np.int64)
        values, counts = np.unique(hashes, return_counts=True)
        listed_twice, earlier = set(values[counts > 1].tolist()), Counter[Interference]()
        for number, sweep in enumerate(self.sweeps, 1):
            repeats = sweep.repeats or self.repeats
            for setting in sweep.settings():
                for repeat in range(earlier[setting], earlier[setting] + repeats):
                    yield number, setting, repeat
                if hash(setting) in listed_twice:
                    earlier[setting] += repeats

    def setting_row(self, setting: Interference, repeat: int) -> dict[str, object]:
        return setting.row(self.radar.carrier_hz, self.radar.working_band_hz, repeat)
