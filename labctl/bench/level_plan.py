"""From an ISR at the radar's input to a source level and an attenuation, within the bench's limits."""

import itertools
import math
from dataclasses import dataclass
from functools import lru_cache

from drivers.roles import Reach
from labctl.bench.bench_file import BenchFile
from labctl.bench.limits import INPUT_MARGIN_DB, check_band, check_reverse_power, input_limit_dbm, summed_peak_dbm
from labctl.bench.losses import Losses
from labctl.bench.rack import SWEEP_ROLES
from labctl.domain.errors import InputError
from labctl.domain.interference import Interference
from labctl.domain.quantities import format_hz

# Below the first the source's broadband noise starts to matter, and above the second its harmonics do.
_CLEAN_LEVEL_DBM, _CLEAN_PEAK_DBM = -30, 0
_LOWEST_LEVEL_DBM = -100  # where its own leakage rivals its output
_ATTENUATION_STEP_DB = 10


@dataclass(frozen=True)
class Levels:
    input_dbm: float  # requested: the mean power at the radar's input
    source_level_dbm: float  # commanded
    attenuation_db: int  # nominal
    sections: frozenset[str]
    input_peak_dbm: float  # with the echo
    source_peak_dbm: float


@dataclass(frozen=True)
class EchoSignal:
    carrier_hz: float
    bandwidth_hz: float
    level_dbm: float  # mean in the receive window, at the radar's input
    crest_db: float


@dataclass(frozen=True)
class Reaches:
    source: Reach
    echo: Reach


class LevelPlan:
    """An answer depends on the setting and on the campaign's extremes, never on the order of points."""

    def __init__(self, bench: BenchFile, losses: Losses, echo: EchoSignal, reaches: Reaches | None = None) -> None:
        """Raises InputError for a bench that may not sweep, or an echo that it may not play."""
        bench.require(SWEEP_ROLES)
        self._bench, self._losses, self._echo = bench, losses, echo
        self._input_limit_dbm = input_limit_dbm(bench)
        losses.check_stated()
        check_reverse_power(bench, losses)
        self._loss_db = lru_cache(maxsize=16)(self._path_loss_db)
        self._steps = _attenuation_steps(bench.sections_db)
        self._preferences = list(self._steps)
        self._lowest_dbm, self._highest_dbm = reaches.source.level_dbm if reaches else (-math.inf, math.inf)
        self.echo_peak_dbm = echo.level_dbm + echo.crest_db
        self._check_input(self.echo_peak_dbm, "echo_level")
        half_hz = echo.bandwidth_hz / 2
        check_band(bench, (echo.carrier_hz - half_hz, echo.carrier_hz + half_hz), "radar: carrier")
        loss_db, _ = losses.over_band(["echo"], (echo.carrier_hz, echo.carrier_hz), "radar: carrier")
        self.echo_source_dbm = round(echo.level_dbm + loss_db, 2)
        if reaches:
            self._check_echo(reaches.echo)

    def suit(self, weakest_isr_db: float, strongest_peak_isr_db: float) -> None:
        """Prefer one attenuation for all of these, so that no relay moves during the run."""
        least_db, most_db = self._losses.extremes_db("interference")
        wanted_db = _CLEAN_LEVEL_DBM - (self._echo.level_dbm + weakest_isr_db + least_db) + _ATTENUATION_STEP_DB - 1e-9
        ceiling_dbm = min(_CLEAN_PEAK_DBM, self._bench.limits.source_level_dbm, self._highest_dbm)
        ceiling_dbm = min(ceiling_dbm, self._input_limit_dbm + least_db - _ATTENUATION_STEP_DB)
        room_db = ceiling_dbm - (self._echo.level_dbm + strongest_peak_isr_db + most_db)
        chosen_db = max(step for step in self._steps if step <= max(0, min(wanted_db, room_db)))
        self._preferences.sort(key=lambda step: abs(step - chosen_db))

    def levels(self, setting: Interference, crest_db: float) -> Levels:
        """The levels for a waveform with this crest factor, or an InputError if a limit forbids them."""
        band_hz, input_dbm = setting.band_hz, self._echo.level_dbm + setting.isr_db
        check_band(self._bench, band_hz, "frequency")
        bare_db, bare_least_db = self._loss_db(frozenset(), band_hz)
        for attenuation_db in self._preferences:
            mean_db, least_db = self._loss_db(sections := self._steps[attenuation_db], band_hz)
            source_dbm = round(input_dbm + mean_db, 2)
            peak_dbm = source_dbm + crest_db
            # No attenuator that sticks at 0 dB, or is moved by hand, may overload the radar.
            unattenuated_dbm = summed_peak_dbm(self.echo_peak_dbm, peak_dbm - bare_least_db)
            if (
                max(_LOWEST_LEVEL_DBM, self._lowest_dbm) <= source_dbm
                and peak_dbm <= min(self._bench.limits.source_level_dbm, self._highest_dbm)
                and unattenuated_dbm + INPUT_MARGIN_DB <= self._input_limit_dbm
            ):
                input_peak_dbm = summed_peak_dbm(self.echo_peak_dbm, peak_dbm - least_db)
                return Levels(input_dbm, source_dbm, attenuation_db, sections, input_peak_dbm, peak_dbm)
        peak_dbm = round(input_dbm + bare_db, 2) + crest_db
        self._check_input(summed_peak_dbm(self.echo_peak_dbm, peak_dbm - bare_least_db), "isr_db")
        raise self._beyond_source(peak_dbm)

    def _beyond_source(self, peak_dbm: float) -> InputError:
        limits = {
            "the bench's limits.source_level": self._bench.limits.source_level_dbm,
            "its own limit": self._highest_dbm,
        }
        for name, limit_dbm in limits.items():
            if peak_dbm > limit_dbm:
                return InputError(
                    f"isr_db: the source would peak at {peak_dbm:.1f} dBm, above {name} of {limit_dbm:g} dBm; "
                    "lower isr_db or echo_level"
                )
        return InputError("isr_db: this is weaker than the source and the attenuators can make; raise it")

    def _check_input(self, peak_dbm: float, field: str) -> None:
        if peak_dbm + INPUT_MARGIN_DB > self._input_limit_dbm:
            raise InputError(
                f"{field}: the radar's input would peak at {peak_dbm:.1f} dBm, which is not {INPUT_MARGIN_DB:g} dB "
                f"below the bench's limits.radar_input of {self._input_limit_dbm:g} dBm; lower {field}"
            )

    def _check_echo(self, reach: Reach) -> None:
        (low_hz, high_hz), (low_dbm, high_dbm) = reach.frequency_hz, reach.level_dbm
        if not low_hz <= self._echo.carrier_hz <= high_hz:
            raise InputError(f"radar: carrier: the echo simulator covers {format_hz(low_hz)} to {format_hz(high_hz)}")
        if not low_dbm <= self.echo_source_dbm <= high_dbm:
            raise InputError(
                f"echo_level: this needs {self.echo_source_dbm:g} dBm of the echo simulator, "
                f"which gives {low_dbm:g} to {high_dbm:g} dBm"
            )

    def _path_loss_db(self, sections: frozenset[str], band_hz: tuple[float, float]) -> tuple[float, float]:
        return self._losses.over_band(["interference", *sorted(sections)], band_hz, "frequency")


def _attenuation_steps(sections_db: dict[str, int]) -> dict[int, frozenset[str]]:
    """Each multiple of the step that the sections can make, rising, with the fewest sections that make it."""
    steps: dict[int, frozenset[str]] = {}
    for count in range(len(sections_db) + 1):
        for chosen in itertools.combinations(sections_db, count):
            if (total_db := sum(sections_db[name] for name in chosen)) % _ATTENUATION_STEP_DB == 0:
                steps.setdefault(total_db, frozenset(chosen))
    return dict(sorted(steps.items()))
