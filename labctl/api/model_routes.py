"""Training, models and prediction. XGBoost is slow to import, so it waits for the first prediction."""

from typing import Annotated

from anyio import from_thread
from fastapi import APIRouter, Path, Query, Request, Response

from labctl.api.parameters import locate, takes
from labctl.domain.documents import decode_text
from labctl.domain.records import Model, PredictedTable, Prediction, Training
from labctl.domain.requests import MAX_ID, PredictionRequest, TrainingRequest
from labctl.operations.service import Service


def router(service: Service) -> APIRouter:
    routes, store = APIRouter(tags=["models"]), service.store

    @routes.post("/trainings", status_code=201)
    def train(response: Response, request: TrainingRequest | None = None) -> Training:
        locate(response, f"/trainings/{(queued := service.train(request or TrainingRequest())).id}")
        return queued

    @routes.get("/trainings/{training_id}")
    def training(training_id: int) -> Training:
        return store.trainings.get(training_id)

    @routes.get("/models")
    def models() -> list[Model]:
        return store.models.all()

    @routes.get("/models/{model_id}")
    def model(model_id: Annotated[int, Path(ge=1, le=MAX_ID)]) -> Model:
        return store.models.get(model_id)[0]

    @routes.post("/predictions")
    def predictions(request: PredictionRequest) -> list[Prediction]:
        from labctl.operations.prediction import predict

        count = len(request.queries)
        names = [f"queries[{number}]" for number in range(1, count + 1)] if count > 1 else ["query"]
        return predict(store, request.model, request.queries, names)

    @routes.post("/predictions/table", **takes("text/csv"))
    def predicted_table(
        request: Request, model: Annotated[int | None, Query(ge=1, le=MAX_ID)] = None, source: str = "table"
    ) -> PredictedTable:
        """The body is a CSV file. `source` is what to call it in messages."""
        from labctl.operations.prediction import predict_table

        return predict_table(store, model, decode_text(from_thread.run(request.body), source), source)

    return routes
