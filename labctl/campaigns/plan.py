"""A campaign on a bench, as the list of its points. Planning touches no instrument."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from labctl.bench.bench_file import BenchFile
from labctl.bench.level_plan import LevelPlan
from labctl.bench.stimulus import Stimulus
from labctl.campaigns.campaign_file import Campaign
from labctl.domain.errors import InputError
from labctl.domain.interference import Interference, capture_tag
from labctl.sar.geometry import Capture
from labctl.sar.signals import SIGNALS
from labctl.sar.signals.waveform import Waveform, WaveformRequest


@dataclass(frozen=True)
class PlannedPoint:
    index: int
    stimulus: Stimulus
    tag: int


class Plan:
    def __init__(self, campaign: Campaign, bench: BenchFile, echo_crest_db: float = 0.0) -> None:
        """The echo's crest factor is known only once it has been synthesised."""
        self._campaign, self.capture = campaign, Capture.of(campaign.radar)
        stated_dbm = campaign.echo_level_dbm
        self.echo_level_dbm = bench.echo_level_dbm if stated_dbm is None else stated_dbm
        self.levels = LevelPlan(bench, campaign.radar.carrier_hz, self.echo_level_dbm, echo_crest_db)
        self._waveform = lru_cache(maxsize=4)(self._make_waveform)

    def check(self, also: Callable[[Stimulus], None] = lambda stimulus: None) -> None:
        """Raise an InputError for the first point that a limit forbids, or that `also` refuses."""
        for number, sweep in enumerate(self._campaign.sweeps, 1):
            for setting in sweep.settings():
                try:
                    also(self._stimulus(setting))
                except InputError as error:
                    raise InputError(f"sweep[{number}].{error} (at {setting})") from None

    def points(self) -> Iterator[PlannedPoint]:
        repeats: Counter[Interference] = Counter()
        settings = (setting for sweep in self._campaign.sweeps for setting in sweep.settings())
        for index, setting in enumerate(settings):
            yield PlannedPoint(
                index, self._stimulus(setting), capture_tag(self._campaign.seed, setting, repeats[setting])
            )
            repeats[setting] += 1

    def _stimulus(self, setting: Interference) -> Stimulus:
        request, waveform = self._waveform(setting.signal, setting.bandwidth_hz, setting.period_s)
        start = SIGNALS[setting.signal].start_s if self._campaign.synchronise else None
        start_s = start(request, setting.frequency_hz - self._campaign.radar.carrier_hz) if start else None
        return Stimulus(setting, self.levels.levels(setting, waveform.crest_db if waveform else 0.0), waveform, start_s)

    def _make_waveform(
        self, signal: str, bandwidth_hz: float, period_s: float
    ) -> tuple[WaveformRequest, Waveform | None]:
        campaign, make = self._campaign, SIGNALS[signal].waveform
        request = WaveformRequest(bandwidth_hz, period_s, self.capture, campaign.clock_offset_ppm, campaign.seed)
        return request, make(request) if make else None
