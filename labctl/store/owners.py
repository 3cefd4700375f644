"""Which services are alive. Each holds a file lock in its home for as long as its process lasts."""

from labctl.home import file_lock, is_held
from labctl.store.store import Store


class Owner:
    def __init__(self, store: Store) -> None:
        self._folder, self._lab, self.id = store.home.path / "owners", store.lab, store.caller
        self._folder.mkdir(exist_ok=True)
        self._lock = file_lock(self._folder / self.id)
        self._lock.acquire()

    def is_alive(self, owner: str) -> bool:
        if not (path := self._folder / owner).exists():
            return self._lab.is_connected(owner)
        if is_held(path):
            return True
        path.unlink(missing_ok=True)
        return False

    def release(self) -> None:
        self._lock.release()
        (self._folder / self.id).unlink(missing_ok=True)
