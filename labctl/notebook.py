"""The client with what a notebook wants: a progress bar, a DataFrame and images as arrays."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image
from tqdm.auto import tqdm

from labctl.client import Client
from labctl.client.bodies import id_of
from labctl.domain.errors import LabctlError
from labctl.domain.models import PredictedTable
from labctl.domain.records import Run
from labctl.domain.states import Status


class Lab(Client):
    def sweep(self, campaign: Path | str | dict[str, Any], *, priority: int = 0) -> Run:
        """Submit it, and follow it and its retraining. Raises unless the run finishes."""
        if (run := self.follow(self.submit(campaign, priority=priority))).status != Status.FINISHED:
            raise LabctlError(f"run {run.id} is {run.status}: {run.message}")
        if run.training:
            self.wait(self.training(run.training))
        return run

    def follow(self, run: Run) -> Run:
        """Wait for its end, with a progress bar. Interrupting the kernel cancels it, and so turns RF off."""
        with tqdm(total=run.points_total, desc=f"Run {run.id}", unit="point") as bar:
            try:
                return self.wait(run, lambda now: bar.update(now.points_done - bar.n))
            except KeyboardInterrupt:
                self.cancel(run.id)
                raise

    def dataframe(self, run: Run | int, **wanted: Any) -> pd.DataFrame:
        """A row for each point, or sample of RCS, by its point's index. `wanted` are the fields of `PointFilter`."""
        content = self._http.content(f"/runs/{id_of(run)}/export.parquet", **wanted)
        return pd.read_parquet(io.BytesIO(content)).set_index("index")

    def predict_frame(self, signals: pd.DataFrame, model: int | None = None) -> pd.DataFrame:
        """The frame with the prediction's columns added. Its own are read as a table's are."""
        route, options = "/predictions/table", {"model": model} if model else {}
        found = PredictedTable(**self._http.call("POST", route, content=signals.to_csv(index=False), params=options))
        return pd.read_csv(io.StringIO(found.csv)).set_axis(signals.index)

    def image(self, run: Run | int, index: int | None = None) -> NDArray[Any]:
        """A point's amplitude, or with no index the reference's."""
        return np.asarray(np.load(io.BytesIO(self._http.content(self._image_route(id_of(run), index, ".npy")))))

    def picture(self, run: Run | int, index: int | None = None) -> Image.Image:
        """The same in the grey that was scored, which a notebook shows."""
        return Image.open(io.BytesIO(self._http.content(self._image_route(id_of(run), index, ".png"))))
