"""Named scoring profiles. A name never comes to mean other bounds."""

from sqlalchemy import Engine, insert, select
from sqlalchemy.exc import IntegrityError

from labctl.domain.errors import ConflictError
from labctl.domain.records import Profile
from labctl.store.tables import scoring_profiles


class ScoringProfiles:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def add(self, profile: Profile) -> None:
        try:
            with self._engine.begin() as connection:
                connection.execute(insert(scoring_profiles).values(profile.model_dump()))
        except IntegrityError:
            if profile not in self.all():
                raise ConflictError(f"name: the profile {profile.name} has other bounds; choose another name") from None

    def all(self) -> list[Profile]:
        with self._engine.connect() as connection:
            return [Profile(**row) for row in connection.execute(select(scoring_profiles)).mappings()]
