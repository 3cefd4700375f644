"""The instruments that make RF during one task. This is the only code that switches RF on."""

import functools
import threading
from concurrent.futures import wait

from drivers.roles import Combiner, Emitter
from labctl.bench.latch import Latch
from labctl.bench.silencing import problems_of, silence
from labctl.processes import in_background

# A sound session takes milliseconds. One that takes longer is stuck in an exchange, and a new one will be quicker.
_OPEN_SESSION_S = 0.25


class StoppedError(Exception):
    """Someone stopped the bench."""


class Emitters:
    def __init__(self, drivers: dict[str, Emitter], combiner: Combiner | None, latch: Latch) -> None:
        self._drivers = drivers
        self._combiner = combiner
        self._latch = latch
        self._stopped = threading.Event()
        self._live: set[str] = set()  # switched on, and not since confirmed off

    def check_running(self) -> None:
        if self._stopped.is_set():
            raise StoppedError

    def wait(self, seconds: float) -> None:
        """A sleep that a stop ends."""
        if seconds and self._stopped.wait(seconds):
            raise StoppedError

    def is_on(self, role: str) -> bool:
        return role in self._live

    def on(self, role: str) -> None:
        """Under the instrument's lock, so a stop comes either before this, and prevents it, or after, and undoes it."""
        with self._drivers[role].transport.lock:
            self._live.add(role)
            self.check_running()
            if self._latch.is_set():
                raise StoppedError
            self._drivers[role].set_rf(True)

    def off(self, role: str) -> None:
        with self._drivers[role].transport.lock:
            if role in self._live:
                self._drivers[role].set_rf(False)
                self._live.discard(role)

    def mute(self) -> None:
        """Tries to switch RF off wherever this has switched it on. `is_on` then tells where that failed."""
        silence(self._live.copy(), self.off, self._isolate)

    def forbid(self) -> None:
        """From any thread: refuses RF from now on, and ends any wait."""
        self._stopped.set()

    def stop(self, *, everywhere: bool) -> set[str]:
        """Forbids RF, and makes one quick try at switching it off. Returns the roles that have not confirmed it."""
        self.forbid()
        roles = self._drivers if everywhere else self._live.copy()
        attempts = {role: in_background(functools.partial(self.force_off, role)) for role in roles}
        wait(attempts.values(), _OPEN_SESSION_S)
        return set(problems_of(attempts))

    def force_off(self, role: str) -> None:
        """Switches RF off, whoever switched it on."""
        driver = self._drivers[role]
        if role not in self._live:
            driver.identify()  # a mistyped address must not switch off someone else's instrument
        with driver.transport.lock:
            driver.set_rf(False)
            self._live.discard(role)

    def _isolate(self) -> None:
        if self._combiner:
            self._combiner.connect(echo=False, interference=False)
