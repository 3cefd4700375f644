"""A campaign on a bench, as the list of its points. Planning touches no instrument."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from labctl.bench.bench_file import BenchFile
from labctl.bench.level_plan import EchoSignal, LevelPlan, Reaches
from labctl.bench.losses import Losses
from labctl.bench.stimulus import Stimulus
from labctl.campaigns.campaign_file import Campaign
from labctl.campaigns.sweeps import tone_of
from labctl.domain.errors import InputError
from labctl.domain.interference import Interference, capture_tag
from labctl.domain.records import Timing
from labctl.sar.geometry import Capture
from labctl.sar.signals import SIGNALS
from labctl.sar.signals.waveform import Waveform, WaveformRequest
from labctl.store.points import StoredPoint

_LIKELY_CREST_DB = 12  # only for choosing the attenuation; limits are checked against the true one


@dataclass(frozen=True)
class PlannedPoint:
    index: int
    stimulus: Stimulus
    repeat: int
    tag: int


class Plan:
    def __init__(
        self,
        campaign: Campaign,
        bench: BenchFile,
        losses: Losses,
        echo_crest_db: float = 0.0,
        reaches: Reaches | None = None,
    ) -> None:
        """The echo's crest factor is known only once it is synthesised, and the reaches once the instruments answer."""
        self.campaign, self.capture, self._reaches = campaign, Capture.of(campaign.radar), reaches
        self.losses = losses
        stated_dbm, radar, sweeps = campaign.echo_level_dbm, campaign.radar, campaign.sweeps
        self.echo_level_dbm = bench.echo_level_dbm if stated_dbm is None else stated_dbm
        echo = EchoSignal(radar.carrier_hz, radar.bandwidth_hz, self.echo_level_dbm, echo_crest_db)
        self.levels = LevelPlan(bench, losses, echo, reaches)
        self.levels.suit(
            min(min(sweep.isr_db) for sweep in sweeps),
            max(max(sweep.isr_db) + _LIKELY_CREST_DB * SIGNALS[sweep.signal].has_bandwidth for sweep in sweeps),
        )
        self.timings: list[Timing] = []
        self._delays_periods: dict[Interference, float] = {}  # by tone
        self._waveform = lru_cache(maxsize=4)(self._make_waveform)

    def stimuli(self) -> Iterator[Stimulus]:
        """Each setting that the planner could pick. Raises InputError at the first that a limit forbids."""
        for number, sweep in enumerate(self.campaign.offered(), 1):
            for setting in sweep.settings():
                yield self._checked(number, setting)

    def check(self) -> None:
        for _ in self.stimuli():
            pass

    def points(self, wanted: Callable[[int], bool] = lambda index: True) -> Iterator[PlannedPoint]:
        """Those of a grid whose index is `wanted`. Each is checked against the limits again as it is made."""
        for index, (number, setting, repeat) in enumerate(self.campaign.settings()):
            if wanted(index):
                yield self.point(index, self._checked(number, setting), repeat)

    def point(self, index: int, stimulus: Stimulus, repeat: int) -> PlannedPoint:
        return PlannedPoint(index, stimulus, repeat, capture_tag(self.campaign.seed, stimulus.setting, repeat))

    def repeat_of(self, stored: StoredPoint) -> PlannedPoint:
        return self.point(stored.index, self.stimulus(stored.interference), stored.setting["repeat"])

    def set_timings(self, timings: Iterable[Timing]) -> None:
        self.timings = list(timings)
        self._delays_periods = {tone_of(Interference(**t.setting)): t.delay_periods for t in self.timings}

    def stimulus(self, setting: Interference, delay_periods: float | None = None) -> Stimulus:
        """A triggered waveform starts that long after its signal's own rule; by default, as was found to be worst."""
        request, waveform = self._waveform(setting.signal, setting.bandwidth_hz, setting.period_s)
        start = SIGNALS[setting.signal].start_s if self.campaign.synchronise else None
        start_s = start(request, setting.frequency_hz - self.campaign.radar.carrier_hz) if start else None
        if start_s is not None:
            if delay_periods is None:
                delay_periods = self._delays_periods.get(tone_of(setting), 0.0)
            start_s = (start_s + delay_periods * setting.period_s) % setting.period_s
        levels = self.levels.levels(setting, waveform.crest_db if waveform else 0.0)
        stimulus = Stimulus(setting, levels, waveform, start_s, self.campaign.dwell_s)
        if self._reaches:
            stimulus.check(self._reaches.source)
        return stimulus

    def _checked(self, sweep_number: int, setting: Interference) -> Stimulus:
        try:
            return self.stimulus(setting)
        except InputError as error:
            raise InputError(f"sweep[{sweep_number}].{error} (at {setting})") from None

    def _make_waveform(
        self, signal: str, bandwidth_hz: float, period_s: float
    ) -> tuple[WaveformRequest, Waveform | None]:
        campaign, make = self.campaign, SIGNALS[signal].waveform
        request = WaveformRequest(bandwidth_hz, period_s, self.capture, campaign.clock_offset_ppm, campaign.seed)
        return request, make(request) if make else None
