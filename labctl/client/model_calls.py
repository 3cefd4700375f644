"""The client's calls that train, choose and use models."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from labctl.client.bodies import File
from labctl.client.http import Http
from labctl.domain.choices import output_suffix
from labctl.domain.models import AnyModel, Comparison, PredictedTable, Prediction
from labctl.domain.records import Training
from labctl.domain.requests import MAX_REQUEST_BYTES, ComparisonRequest, Query, TrainingRequest
from labctl.domain.text import UTF_8

_MODEL: TypeAdapter[AnyModel] = TypeAdapter(AnyModel)


class ModelCalls:
    _http: Http

    def train(self, request: TrainingRequest | None = None) -> Training:
        return Training(**self._http.post("/trainings", request.model_dump() if request else {}))

    def cancel_training(self, training_id: int) -> Training:
        return Training(**self._http.post(f"/trainings/{training_id}/cancel", {}))

    def training(self, training_id: int) -> Training:
        return Training(**self._http.get(f"/trainings/{training_id}"))

    def compare(self, request: ComparisonRequest) -> Training:
        """Once that has finished, `comparison` gives its result."""
        return Training(**self._http.post("/comparisons", request.model_dump()))

    def comparison(self, training_id: int) -> Comparison:
        return Comparison(**self._http.get(f"/comparisons/{training_id}"))

    def save_comparison(self, training_id: int, output: File) -> None:
        self._http.download(f"/comparisons/{training_id}/report.html", output)

    def model(self, model_id: int) -> AnyModel:
        return _MODEL.validate_python(self._http.get(f"/models/{model_id}"))

    def models(self) -> list[AnyModel]:
        return [_MODEL.validate_python(fields) for fields in self._http.get("/models")]

    def use_model(self, model_id: int, *, pinned: bool = False) -> AnyModel:
        """Make it the active one. While it is pinned, no retraining replaces it."""
        return _MODEL.validate_python(self._http.post(f"/models/{model_id}/use", {"pinned": pinned}))

    def roll_back(self, model_id: int) -> AnyModel:
        """Returns the model that it had replaced, which is now active."""
        return _MODEL.validate_python(self._http.post(f"/models/{model_id}/rollback", {}))

    def save_model(self, model_id: int, output: File) -> None:
        """As .json or .ubj."""
        self._http.download(f"/models/{model_id}/model{output_suffix(Path(output), '.json', '.ubj')}", output)

    def predict(self, queries: Sequence[Query | dict[str, Any]], model: int | None = None) -> list[Prediction]:
        given = [query.model_dump(exclude_none=True) if isinstance(query, Query) else query for query in queries]
        request = {"queries": given, "model": model}
        return [Prediction(**fields) for fields in self._http.post("/predictions", request)]

    def predict_table(
        self, table: File, model: int | None = None, *, features: bool = False, encoding: str = UTF_8
    ) -> PredictedTable:
        """`features` adds the columns that the model's exported trees take."""
        options: dict[str, Any] = {"source": Path(table).name, "features": features, "encoding": encoding}
        if model:
            options["model"] = model
        return PredictedTable(**self._http.post_file("/predictions/table", Path(table), MAX_REQUEST_BYTES, **options))
