"""The quality factor Qf: equations 4 and 5 of the SAR paper."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import NDArray

from labctl.scoring.autoscaling import is_autoscaled
from labctl.scoring.grey import GreyScale
from labctl.scoring.metrics import Metrics, check_comparable, compare
from labctl.scoring.peaks import Peaks
from labctl.scoring.registration import Registration, Shift, overlap


@dataclass(frozen=True)
class ScoringProfile:
    """Which metrics make up Qf, and the values of each that count as 0 and as 1."""

    name: str
    bounds: dict[str, tuple[float, float]]

    @classmethod
    def paper(cls, sample: Sequence[Mapping[str, float]]) -> Self:
        """The paper's normalisation, by the extremes of a sample. The name records them, since Qf depends on them."""
        values = {key: [metrics[key] for metrics in sample] for key in ("pcc", "ssim_global", "psnr_db")}
        bounds = {key: (min(column), max(column)) for key, column in values.items()}
        return cls("paper " + " ".join(f"{key}={low:.6g}..{high:.6g}" for key, (low, high) in bounds.items()), bounds)

    def qf(self, measured: Metrics | Mapping[str, float]) -> float:
        metrics = vars(measured) if isinstance(measured, Metrics) else measured
        shares = [
            min(1.0, max(0.0, (metrics[key] - low) / (high - low))) if high > low else 1.0
            for key, (low, high) in self.bounds.items()
        ]
        return sum(shares) / len(shares)


# Fixed bounds, so that a new point never changes an old score.
DEFAULT_PROFILE = ScoringProfile("default", {"pcc": (0, 1), "ssim": (0, 1), "psnr_db": (5, 40)})
AS_GIVEN = "as given"  # the name for a Qf that a table states, by a formula that labctl does not know


@dataclass(frozen=True)
class Comparison:
    metrics: Metrics
    shift: Shift | None  # None where the match was not clear, so that the image was scored as it came
    autoscaled: bool
    peak_loss_db: float

    @property
    def observed(self) -> dict[str, object]:
        rows, columns = self.shift or (None, None)
        shift = {"shift_rows": rows, "shift_columns": columns}
        return shift | {"autoscaled": self.autoscaled, "peak_loss_db": self.peak_loss_db}


class Scorer:
    """Compares amplitude images with one reference."""

    def __init__(self, reference: NDArray[Any], *, register: bool = True) -> None:
        self.reference, self.grey = reference, GreyScale.of(reference)
        self._grey_reference = self.grey(reference)
        self._peaks = Peaks(reference)
        self._registration = Registration(reference) if register else None

    def __call__(self, image: NDArray[Any]) -> Comparison:
        check_comparable(self.reference, image)
        shift = self._registration(image) if self._registration else None
        metrics = compare(*overlap(self._grey_reference, self.grey(image), shift or (0, 0)))
        autoscaled = is_autoscaled(*overlap(self.reference, image, shift or (0, 0)))
        return Comparison(metrics, shift, autoscaled, self._peaks.loss_db(image, shift or (0, 0)))
