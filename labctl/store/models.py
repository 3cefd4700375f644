"""The model registry: each model with its card and the points that it came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Engine, Row, func, insert, select

from labctl.domain.errors import NotFoundError
from labctl.domain.records import Model, ModelCard
from labctl.store.tables import model_points, models, points


@dataclass(frozen=True)
class ModelPoint:
    point_id: int
    held_out: bool
    score: float
    predicted: float


class Models:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def register(self, kind: str, artefact: str, card: ModelCard, used: Sequence[ModelPoint]) -> int:
        added = insert(models).values(kind=kind, artefact=artefact, card=card.model_dump(mode="json"))
        with self._engine.begin() as connection:
            model_id: int = connection.execute(added.returning(models.c.id)).scalar_one()
            connection.execute(insert(model_points), [vars(point) | {"model_id": model_id} for point in used])
        return model_id

    def get(self, model_id: int | None) -> tuple[Model, str]:
        """The model, or the latest one, and its artefact."""
        wanted = select(models).where(models.c.id == model_id) if model_id else select(models)
        with self._engine.connect() as connection:
            row = connection.execute(wanted.order_by(models.c.id.desc()).limit(1)).first()
        if row is None:
            raise NotFoundError(f"there is no model {model_id or 'yet; run a campaign, or labctl train'}")
        return _model(row), row.artefact

    def all(self) -> list[Model]:
        with self._engine.connect() as connection:
            return [_model(row) for row in connection.execute(select(models).order_by(models.c.id))]

    def latest_of_run(self, run_id: int) -> int | None:
        wanted = select(func.max(model_points.c.model_id)).join(points).where(points.c.run_id == run_id)
        with self._engine.connect() as connection:
            model_id: int | None = connection.scalar(wanted)
        return model_id

    def points(self, model_id: int) -> list[ModelPoint]:
        table = model_points.c
        wanted = select(table.point_id, table.held_out, table.score, table.predicted).where(table.model_id == model_id)
        with self._engine.connect() as connection:
            return [ModelPoint(*row) for row in connection.execute(wanted)]


def _model(row: Row[Any]) -> Model:
    return Model(model=row.id, created_at=row.created_at, **row.card)
