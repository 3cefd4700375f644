"""Which services are alive. Each holds a file lock in its home for as long as its process lasts."""

import time

from labctl.home import file_lock, is_held
from labctl.store.store import Store

_ABSENT_S = 15  # after an outage of the database, a live service takes a moment to connect again
_LONGEST_GAP_S = 5


class Owner:
    def __init__(self, store: Store) -> None:
        self._folder, self._lab, self.id = store.home.path / "owners", store.lab, store.caller
        self._folder.mkdir(exist_ok=True)
        self._lock = file_lock(self._folder / self.id)
        self._lock.acquire()
        self._dead: set[str] = set()
        self._absences: dict[str, tuple[float, float]] = {}  # when each was first and last missed

    def is_alive(self, owner: str) -> bool:
        if not (path := self._folder / owner).exists():
            return self._lab.shared and owner not in self._dead and self._is_alive_elsewhere(owner)
        if is_held(path):
            return True
        self._dead.add(owner)
        path.unlink(missing_ok=True)
        return False

    def release(self) -> None:
        self._lock.release()
        self._dead.add(self.id)
        (self._folder / self.id).unlink(missing_ok=True)

    def _is_alive_elsewhere(self, owner: str) -> bool:
        """Until it has been missed at every look for long enough. After a gap in the looks, the wait starts again."""
        connected, now = self._lab.is_connected(owner), time.monotonic()
        first, last = self._absences.get(owner, (now, now))
        first = now if connected or now - last > _LONGEST_GAP_S else first
        self._absences[owner] = first, now
        return now - first < _ABSENT_S
