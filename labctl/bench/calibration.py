"""Measures a bench's losses with a power meter in place of the radar."""

import math
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

import numpy as np

from drivers.roles import Combiner, EchoSetup, EchoSource, PowerMeter, Source
from labctl.bench.bench_file import BenchFile
from labctl.bench.limits import INPUT_MARGIN_DB, in_allowed_band, input_limit_dbm
from labctl.bench.losses import check_section
from labctl.bench.rig import Rig
from labctl.domain.errors import BenchError, InputError
from labctl.domain.losses import LossTable
from labctl.domain.quantities import format_hz
from labctl.domain.requests import CalibrationRequest

ROLES = ("source", "echo", "combiner", "power_meter")
MAX_FREQUENCIES = 2001
_DEFAULT_BAND_HZ = 7e9, 11e9
_FLOOR_MARGIN_DB = 15  # nearer the floor than this, noise and the drift of the zero cost more than 0.1 dB
_DETECTABLE_DB = 6  # over the floor: not accurate, but surely a signal
_TARGET_DBM, _HEADROOM_DB = -5, 3  # at the sensor; and kept below every limit
_FIRST_PROBE_DB = 20  # below the target, in case the path has gain
_GAIN_TOLERANCE_DB = 0.5
# The echo simulator plays one flat pulse, a tenth of the time.
_PULSE_SAMPLES, _PULSE_CLOCK_HZ, _DUTY = 2000, 100e6, 0.1

Rows = list[tuple[float, float]]


def calibration_frequencies(bench: BenchFile, request: CalibrationRequest) -> list[float]:
    """The request's grid and the ends of each allowed band, less what is not allowed."""
    edges_hz = [edge for band in bench.limits.bands_hz or [_DEFAULT_BAND_HZ] for edge in band]
    start_hz, stop_hz = request.start_hz or min(edges_hz), request.stop_hz or max(edges_hz)
    if not start_hz < stop_hz:
        raise InputError(f"start: {format_hz(start_hz)} is not below the stop of {format_hz(stop_hz)}")
    if (steps := math.ceil((stop_hz - start_hz) / request.step_hz - 1e-6)) >= MAX_FREQUENCIES:
        raise InputError(f"step: this gives more than the limit of {MAX_FREQUENCIES} frequencies; check its unit")
    grid_hz = {start_hz + k * request.step_hz for k in range(steps)} | {stop_hz}
    grid_hz |= {edge for band in bench.limits.bands_hz or [] for edge in band if start_hz < edge < stop_hz}
    if len(allowed_hz := [hz for hz in sorted(grid_hz) if in_allowed_band(bench, (hz, hz))]) < 2:
        raise InputError("start: these frequencies are not within the bench's limits.bands")
    return allowed_hz


class Calibration:
    """No level passes the radar's input limit, so nothing is harmed if the radar was left connected."""

    def __init__(self, rig: Rig, frequencies_hz: Sequence[float], progress: Callable[[int, int], None]) -> None:
        self._rig, self._frequencies_hz, self._progress = rig, frequencies_hz, progress
        self._source: Source = rig.devices["source"]
        self._echo: EchoSource = rig.devices["echo"]
        self._combiner: Combiner = rig.devices["combiner"]
        self._meter: PowerMeter = rig.devices["power_meter"]
        self._done = 0

    def measure(self) -> list[LossTable]:
        rig, limit_dbm = self._rig, input_limit_dbm(self._rig.file)
        rig.identify()
        self._reaches = {role: rig.attempt(rig.devices[role].reach) for role in ("source", "echo", "power_meter")}
        for role, reach in self._reaches.items():
            if (
                not reach.frequency_hz[0]
                <= self._frequencies_hz[0]
                <= self._frequencies_hz[-1]
                <= reach.frequency_hz[1]
            ):
                raise InputError(f"start, stop: the {role} covers {' to '.join(map(format_hz, reach.frequency_hz))}")
        self._floor_dbm, ceiling_dbm = self._reaches["power_meter"].level_dbm
        self._target_dbm = min(_TARGET_DBM, min(limit_dbm - INPUT_MARGIN_DB, ceiling_dbm) - _HEADROOM_DB)
        rig.set_up(source=self._source.play_carrier, echo=self._load_pulse, power_meter=self._meter.zero)
        # Another kind of sensor, or a noisy one, has a higher floor than its driver assumes.
        idle_mw = max(abs(rig.attempt(lambda: self._meter.read_mw(self._frequencies_hz[0]))) for _ in range(3))
        self._floor_dbm = max(self._floor_dbm, 10 * math.log10(idle_mw or 1e-30))
        bare = self._path("source", frozenset())
        tables = [self._table("interference", bare, "source")]
        for name, nominal_db in self._combiner.sections_db.items():
            inserted = self._path("source", frozenset({name}), bare)
            rows = [(hz, loss_db - bare_db) for (hz, loss_db), (_, bare_db) in zip(inserted, bare, strict=True)]
            try:
                check_section(name, nominal_db, rows)
            except ValueError as error:
                raise BenchError(f"{error}; its relay may be stuck, or the attenuators swapped") from None
            tables.append(self._table(name, rows))
        return [*tables, self._table("echo", self._path("echo", frozenset()), "echo")]

    def _load_pulse(self) -> None:
        self._echo.load("calibration", np.full((1, _PULSE_SAMPLES, 2), 16000, np.int16))
        self._echo.trigger_itself(_PULSE_SAMPLES / _PULSE_CLOCK_HZ / _DUTY)

    def _table(self, name: str, rows: Rows, *generator: str) -> LossTable:
        identities = self._rig.identities
        return LossTable(
            name=name,
            rows=[(hz, round(max(loss_db, 0), 3)) for hz, loss_db in rows],
            method=f"{identities['power_meter'].model} {identities['power_meter'].serial}",
            measured_at=datetime.now(UTC),
            serials={role: identities[role].serial for role in (*generator, "combiner")},
        )

    def _path(self, role: str, sections: frozenset[str], at_least: Rows | None = None) -> Rows:
        """Each relay moves once for a whole table. `at_least` is a loss that is known to be in the path."""
        if at_least is None:
            probe_dbm = self._target_dbm - _FIRST_PROBE_DB
            if self._read_dbm(role, sections, self._frequencies_hz[0], probe_dbm) > probe_dbm + _GAIN_TOLERANCE_DB:
                raise BenchError(f"the {role}'s path has gain; labctl plans levels for passive paths only")
        rows = []
        for k, frequency_hz in enumerate(self._frequencies_hz):
            rows.append((frequency_hz, self._loss_db(role, sections, frequency_hz, at_least[k][1] if at_least else 0)))
            self._done += 1
            self._progress(self._done, len(self._frequencies_hz) * (len(self._combiner.sections_db) + 2))
        return rows

    def _loss_db(self, role: str, sections: frozenset[str], frequency_hz: float, known_db: float) -> float:
        """A weak reading is repeated at a higher level, but only by a loss that is known to be in the path."""
        highest_dbm = self._reaches[role].level_dbm[1]
        if role == "source":
            highest_dbm = min(highest_dbm, self._rig.file.limits.source_level_dbm) - _HEADROOM_DB
        level_dbm = round(min(self._target_dbm + known_db, highest_dbm), 2)
        reading_dbm = self._read_dbm(role, sections, frequency_hz, level_dbm)
        floor_dbm = self._floor_dbm - (10 * math.log10(_DUTY) if role == "echo" else 0)
        if reading_dbm < floor_dbm + 2 * _FLOOR_MARGIN_DB:
            if sections:  # their relays are read back, and one that had stuck would not give a weak reading
                raise_db: float = sum(self._combiner.sections_db[name] for name in sections) - _HEADROOM_DB
            else:  # the reading proves a loss only if it follows the level, tried within the headroom
                probe_dbm = self._read_dbm(role, sections, frequency_hz, min(level_dbm + _HEADROOM_DB, highest_dbm))
                follows = abs(probe_dbm - reading_dbm - _HEADROOM_DB) < 1 and reading_dbm > floor_dbm + _DETECTABLE_DB
                raise_db = self._target_dbm - reading_dbm if follows else 0
            level_dbm = round(min(level_dbm + max(0, raise_db), highest_dbm), 2)
            reading_dbm = self._read_dbm(role, sections, frequency_hz, level_dbm)
        if reading_dbm < floor_dbm + _FLOOR_MARGIN_DB:
            through = f" through section {min(sections)}" if sections else ""
            raise BenchError(
                f"with {level_dbm:g} dBm from the {role}{through} at {format_hz(frequency_hz)}, the power meter reads "
                f"within {_FLOOR_MARGIN_DB} dB of its floor of {self._floor_dbm:.0f} dBm; check that it is connected "
                "in place of the radar, or import this table from a network analyser"
            )
        return level_dbm - reading_dbm

    def _read_dbm(self, role: str, sections: frozenset[str], frequency_hz: float, level_dbm: float) -> float:
        """For the echo, the power within its pulse."""
        rig = self._rig

        def sequence() -> float:
            rig.emitters.off(role)
            rig.restore()
            self._combiner.insert(sections)
            self._combiner.connect(echo=True, interference=True)
            if role == "source":
                self._source.tune(frequency_hz, level_dbm)
            else:
                self._echo.configure(EchoSetup(frequency_hz, level_dbm, _PULSE_CLOCK_HZ, 0.0))
            rig.switch_on(role)
            reading_mw = self._meter.read_mw(frequency_hz)
            rig.confirm(role, "combiner", "power_meter")
            rig.emitters.check_running()
            rig.emitters.off(role)
            return reading_mw / (_DUTY if role == "echo" else 1)

        reading_mw = rig.attempt(sequence)
        return 10 * math.log10(reading_mw) if reading_mw > 0 else -math.inf
