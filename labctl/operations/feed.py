"""What live views are told. A database that fails or freezes costs them its news, and never the state of the RF."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait

from labctl.domain.records import BenchState, Event, Live, Run
from labctl.processes import in_background
from labctl.store.store import Store

INTERVAL_S = 0.25
PATIENCE_S = 0.5  # after which a view is given what the database last said
_OUTAGE_S = 2  # with no answer for this long, the database counts as unavailable
_TRY_AGAIN_S = 5  # beside a read that is stuck, whose connection may never recover


class Feed:
    def __init__(
        self, store: Store, is_shown: Callable[[Run], bool], bench: Callable[[list[Run] | None], BenchState | None]
    ) -> None:
        """`bench` gives the bench's state, from the queue or, in an outage, from None."""
        self._store = store
        self._is_shown = is_shown
        self._bench = bench
        self._storing = threading.Lock()
        self._read_at = self._refreshed_at = -math.inf
        self._unanswered_since = math.inf
        self._slow_read: tuple[Future[None], float] | None = None  # with its start
        self.queue: list[Run] = []
        self.latest_event_id: int | None = None  # None until the database has first answered
        self.live_json = ""

    def live(self) -> Live:
        answers = self.database_answers()  # first, so that the wait does not age the state of the RF
        return Live(bench=self._bench(self.queue if answers else None), runs=self.queue)

    def database_answers(self) -> bool:
        """Reads the queue, waiting only briefly, and says whether the database is available."""
        now, slow = time.monotonic(), self._slow_read
        stuck_s = now - slow[1] if slow and not slow[0].done() else None
        if stuck_s is None or stuck_s > _TRY_AGAIN_S:
            self._unanswered_since = min(self._unanswered_since, now)
            read = in_background(self._read)
            if wait([read], PATIENCE_S if stuck_s is None else 0).not_done:
                self._slow_read = read, now
        return self.available

    @property
    def available(self) -> bool:
        """What `database_answers` would say with no new read."""
        return time.monotonic() - self._unanswered_since < _OUTAGE_S

    def claim_refresh(self) -> bool:
        """Whether it is time, in which case the caller is the one to do it. So any number of views cost as one."""
        if due := time.monotonic() - self._refreshed_at >= INTERVAL_S:
            self._refreshed_at = time.monotonic()
        return due

    def refresh(self) -> None:
        self.live_json = self.live().model_dump_json()

    def events_after(self, event_id: int) -> list[Event]:
        return self._store.events.after(event_id)

    def _read(self) -> None:
        started = time.monotonic()
        try:
            latest_event_id = self._store.events.latest_id()
            queue = list(filter(self._is_shown, self._store.runs.queue()))
        except Exception:
            self._unanswered_since = -math.inf
            return
        with self._storing:
            if started > self._read_at:  # reads can overlap
                self._read_at, self.latest_event_id, self.queue = started, latest_event_id, queue
        self._unanswered_since = math.inf
