"""The losses in force on a bench: its calibration, and behind that what its file states."""

import math
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, time, timedelta

import numpy as np

from labctl.bench.bench_file import BenchFile
from labctl.domain.errors import BenchError, InputError
from labctl.domain.losses import PATHS, LossTable, describe_expired
from labctl.domain.quantities import format_hz

STATED = "bench file"
_BAND_SLICES = 64
_SLICE_CENTRES = (np.arange(_BAND_SLICES) + 0.5) / _BAND_SLICES
_SECTION_TOLERANCE_DB, _SECTION_TOLERANCE = 0.7, 0.06
_NOTICE = timedelta(days=14)


class Losses:
    def __init__(
        self, bench: BenchFile, calibrated: Iterable[LossTable] = (), first_uses: Mapping[str, datetime] | None = None
    ) -> None:
        """`first_uses` says, by name, when undated tables were first used."""
        stated_at = bench.losses.date and datetime.combine(bench.losses.date, time(), UTC)
        tables = {
            name: LossTable(name=name, rows=rows, method=STATED, measured_at=stated_at)
            for name, rows in bench.losses.tables.items()
        } | {table.name: table for table in calibrated}
        life = timedelta(days=bench.limits.calibration_days)
        self.tables = {name: _aged(table, (first_uses or {}).get(name), life) for name, table in tables.items()}
        self._columns = {name: np.array(table.rows).T.copy() for name, table in tables.items()}
        self._sections_db, self._days = bench.sections_db, bench.limits.calibration_days

    def check_stated(self) -> None:
        if missing := [path for path in PATHS if path not in self.tables]:
            raise InputError(
                f"the bench has no loss for its {missing[0]} path; run `labctl bench calibrate`, "
                f"or state losses.{missing[0]} in the bench file"
            )

    def expiry(self) -> str | None:
        """What has expired, if anything."""
        expired = [table for table in self.tables.values() if table.expired]
        return describe_expired(expired, self._days) if expired else None

    @property
    def undated(self) -> list[LossTable]:
        return [table for table in self.tables.values() if not table.measured_at]

    def warning(self) -> str | None:
        """What has expired, or else what will soon, or will although the bench file shows no date."""
        if expiry := self.expiry():
            return expiry
        soon = datetime.now(UTC) + _NOTICE
        due = {
            name: table.expires_at
            for name, table in self.tables.items()
            if table.expires_at and (table.expires_at < soon or not table.measured_at)
        }
        return f"the calibration of {', '.join(due)} expires on {min(due.values()):%F}" if due else None

    def check_instruments(self, serials: dict[str, str]) -> None:
        for table in self.tables.values():
            for role, serial in table.serials.items():
                if serials.get(role, serial) != serial:
                    raise BenchError(
                        f"the {role} is serial {serials[role]}, but {table.name} was calibrated with {serial}; "
                        "run `labctl bench calibrate`"
                    )

    def extremes_db(self, path: str) -> tuple[float, float]:
        """The least and the most, at any frequency."""
        return float(self._columns[path][1].min()), float(self._columns[path][1].max())

    def over_band(self, names: Iterable[str], band_hz: tuple[float, float], field: str) -> tuple[float, float]:
        """Of these parts in series: the loss of power spread evenly over a band, and the least loss within it."""
        (low_hz, high_hz), total_db = band_hz, np.zeros(1)
        frequencies_hz = low_hz + _SLICE_CENTRES * (high_hz - low_hz) if high_hz > low_hz else low_hz
        for name in names:
            if name not in self._columns:
                total_db = total_db + self._sections_db[name]
                continue
            known_hz, losses_db = self._columns[name]
            if low_hz < known_hz[0] or high_hz > known_hz[-1]:
                raise InputError(
                    f"{field}: {format_hz(low_hz if low_hz < known_hz[0] else high_hz)} is outside the bench's "
                    f"{name} loss, which covers {format_hz(known_hz[0])} to {format_hz(known_hz[-1])}"
                )
            total_db = total_db + np.interp(frequencies_hz, known_hz, losses_db)
        if len(total_db) == 1:
            return float(total_db[0]), float(total_db[0])
        return -10 * math.log10(np.mean(10 ** (-total_db / 10))), float(total_db.min())


def _aged(table: LossTable, first_used_at: datetime | None, life: timedelta) -> LossTable:
    if not (since := table.measured_at or first_used_at):
        return table
    dates = {"first_used_at": None if table.measured_at else first_used_at, "expires_at": since + life}
    return table.model_copy(update=dates | {"expired": since + life < datetime.now(UTC)})


def check_section(name: str, nominal_db: float, rows: Iterable[tuple[float, float]]) -> None:
    """Raises ValueError for a loss that no working section has."""
    for frequency_hz, loss_db in rows:
        if abs(loss_db - nominal_db) > _SECTION_TOLERANCE_DB + _SECTION_TOLERANCE * nominal_db:
            raise ValueError(
                f"section {name} adds {loss_db:.2f} dB at {format_hz(frequency_hz)}, not about {nominal_db}"
            )
