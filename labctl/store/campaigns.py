"""Campaigns that were saved to be run again."""

from typing import Any

from sqlalchemy import Engine, delete, insert, select

from labctl.domain.errors import NotFoundError
from labctl.domain.records import SavedCampaign
from labctl.domain.requests import MAX_ID
from labctl.store.tables import campaigns


class Campaigns:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def add(self, name: str, campaign: dict[str, Any], files: dict[str, str], operator: str) -> int:
        added = insert(campaigns).values(name=name, campaign=campaign, files=files, operator=operator)
        with self._engine.begin() as connection:
            return int(connection.execute(added.returning(campaigns.c.id)).scalar_one())

    def get(self, campaign_id: int) -> SavedCampaign:
        wanted = select(campaigns).where(campaigns.c.id == campaign_id)
        with self._engine.connect() as connection:
            row = connection.execute(wanted).mappings().first() if 0 < campaign_id <= MAX_ID else None
        if row is None:
            raise NotFoundError(f"there is no saved campaign {campaign_id}")
        return SavedCampaign(**row)

    def all(self) -> list[SavedCampaign]:
        with self._engine.connect() as connection:
            rows = connection.execute(select(campaigns).order_by(campaigns.c.id))
            return [SavedCampaign(**row) for row in rows.mappings()]

    def delete(self, campaign_id: int) -> None:
        deleted = delete(campaigns).where(campaigns.c.id == self.get(campaign_id).id)
        with self._engine.begin() as connection:
            connection.execute(deleted)
