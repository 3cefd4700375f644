"""What an image, or the lack of one, makes of a point. Captures and imports are treated alike."""

from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from labctl.domain.errors import InputError
from labctl.domain.states import Outcome
from labctl.scoring.quality import DEFAULT_PROFILE, Comparison, Scorer
from labctl.store.points import NewPoint, Score
from labctl.store.store import Store

_AUTOSCALED = "the radar seems to rescale each image, so Qf is not that of a fixed gain; see the column autoscaled"


class Assessor:
    def __init__(self, store: Store, run_id: int, scorer: Scorer) -> None:
        self._store, self._run_id, self._scorer, self._warned = store, run_id, scorer, False

    def __call__(
        self, point: NewPoint, image: NDArray[Any] | None, compared: Comparison | None = None
    ) -> tuple[NewPoint, Score]:
        """Stores the image. Raises InputError for one that is unlike the reference in size or depth."""
        if image is None:
            return replace(point, outcome=Outcome.NO_IMAGE), Score(DEFAULT_PROFILE.name, {}, 0.0)
        if image.dtype != self._scorer.reference.dtype:
            raise InputError("only one of the image and the reference is 8-bit; save both the same way")
        compared, artefact = compared or self._scorer(image), self._store.artefacts.put_array(image)
        if compared.autoscaled and not self._warned:
            self._store.runs.warn(self._run_id, _AUTOSCALED)
            self._warned = True
        point = replace(point, outcome=Outcome.SCORED, observed=point.observed | compared.observed, artefact=artefact)
        return point, Score(DEFAULT_PROFILE.name, vars(compared.metrics), DEFAULT_PROFILE.qf(compared.metrics))
