"""Which services are alive. Each holds a file lock for as long as its process lasts."""

import uuid
from pathlib import Path

from labctl.home import file_lock, is_held


class Owner:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder, self.id = folder, uuid.uuid4().hex
        self._lock = file_lock(folder / self.id)
        self._lock.acquire()

    def is_alive(self, owner: str) -> bool:
        if is_held(self._folder / owner):
            return True
        (self._folder / owner).unlink(missing_ok=True)
        return False

    def release(self) -> None:
        self._lock.release()
        (self._folder / self.id).unlink(missing_ok=True)
