"""Training, models and prediction. XGBoost is slow to import, so it waits for the first prediction."""

from typing import Annotated, Literal

from anyio import from_thread
from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import HTMLResponse

from labctl.api.parameters import REPORT_HEADERS, locate, sends, takes
from labctl.domain.documents import Name
from labctl.domain.models import AnyModel, Comparison, PredictedTable, Prediction
from labctl.domain.records import Training
from labctl.domain.requests import MAX_ID, ComparisonRequest, ModelUse, PredictionRequest, TrainingRequest
from labctl.domain.text import UTF_8, Encoding
from labctl.operations.service import Service
lazy from labctl.operations import prediction

_ModelId = Annotated[int, Path(ge=1, le=MAX_ID)]


def router(service: Service) -> APIRouter:
    routes, store = APIRouter(tags=["models"]), service.store

    def queue(response: Response, request: TrainingRequest) -> Training:
        locate(response, f"/trainings/{(queued := service.train(request)).id}")
        return queued

    @routes.post("/trainings", status_code=201)
    def train(response: Response, request: TrainingRequest | None = None) -> Training:
        return queue(response, request or TrainingRequest())

    @routes.get("/trainings/{training_id}")
    def training(training_id: int) -> Training:
        return store.trainings.get(training_id)

    @routes.post("/trainings/{training_id}/cancel")
    def cancel_training(training_id: int) -> Training:
        return service.cancel_training(training_id)

    @routes.post("/comparisons", status_code=201)
    def compare(response: Response, request: ComparisonRequest | None = None) -> Training:
        """The paper's five algorithms on these runs. It queues as a training, and registers no model."""
        return queue(response, request or ComparisonRequest())

    @routes.get("/comparisons/{training_id}")
    def comparison(training_id: int) -> Comparison:
        return store.trainings.comparison(training_id)[0]

    @routes.get("/comparisons/{training_id}/report.html", **sends("text/html"))
    def comparison_report(training_id: int) -> Response:
        page = store.artefacts.path(store.trainings.comparison(training_id)[1])
        return HTMLResponse(page.read_bytes(), headers=REPORT_HEADERS)

    @routes.get("/models")
    def models() -> list[AnyModel]:
        return store.models.all()

    @routes.get("/models/{model_id}")
    def model(model_id: _ModelId) -> AnyModel:
        return store.models.any(model_id)[0]

    @routes.post("/models/{model_id}/use")
    def use_model(model_id: _ModelId, request: ModelUse | None = None) -> AnyModel:
        """Make it the active one, and pin or unpin it."""
        return store.models.use(model_id, pinned=bool(request and request.pinned))

    @routes.post("/models/{model_id}/rollback")
    def roll_back(model_id: _ModelId) -> AnyModel:
        """Returns the model that it had replaced, which is now active."""
        return store.models.roll_back(model_id)

    @routes.get("/models/{model_id}/model.{form}", **sends("application/octet-stream"))
    def export_model(model_id: _ModelId, form: Literal["json", "ubj"]) -> Response:
        """In XGBoost's own format."""
        return Response(prediction.export_model(store, model_id, form), media_type="application/octet-stream")

    @routes.post("/predictions")
    def predictions(request: PredictionRequest) -> list[Prediction]:
        count = len(request.queries)
        names = [f"queries[{number}]" for number in range(1, count + 1)] if count > 1 else ["query"]
        return prediction.predict(store, request.model, request.queries, names)

    @routes.post("/predictions/table", **takes("text/csv"))
    def predicted_table(
        request: Request,
        model: Annotated[int | None, Query(ge=1, le=MAX_ID)] = None,
        source: Name = "table",
        features: bool = False,
        encoding: Encoding = UTF_8,
    ) -> PredictedTable:
        """The body is a CSV or XLSX file, and `source` its name. `features` adds what the model's trees take."""
        return prediction.predict_table(store, model, from_thread.run(request.body), source, features, encoding)

    return routes
