"""What live views are told. However many are watching, the database is read once in each interval."""

import time
from collections.abc import Callable

from labctl.domain.records import Event, Live
from labctl.store.store import Store

INTERVAL_S = 0.25


class Feed:
    def __init__(self, store: Store, live: Callable[[], Live]) -> None:
        self._store, self._live = store, live
        self._read_at = -INTERVAL_S
        self.latest_event_id, self.live_json = 0, ""

    def claim_refresh(self) -> bool:
        """Whether it is time, in which case the caller is the one to do it."""
        if due := time.monotonic() - self._read_at >= INTERVAL_S:
            self._read_at = time.monotonic()
        return due

    def refresh(self) -> None:
        self.latest_event_id, self.live_json = self._store.events.latest_id(), self._live().model_dump_json()

    def events_after(self, event_id: int) -> list[Event]:
        return self._store.events.after(event_id)
