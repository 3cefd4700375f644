"""The model registry: each model with its card and its points, and which of each family is active."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Connection, Engine, Row, cast, insert, select, update

from labctl.domain.errors import ConflictError, NotFoundError
from labctl.domain.models import AnyModel, Model, ModelCard, NetworkCard, NetworkModel, Standing
from labctl.store.database import take_turn
from labctl.store.events import log_event
from labctl.store.tables import model_points, models, now, runs

_KINDS: dict[str, type[Model] | type[NetworkModel]] = {"sar": Model, "rcs": NetworkModel}
_GOLDEN = 2654435769  # 2**32 over the golden ratio
_USABLE = select(models).where(models.c.kind.in_(_KINDS))


@dataclass(frozen=True)
class ModelPoint:
    point_id: int
    held_out: bool
    score: float
    predicted: float | None  # a network is tried only on the points that were held out


@dataclass(frozen=True)
class NewModel:
    family: str
    artefact: str
    card: ModelCard | NetworkCard
    points: Sequence[ModelPoint]


class Challenge(NamedTuple):
    won: bool
    reason: str


class Models:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def register(self, new: NewModel, challenge: Callable[[int], Challenge]) -> int:
        """It becomes active if it wins its challenge to the model that is, and that one is not pinned."""
        row = {"kind": new.card.kind, "family": new.family, "artefact": new.artefact}
        added = insert(models).values(row | {"card": new.card.model_dump(mode="json")}).returning(models.c.id)
        while True:
            holder = self.active(new.family)
            won, reason = self._judge(new, holder, challenge)
            with self._engine.connect() as connection:
                take_turn(connection)
                model_id: int = connection.execute(added).scalar_one()
                now_active = connection.execute(select(models.c.id, models.c.pinned).where(_active(new.family))).first()
                if (now_active and now_active.id) != holder:
                    continue  # someone has chosen another meanwhile
                if now_active and now_active.pinned:
                    won, reason = False, f"model {holder} is pinned; {reason}"
                connection.execute(insert(model_points), [vars(point) | {"model_id": model_id} for point in new.points])
                decision = f"It {'became' if won else 'did not become'} active: {reason}."
                _set(connection, model_id, decision=decision, replaced=holder if won else None)
                _choose(connection, new.family, holder if holder and not won else model_id)
                connection.commit()
                return model_id

    def _judge(self, new: NewModel, holder: int | None, challenge: Callable[[int], Challenge]) -> Challenge:
        if not holder:
            return Challenge(True, "it is the first of its kind")
        dropped = set(self.any(holder)[0].runs) - set(new.card.runs)
        with self._engine.connect() as connection:
            excluded = connection.scalar(select(runs.c.id).where(runs.c.id.in_(dropped), runs.c.excluded))
        if excluded:
            return Challenge(True, f"model {holder} was trained on run {excluded}, which has been excluded")
        return challenge(holder)

    def use(self, model_id: int, *, pinned: bool = False, rolling_back: bool = False) -> AnyModel:
        with self._engine.begin() as connection:
            take_turn(connection)
            family = (row := _row(connection, model_id)).family
            holder = connection.scalar(select(models.c.id).where(_active(family)))
            _choose(connection, family, model_id)
            _set(connection, model_id, pinned=pinned, replaced=row.replaced if rolling_back or row.active else holder)
            log_event(connection, "model", model_id, "pinned" if pinned else "active", "")
            return _Standings(connection).model(_row(connection, model_id))

    def roll_back(self, model_id: int) -> AnyModel:
        if not (model := self.any(model_id)[0]).active:
            raise ConflictError(f"model {model_id} is not active, so there is nothing to roll back")
        if not model.replaced:
            raise ConflictError(f"model {model_id} replaced no other")
        return self.use(model.replaced, rolling_back=True)

    def active(self, family: str) -> int | None:
        with self._engine.connect() as connection:
            model_id: int | None = connection.scalar(select(models.c.id).where(_active(family)))
        return model_id

    def any(self, model_id: int) -> tuple[AnyModel, str]:
        """The model and its artefact."""
        with self._engine.connect() as connection:
            row = _row(connection, model_id)
            return _Standings(connection).model(row), row.artefact

    def get(self, model_id: int) -> tuple[Model, str]:
        return self._of_kind(model_id, Model)

    def network(self, model_id: int) -> tuple[NetworkModel, str]:
        return self._of_kind(model_id, NetworkModel)

    def _of_kind[Kind: (Model, NetworkModel)](self, model_id: int, kind: type[Kind]) -> tuple[Kind, str]:
        name = kind.model_fields["kind"].default
        model, artefact = self.any(model_id)
        if not isinstance(model, kind):
            raise ConflictError(
                f"this needs a model for {name.upper()}, and model {model_id} is for {model.kind.upper()}"
            )
        return model, artefact

    def all(self) -> list[AnyModel]:
        with self._engine.connect() as connection:
            standings = _Standings(connection)
            return [standings.model(row) for row in connection.execute(_USABLE.order_by(models.c.id))]

    def leaders(self) -> list[Model]:
        """One model of Qf for each radar: its default, or if it has none the one that has lost that place."""
        with self._engine.connect() as connection:
            standings = _Standings(connection)
            found = [standings.model(_row(connection, model_id)) for model_id in sorted(standings.leaders)]
        return [model for model in found if isinstance(model, Model)]

    def answering(self, family: str) -> int | None:
        """The active one, unless one of its runs has been excluded."""
        model_id = self.active(family)
        return model_id if model_id and not self.any(model_id)[0].excluded_runs else None

    def latest_of_run(self, run_id: int) -> int | None:
        wanted = select(models.c.id, models.c.card["runs"]).where(models.c.kind.in_(_KINDS))
        with self._engine.connect() as connection:
            rows = connection.execute(wanted.order_by(models.c.id.desc())).all()
        return next((model_id for model_id, run_ids in rows if run_id in run_ids), None)

    def points(self, model_id: int, one_in: int = 1) -> list[ModelPoint]:
        """A sample is drawn by a hash of the id, since every n-th point of a sweep may have the same ISR."""
        table = model_points.c
        drawn = cast(table.point_id, BigInteger) * _GOLDEN % 2**32 < 2**32 / one_in
        wanted = select(table.point_id, table.held_out, table.score, table.predicted).where(table.model_id == model_id)
        with self._engine.connect() as connection:
            return [ModelPoint(*row) for row in connection.execute(wanted.where(drawn))]


def _active(family: str) -> ColumnElement[bool]:
    return models.c.active & (models.c.family == family)


def _choose(connection: Connection, family: str, model_id: int) -> None:
    connection.execute(
        update(models).where(_active(family), models.c.id != model_id).values(active=False, pinned=False)
    )
    _set(connection, model_id, active=True, chosen_at=now())


def _set(connection: Connection, model_id: int, **values: Any) -> None:
    connection.execute(update(models).where(models.c.id == model_id).values(values))


def _row(connection: Connection, model_id: int) -> Row[Any]:
    if (row := connection.execute(_USABLE.where(models.c.id == model_id)).first()) is None:
        raise NotFoundError(f"there is no model {model_id}")
    return row


class _Standings:
    """Which model leads for each radar: of the active ones with no excluded run, a pinned one or else the last chosen.

    A radar is known by its carrier and working band. Networks have neither, and so count as one radar's.
    """

    def __init__(self, connection: Connection) -> None:
        self._excluded = set(connection.scalars(select(runs.c.id).where(runs.c.excluded)))
        card = models.c.card
        wanted = select(models.c.id, card["runs"], card["carrier_hz"], card["working_band_hz"])
        wanted = wanted.where(models.c.active, models.c.kind.in_(_KINDS))
        active = connection.execute(wanted.order_by(models.c.pinned, models.c.chosen_at)).all()
        weakest_first = sorted(active, key=lambda row: self._excluded.isdisjoint(row[1]))
        by_radar = {(carrier_hz, *(band_hz or ())): model_id for model_id, _, carrier_hz, band_hz in weakest_first}
        self.leaders: set[int] = set(by_radar.values())

    def model(self, row: Row[Any]) -> AnyModel:
        excluded_runs = sorted(self._excluded.intersection(row.card["runs"]))
        default = row.id in self.leaders and not excluded_runs
        stored = {name: value for name, value in row._asdict().items() if name in Standing.model_fields}
        return _KINDS[row.kind](model=row.id, default=default, excluded_runs=excluded_runs, **stored, **row.card)
