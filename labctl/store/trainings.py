"""Trainings, from queued to ended."""

from sqlalchemy import Connection, Engine

from labctl.domain.errors import NotFoundError
from labctl.domain.models import Comparison
from labctl.domain.records import Training
from labctl.domain.requests import ComparisonRequest, TrainingRequest
from labctl.store.jobs import Jobs
from labctl.store.tables import trainings


class Trainings(Jobs):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine, trainings, "training")

    def add(self, request: TrainingRequest, owner: str | None) -> int:
        with self._engine.begin() as connection:
            return self.add_within(connection, request, owner)

    def add_within(self, connection: Connection, request: TrainingRequest, owner: str | None) -> int:
        return self._add(connection, request=request.model_dump(), candidates_total=request.candidates, owner=owner)

    def get(self, training_id: int) -> Training:
        return Training(**self._row(training_id, *Training.model_fields))

    def request(self, training_id: int) -> TrainingRequest:
        fields = self._row(training_id, "request")["request"]
        return (ComparisonRequest if "compare" in fields else TrainingRequest)(**fields)

    def comparison(self, training_id: int) -> tuple[Comparison, str]:
        """Its table, and its report's artefact."""
        if not (stored := self._row(training_id, "comparison")["comparison"]):
            raise NotFoundError(f"training {training_id} is not a finished comparison")
        return Comparison(**stored), stored["report"]

    def progress(self, training_id: int, candidates_done: int) -> None:
        self._set(training_id, candidates_done=candidates_done)
