"""All that the source and the combiner are told for one point."""

from dataclasses import dataclass

from drivers.roles import SourceRange
from labctl.bench.level_plan import Levels
from labctl.domain.errors import InputError
from labctl.domain.interference import Interference
from labctl.domain.quantities import format_hz
from labctl.sar.signals.waveform import Waveform


@dataclass(frozen=True)
class Stimulus:
    setting: Interference
    levels: Levels
    waveform: Waveform | None
    start_s: float | None  # after the first pulse; None to run free

    def commanded(self) -> dict[str, float | None]:
        clock_hz = self.waveform.clock_hz if self.waveform else None
        return vars(self.levels) | {"clock_hz": clock_hz, "start_s": self.start_s}

    def check(self, reach: SourceRange) -> None:
        """Refuse what this source cannot do."""
        setting, waveform, (low_hz, high_hz) = self.setting, self.waveform, reach.frequency_hz
        if not low_hz <= setting.frequency_hz <= high_hz:
            raise InputError(f"frequency: the source covers {format_hz(low_hz)} to {format_hz(high_hz)}")
        if waveform and (setting.bandwidth_hz > reach.bandwidth_hz or waveform.clock_hz > reach.clock_hz):
            raise InputError(
                f"bandwidth: this needs a sample clock of {format_hz(waveform.clock_hz)}; the source's options allow "
                f"{format_hz(reach.bandwidth_hz)} of bandwidth and a clock of {format_hz(reach.clock_hz)}"
            )
        peak_dbm = self.levels.source_level_dbm + (waveform.crest_db if waveform else 0)
        if peak_dbm > reach.peak_dbm:
            raise InputError(
                f"isr_db: the source would peak at {peak_dbm:.1f} dBm, above its own limit of {reach.peak_dbm:g} dBm"
            )
