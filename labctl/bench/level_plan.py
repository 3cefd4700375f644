"""From an ISR at the radar's input to a source level and an attenuation."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from labctl.bench.bench_file import BenchFile
from labctl.domain.errors import InputError
from labctl.domain.interference import Interference
from labctl.domain.quantities import amplitude_of, format_hz

# Below this level the source's broadband noise starts to matter, so the attenuator takes over.
_PREFERRED_SOURCE_DBM = -30
_ATTENUATION_STEP_DB, _MAX_ATTENUATION_DB = 10, 110
_BAND_SLICES = 64


@dataclass(frozen=True)
class Levels:
    input_dbm: float  # mean power at the radar's input
    source_level_dbm: float
    attenuation_db: int


class LevelPlan:
    """Each answer depends on the setting alone, never on the points before it."""

    def __init__(self, bench: BenchFile, carrier_hz: float, echo_level_dbm: float, echo_crest_db: float) -> None:
        self._limits, self._echo_level_dbm = bench.limits, echo_level_dbm
        self._tables = {path: np.array(rows).T for path, rows in bench.losses}
        self._loss_db = lru_cache(maxsize=16)(self._mean_loss_db)
        self._echo_peak = amplitude_of(echo_level_dbm + echo_crest_db)
        self._check_input(0.0, "echo_level")
        self.echo_source_dbm = round(
            echo_level_dbm + self._loss_db("echo", carrier_hz, carrier_hz, "radar: carrier"), 2
        )

    def levels(self, setting: Interference, crest_db: float) -> Levels:
        """The levels for a waveform with this crest factor, or an InputError if a limit forbids them."""
        input_dbm = self._echo_level_dbm + setting.isr_db
        unattenuated_dbm = input_dbm + self._loss_db("interference", *setting.band_hz, "frequency")
        steps = math.ceil((_PREFERRED_SOURCE_DBM - unattenuated_dbm) / _ATTENUATION_STEP_DB)
        attenuation_db = min(max(0, steps * _ATTENUATION_STEP_DB), _MAX_ATTENUATION_DB)
        source_dbm = round(unattenuated_dbm + attenuation_db, 2)
        self._check_input(amplitude_of(input_dbm + crest_db), "isr_db")
        if source_dbm + crest_db > self._limits.source_level_dbm:
            raise InputError(
                f"isr_db: the source would peak at {source_dbm + crest_db:.1f} dBm, above the bench's "
                f"limits.source_level of {self._limits.source_level_dbm:g} dBm; lower isr_db or echo_level"
            )
        return Levels(input_dbm, source_dbm, attenuation_db)

    def _check_input(self, interference_peak: float, field: str) -> None:
        """Voltages add where the two peaks coincide."""
        peak_dbm = 20 * math.log10(self._echo_peak + interference_peak)
        if peak_dbm > self._limits.radar_input_dbm:
            raise InputError(
                f"{field}: the radar's input would peak at {peak_dbm:.1f} dBm, above the bench's "
                f"limits.radar_input of {self._limits.radar_input_dbm:g} dBm; lower {field}"
            )

    def _mean_loss_db(self, path: str, low_hz: float, high_hz: float, field: str) -> float:
        """The loss of power spread evenly over a band. The table is never extrapolated."""
        frequencies_hz, losses_db = self._tables[path]
        for edge_hz in (low_hz, high_hz):
            if not frequencies_hz[0] <= edge_hz <= frequencies_hz[-1]:
                raise InputError(
                    f"{field}: {format_hz(edge_hz)} is outside the bench's losses.{path}, which covers "
                    f"{format_hz(frequencies_hz[0])} to {format_hz(frequencies_hz[-1])}"
                )
        slices_hz = low_hz + (np.arange(_BAND_SLICES) + 0.5) / _BAND_SLICES * (high_hz - low_hz)
        return -10 * math.log10(np.mean(10 ** (-np.interp(slices_hz, frequencies_hz, losses_db) / 10)))
