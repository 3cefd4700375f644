"""All that the source and the combiner are told for one point."""

from dataclasses import dataclass

from drivers.roles import Reach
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
    dwell_s: float = 0.0  # with RF on, before the capture starts

    def commanded(self) -> dict[str, object]:
        clock_hz = self.waveform.clock_hz if self.waveform else None
        others = {"sections": sorted(self.levels.sections), "clock_hz": clock_hz, "start_s": self.start_s}
        return vars(self.levels) | others

    def check(self, reach: Reach) -> None:
        """Refuse a frequency or a bandwidth that this source cannot make."""
        setting, waveform, (low_hz, high_hz) = self.setting, self.waveform, reach.frequency_hz
        if not low_hz <= setting.frequency_hz <= high_hz:
            raise InputError(f"frequency: the source covers {format_hz(low_hz)} to {format_hz(high_hz)}")
        if waveform and (setting.bandwidth_hz > reach.bandwidth_hz or waveform.clock_hz > reach.clock_hz):
            raise InputError(
                f"bandwidth: this needs a sample clock of {format_hz(waveform.clock_hz)}; the source's options allow "
                f"{format_hz(reach.bandwidth_hz)} of bandwidth and a clock of {format_hz(reach.clock_hz)}"
            )
