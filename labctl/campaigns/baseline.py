"""What the radar's image is like with the interference off, and whether a later clean capture still agrees."""

import math
import statistics
from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import NDArray

from labctl.bench.bench import Bench
from labctl.campaigns.campaign_file import ReferencePolicy
from labctl.domain.errors import BenchError, InputError
from labctl.domain.interference import capture_tag
from labctl.scoring.quality import DEFAULT_PROFILE, Comparison, Scorer

_MIN_CLEAN_CORRELATION = 0.5
_SIGMAS = 3  # of the baseline's own scatter, allowed on top of the policy's limits


@dataclass(frozen=True)
class CleanCapture:
    tag: int
    image: NDArray[Any] | None
    qf: float | None = None
    gain_db: float | None = None
    correlation: float = 0.0
    peak_loss_db: float | None = None
    shift_px: int | None = None


@dataclass(frozen=True)
class Baseline:
    scorer: Scorer
    qf: list[float]
    gains_db: list[float]

    @classmethod
    def capture(
        cls, bench: Bench, seed: int, count: int, first: NDArray[Any] | None
    ) -> tuple[Self, list[CleanCapture]]:
        """Returns the new captures too. Comparing them tells a scene from the receiver's own noise."""
        captures = []
        if first is None:
            first = bench.capture_reference(tag := capture_tag(seed, None, 0)).image
            captures.append(CleanCapture(tag, first))
        if first is None:
            raise BenchError("the radar gives no image with the interference off; check it, or raise its timeout")
        baseline = cls(Scorer(first), [], [])
        for repeat in range(1, count):
            captures.append(clean := baseline.capture_again(bench, capture_tag(seed, None, repeat)))
            if clean.qf is None or clean.gain_db is None:
                raise BenchError("the radar does not give an image every time, even with the interference off")
            if clean.correlation < _MIN_CLEAN_CORRELATION:
                raise BenchError(
                    f"the radar does not see the echo: two clean images correlate by only {clean.correlation:.2f}; "
                    "check the echo's cable, its trigger and echo_level"
                )
            baseline.qf.append(clean.qf)
            baseline.gains_db.append(clean.gain_db)
        return baseline, captures

    def capture_again(self, bench: Bench, tag: int) -> CleanCapture:
        if (image := bench.capture_reference(tag).image) is None:
            return CleanCapture(tag, None)
        compared = self._compare(image)
        metrics, shift_px = compared.metrics, max(map(abs, compared.shift or (0, 0)))
        gain_db = 20 * math.log10(image.mean(dtype=float) / self.scorer.reference.mean(dtype=float))
        return CleanCapture(
            tag, image, DEFAULT_PROFILE.qf(metrics), gain_db, metrics.pcc, compared.peak_loss_db, shift_px
        )

    def qf_of(self, image: NDArray[Any] | None) -> float:
        """No image counts as 0."""
        return 0.0 if image is None else DEFAULT_PROFILE.qf(self._compare(image).metrics)

    @property
    def mean_qf(self) -> float:
        return statistics.fmean(self.qf)

    def lowest_clean_qf(self, policy: ReferencePolicy) -> float:
        """An image with a lower Qf has been harmed."""
        return self.mean_qf - policy.drift_qf - _SIGMAS * statistics.stdev(self.qf)

    def _compare(self, image: NDArray[Any]) -> Comparison:
        try:
            return self.scorer(image)
        except InputError as error:
            raise BenchError(f"the radar's image cannot be scored: {error}") from None

    def repeats(self, image: NDArray[Any] | None, qf: float, policy: ReferencePolicy) -> bool:
        """Whether a further capture of a point bears out its score."""
        if image is None or image.shape != self.scorer.reference.shape:
            return False
        allowed = policy.drift_qf + _SIGMAS * statistics.stdev(self.qf)
        return abs(DEFAULT_PROFILE.qf(self.scorer(image).metrics) - qf) <= allowed

    def objection(self, clean: CleanCapture, policy: ReferencePolicy) -> str | None:
        """How the capture differs, if by too much."""
        if clean.qf is None or clean.gain_db is None:
            return "the radar gives no image with the interference off"
        if abs(clean.gain_db) > policy.drift_db + _SIGMAS * statistics.stdev(self.gains_db):
            return f"the clean image's level has moved by {clean.gain_db:+.2f} dB, past references.drift_db"
        if clean.qf < self.lowest_clean_qf(policy):
            return f"the clean Qf has fallen from {self.mean_qf:.3f} to {clean.qf:.3f}, past references.drift_qf"
        return None
