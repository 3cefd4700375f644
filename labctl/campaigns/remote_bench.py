"""A Dask worker's own simulated bench. It is sent a campaign and its scene, and never an address or a path."""

import contextlib
import threading
import tomllib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labctl.bench.bench import Bench
from labctl.bench.bench_file import BenchFile
from labctl.bench.losses import Losses
from labctl.bench.rig import Rig
from labctl.bench.simulator import Simulator
from labctl.campaigns.campaign_file import Campaign
from labctl.campaigns.echoes import cached_echo
from labctl.campaigns.measurement import Captured
from labctl.campaigns.plan import Plan
from labctl.cluster.worker import own_folder
from labctl.domain.errors import BenchError, BenchSignalError, InputError
from labctl.domain.interference import Interference, capture_tag
from labctl.domain.records import Timing
from labctl.sar.geometry import Capture
from labctl.scoring.quality import Scorer
from labctl.store.cache import ArrayCache


@dataclass(frozen=True)
class Brief:
    campaign: Campaign
    losses: Losses
    timings: list[Timing]
    scene_artefact: str
    scene: NDArray[Any]
    reference: NDArray[Any]  # the run's first


class RemoteBench:
    """Its simulator starts with its first points, and ends with `close` or with the worker."""

    def __init__(self, brief: Brief) -> None:
        self._brief, self._ready = brief, False
        self._in_use, self._running = threading.Lock(), contextlib.ExitStack()

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteBench, (self._brief,)

    def __call__(self, points: list[tuple[Interference, int]]) -> list[Captured | None]:
        """From settings and their tags. None is for a point with no plain score, which the run's own bench takes."""
        with self._in_use:
            if not self._ready:
                self._start()
            captured = [self._capture(*point) for point in points]
            self._check_reference()
        return captured

    def close(self) -> None:
        self._running.close()

    def _start(self) -> None:
        brief, capture = self._brief, Capture.of(self._brief.campaign.radar)
        simulator = self._running.enter_context(contextlib.closing(Simulator()))
        name, echo = cached_echo(ArrayCache(own_folder()), capture, brief.scene_artefact, lambda: brief.scene)
        file = BenchFile.model_validate(tomllib.loads(simulator.read_bench_file()))
        self._bench = bench = Bench(self._running.enter_context(contextlib.closing(Rig(file))))
        self._plan = Plan(brief.campaign, file, brief.losses, echo.crest_db, bench.reaches())
        self._plan.set_timings(brief.timings)
        bench.set_scene(capture, name, echo, self._plan.levels.echo_source_dbm)
        self._scorer, self._ready = Scorer(brief.reference), True

    def _capture(self, setting: Interference, tag: int) -> Captured | None:
        with contextlib.suppress(BenchSignalError, InputError):
            if (shot := self._bench.capture_point(self._plan.stimulus(setting), tag)).image is not None:
                return Captured(shot, self._scorer(shot.image))
        return None

    def _check_reference(self) -> None:
        """The run's references cannot vouch for this bench. Its noise comes from the tag, so no drift is allowed."""
        image = self._bench.capture_reference(capture_tag(self._brief.campaign.seed, None, 0)).image
        if image is None or not np.array_equal(image, self._brief.reference):
            raise BenchError(
                "its clean image differs from the run's first reference, so its points were not kept; "
                "use workers with the same kind of processor and system as the computer that began the run"
            )
