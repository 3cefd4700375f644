"""The instruments during one task, and how they are brought back after a fault."""

import contextlib
import functools
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from dataclasses import dataclass
from typing import Any

from drivers.device import Device, Driver, Identity
from drivers.errors import InstrumentError, QueuedError, SignalError
from drivers.settings import verify_assigned
from drivers.transport import Observer
from labctl.bench.bench_file import BenchFile
from labctl.bench.emitters import Emitters, StoppedError
from labctl.bench.latch import Latch
from labctl.bench.locks import hold_instruments
from labctl.bench.rack import SWEEP_ROLES
from labctl.bench.silencing import Problems, silence_bench
from labctl.domain.errors import BenchError, BenchSignalError, LabctlError
from labctl.domain.states import Origin
from labctl.processes import in_background

_SIGNAL_RETRIES = 2
_MOST_DOUBLINGS = 7
_PATIENCE_S = 300  # time enough for an instrument to restart
_DISCONNECT_S = 0.1


@dataclass(frozen=True)
class Release:
    """The emitters' roles, as a rig left them. One that it never touched is in neither set."""

    at: float  # as `time.monotonic` gave it before they were read
    confirmed_off: set[str]
    unconfirmed: set[str]


class Rig:
    def __init__(
        self,
        file: BenchFile,
        roles: tuple[str, ...] = SWEEP_ROLES,
        observer: Observer | None = None,
        latch: Latch | None = None,
    ) -> None:
        file.require(roles)
        self.file, self.observer = file, observer or Observer()
        self.devices: dict[str, Any] = {role: file.device(role, self.observer) for role in roles}
        # The bench's other emitters take no part. They are held silent, and otherwise left as they are.
        self._idle = {role: file.device(role, self.observer) for role in file.emitter_roles if role not in roles}
        self.connected, self._emitter_roles = self.devices | self._idle, file.emitter_roles
        emitting = {role: self.connected[role] for role in self._emitter_roles}
        self.emitters = Emitters(emitting, self.devices.get("combiner"), latch or Latch())
        self.identities: dict[str, Identity] = {}
        self.set_ups: dict[str, Callable[[], None]] = {}  # what each role needs after a reset
        self._stale = set(self.connected)
        self._locks = contextlib.ExitStack()
        self._releasing = threading.Lock()
        self._release: Release | None = None

    def identify(self) -> Origin:
        """It is not retried: at the start, an instrument that does not answer is most likely off."""
        try:
            answers = {}
            for role, device in self.connected.items():
                with _as_instrument_error(f"the {role}'s driver"):
                    answers[role] = device.identify()
        except InstrumentError as error:
            raise BenchError(str(error)) from error
        self.identities = {role: answers[role] for role in self.devices}
        # Only *IDN? is trusted to say what is simulated.
        asked = {role: found for role, found in answers.items() if isinstance(self.connected[role], Driver)}
        real = {role: f"{found.model} {found.serial}" for role, found in asked.items() if not found.simulated}
        if real and len(real) < len(asked):
            simulated = ", ".join(role for role in asked if role not in real)
            raise BenchError(f"the bench is half simulated: {simulated} simulated, {', '.join(real)} real")
        # One instrument can have several addresses.
        self._locks.enter_context(hold_instruments({role: f"{name} as {role}" for role, name in real.items()}))
        return Origin.MEASURED if real else Origin.SIMULATED

    def attempt[T](self, work: Callable[[], T]) -> T:
        """Do `work`, which must be safe to repeat. After a fault RF goes off, and it is tried again."""
        recovery, started, failures, signal_faults = self.file.recovery, time.monotonic(), 0, 0
        while True:
            self.emitters.check_running()
            try:
                with _as_instrument_error("an instrument's driver"):
                    return work()
            except InstrumentError as error:
                self.emitters.check_running()
                self.observer.log("bench", f"! attempt {failures + 1} failed: {error}")
                self.emitters.mute()
                self._stale.update(filter(self.emitters.is_on, self._emitter_roles))
                signal_faults += isinstance(error, SignalError)
                if isinstance(error, SignalError) and signal_faults > min(_SIGNAL_RETRIES, recovery.retries):
                    raise BenchSignalError(str(error)) from error
                if failures >= recovery.retries or time.monotonic() > started + _PATIENCE_S:
                    raise BenchError(f"{error} ({failures + 1} attempts)") from error
            self.wait(recovery.pause_s * 2 ** min(failures, _MOST_DOUBLINGS))
            failures += 1

    def restore(self) -> None:
        """With RF off, reset and set up each instrument that is not known to be as it was left."""
        for role in self._stale & self._idle.keys():
            self.emitters.force_off(role)
            self._stale.discard(role)
        self._stale |= {role for role, device in self.devices.items() if device.restarted}
        for role in [role for role in self.devices if role in self._stale]:
            for emitter in self._emitter_roles:
                self.emitters.off(emitter)
            device = self.devices[role]
            if (identity := device.identify()).serial != self.identities.setdefault(role, identity).serial:
                raise BenchError(f"the {role} is now serial {identity.serial}, not {self.identities[role].serial}")
            device.reset()
            self.set_ups.get(role, lambda: None)()
            self._stale.discard(role)

    def set_up(self, **set_ups: Callable[[], None]) -> None:
        self.set_ups |= set_ups
        self._stale |= set_ups.keys()
        self.attempt(self.restore)

    @contextlib.contextmanager
    def doubting(self, role: str, *, whatever_the_fault: bool = False) -> Iterator[None]:
        """A fault in here leaves the instrument in an unknown state, unless its settings are known to stand."""
        try:
            with _as_instrument_error(f"the {role}'s driver"):
                yield
        except InstrumentError as error:
            if whatever_the_fault or not isinstance(error, SignalError | QueuedError):
                self._stale.add(role)
            raise

    def confirm(self, *roles: str) -> None:
        for role in roles:
            with self.doubting(role):
                self.devices[role].confirm()

    def confirm_capture(self) -> None:
        """A capture counts only if every instrument was still as it had been set at the end of it."""
        self.emitters.check_running()
        self.confirm(*self.devices)
        for role, device in self._idle.items():
            with self.doubting(role):
                verify_assigned(device)
        # A stop during those checks may have cut the signals short, and have been taken for the setting.
        self.emitters.check_running()

    def switch_on(self, role: str) -> None:
        """RF on, once what was last switched or retuned has settled, and then time for the signal itself to."""
        self.wait(self.file.settling_s)
        try:
            self.confirm(role)
        except QueuedError as error:  # from before the signal, so it can spoil nothing
            self.observer.log(role, f"! {error}")
        self.emitters.on(role)
        self.wait(self.file.settling_s)

    def wait(self, seconds: float) -> None:
        if seconds:
            self.observer.expect(seconds)
            self.emitters.wait(seconds)

    def release(self) -> Release:
        """From any thread: a quick try at RF off, for good, an end to any wait, and every session closed.

        That leaves the instruments free for others, even if the thread that was using them is stuck.
        """
        with self._releasing:
            if self._release is None:
                at = time.monotonic()
                identified = bool(self.identities)  # otherwise these may not even be the bench's instruments
                unconfirmed = self.emitters.stop(everywhere=identified)
                closings = [in_background(functools.partial(_disconnect, one)) for one in self.connected.values()]
                wait(closings, _DISCONNECT_S)
                self._release = Release(at, set(self._emitter_roles if identified else ()) - unconfirmed, unconfirmed)
            return self._release

    def close(self) -> Problems:
        """Releases the bench, and switches off over new sessions whatever has not confirmed it."""
        with self._locks:
            return silence_bench(self.file, self.release().unconfirmed, self.observer)


@contextlib.contextmanager
def _as_instrument_error(culprit: str) -> Iterator[None]:
    """A site's driver raises what its maker's library does, and an OSError must not be taken for a full disk."""
    try:
        yield
    except InstrumentError, LabctlError, StoppedError:
        raise
    except Exception as error:
        raise InstrumentError(f"{culprit} failed: {error!r}") from error


def _disconnect(device: Device) -> None:
    try:
        device.interrupt()
    finally:
        device.close()
