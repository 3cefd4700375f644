"""The instruments that make RF, and the only code that switches it."""

import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from drivers.catalogue import DRIVERS
from drivers.roles import Emitter
from drivers.transport import InstrumentError, Transport
from labctl.bench.bench_file import BenchFile

EMITTER_ROLES = ("source", "echo")
# A stale error or a dead session spoils the first try and is cleared by it.
_OFF_ATTEMPTS = 2


class StoppedError(Exception):
    """Someone stopped the run."""


def driver_for(bench: BenchFile, role: str) -> Any:
    """The role's driver, which the bench file's validation has shown to have that role's interface."""
    entry = getattr(bench.instruments, role)
    transport = Transport(f"the {role}", entry.resource, entry.timeout_s, bench.visa_library)
    return DRIVERS[entry.driver](transport, **entry.options)


class Emitters:
    def __init__(self, drivers: dict[str, Emitter]) -> None:
        self._drivers = drivers
        self._stopped = threading.Event()
        self._live: set[str] = set()  # switched on, and not since confirmed off

    def check_running(self) -> None:
        if self._stopped.is_set():
            raise StoppedError

    def on(self, role: str) -> None:
        """Under the instrument's lock, so a stop comes either before this, and prevents it, or after, and undoes it."""
        with self._drivers[role].transport.lock:
            self._live.add(role)
            self.check_running()
            self._drivers[role].set_rf(True)

    def off(self, role: str) -> None:
        with self._drivers[role].transport.lock:
            self._drivers[role].set_rf(False)
            self._live.discard(role)

    def stop(self) -> list[str]:
        """RF off, for good, from any thread. Returns what went wrong."""
        self._stopped.set()
        return self.silence(self._live.copy())

    def silence(self, roles: Iterable[str]) -> list[str]:
        """RF off at these instruments at once, so that one that hangs does not delay the rest."""
        with ThreadPoolExecutor(len(self._drivers)) as pool:
            return [problem for problem in pool.map(self._try_off, roles) if problem]

    def _try_off(self, role: str) -> str | None:
        for _ in range(_OFF_ATTEMPTS):
            try:
                if role not in self._live:
                    # A mistyped address must not switch off someone else's instrument.
                    self._drivers[role].identify()
                self.off(role)
                return None
            except InstrumentError as error:
                problem = str(error)
        return problem


def rf_warning(problems: list[str]) -> str:
    return f"RF MAY STILL BE ON: {'; '.join(problems)}"


def silence_bench(bench: BenchFile) -> list[str]:
    """RF off over new sessions, whoever left it on. Returns what went wrong."""
    drivers = {role: driver_for(bench, role) for role in EMITTER_ROLES}
    try:
        return Emitters(drivers).silence(EMITTER_ROLES)
    finally:
        for driver in drivers.values():
            driver.transport.close()
