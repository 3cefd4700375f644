"""The instruments that make RF, and the only code that switches it."""

import contextlib
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor, wait

from drivers.errors import InstrumentError
from drivers.roles import Combiner, Emitter
from labctl.bench.latch import Latch
from labctl.bench.rack import EMITTER_ROLES, Rack

_ISOLATE_AFTER_S = 1.0


class StoppedError(Exception):
    """Someone stopped the bench."""


class Emitters:
    def __init__(self, drivers: dict[str, Emitter], combiner: Combiner | None, latch: Latch) -> None:
        self._drivers, self._combiner, self._latch = drivers, combiner, latch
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

    def mute(self) -> list[str]:
        """RF off wherever this has switched it on. Returns what went wrong."""
        return self.silence(self._live.copy())

    def stop(self, *, everywhere: bool = False) -> list[str]:
        """RF off, for good, from any thread. Returns what went wrong."""
        self._stopped.set()
        return self.silence(self._drivers) if everywhere else self.mute()

    def silence(self, roles: Iterable[str]) -> list[str]:
        """RF off at these instruments at once, so that one that hangs does not delay the rest."""
        with ThreadPoolExecutor(len(self._drivers)) as pool:
            attempts = {role: pool.submit(self._try_off, role) for role in roles}
            done, pending = wait([attempts[role] for role in EMITTER_ROLES if role in attempts], _ISOLATE_AFTER_S)
            if pending or any(attempt.result() for attempt in done):
                self._isolate()
            return [problem for attempt in attempts.values() if (problem := attempt.result())]

    def force_off(self, role: str) -> None:
        """Whoever switched it on."""
        driver = self._drivers[role]
        if role not in self._live:
            driver.identify()  # a mistyped address must not switch off someone else's instrument
        with driver.transport.lock:
            driver.set_rf(False)
            self._live.discard(role)

    def _try_off(self, role: str) -> str | None:
        try:
            self.force_off(role)
        except InstrumentError as error:
            return str(error)
        return None

    def _isolate(self) -> None:
        """Cut the radar off from an emitter that does not answer, even though the switches move under power."""
        if self._combiner:
            with contextlib.suppress(InstrumentError):
                self._combiner.identify()
                self._combiner.connect(echo=False, interference=False)


def rf_warning(problems: list[str]) -> str:
    return f"RF MAY STILL BE ON: {'; '.join(problems)}"


def silence_bench(rack: Rack) -> list[str]:
    """RF off over new sessions, whoever left it on. Returns what went wrong."""
    with contextlib.ExitStack() as sessions:
        drivers = {
            role: sessions.enter_context(contextlib.closing(rack.device(role, max_timeout_s=2)))
            for role in rack.resources((*rack.emitter_roles, "combiner"))
        }
        combiner = drivers.pop("combiner", None)
        return Emitters(drivers, combiner, Latch()).silence(drivers)
