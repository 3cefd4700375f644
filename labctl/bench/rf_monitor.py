"""Reads every emitter while no task has the bench, and switches off RF that should not be on."""

import contextlib
import threading
import time
from collections.abc import Callable, Collection, Iterator

from drivers.roles import Emitter
from labctl.bench.rack import Rack
from labctl.bench.silencing import (
    SHORT_TIMEOUT_S,
    Problems,
    describe_failure,
    isolate_radar,
    silence,
    switch_off_afresh,
)
from labctl.domain.rf_state import Reading, Rf
from labctl.processes import in_background

_POLL_S = 1.0


class RfMonitor:
    """Each look has a session of its own, so an instrument that takes only one is free between looks."""

    def __init__(
        self,
        rack: Rack,
        may_be_on: Callable[[], bool],
        on_reading: Callable[[], None],
        on_unexpected_rf: Callable[[str], None],
    ) -> None:
        """RF is left on while `may_be_on`. `on_unexpected_rf` gets the emitter's name. No callback may block."""
        self._rack = rack
        self._may_be_on = may_be_on
        self._on_reading = on_reading
        self._on_unexpected_rf = on_unexpected_rf
        self._changed = threading.Condition()  # over all that follows
        self._readings = {role: _unconfirmed(role) for role in rack.emitter_roles}
        self._begun_at = dict.fromkeys(rack.emitter_roles, 0.0)  # of the look that gave each reading
        self._to_switch_off: set[str] = set()  # tried at every look, until they confirm it
        self._being_read: dict[str, Emitter] = {}
        self._at_work = 0
        self._polling, self._paused = True, False

    def start(self) -> None:
        """Switches off whatever an earlier owner left on, and begins to poll."""
        self.switch_off()
        for role in self._rack.emitter_roles:
            threading.Thread(target=self._poll, args=(role,), daemon=True).start()

    def readings(self) -> dict[str, Reading]:
        with self._changed:
            return dict(self._readings)

    def pause(self) -> None:
        """Leaves the instruments to a task. Returns once nothing here is using them."""
        with self._changed:
            self._polling = False
            self._interrupt_reads()
            self._changed.wait_for(lambda: not self._at_work)
            self._paused = True  # only now, so that RF can still be switched off during that wait

    def resume(self, at: float, confirmed_off: Collection[str], unconfirmed: Collection[str]) -> None:
        """Takes the instruments back, with what the task read at that time. Other readings stay as they were."""
        with self._changed:
            for role in confirmed_off:
                self._record(role, at, Reading(rf=Rf.OFF, answered_at=at))
            for role in unconfirmed:
                self._to_switch_off.add(role)
                self._record(role, at, _unconfirmed(role))
            self._polling, self._paused = True, False

    def switch_off(self) -> Problems | None:
        """Switches every emitter off now. Returns None, and does nothing, if a task has the bench."""
        with self._working() as allowed:
            if not allowed:
                return None
            with self._changed:
                self._interrupt_reads()  # one that is stuck may hold an instrument's only session
            return self._silence(self._rack.emitter_roles)

    @contextlib.contextmanager
    def _working(self) -> Iterator[bool]:
        with self._changed:
            allowed = not self._paused
            self._at_work += allowed
        try:
            yield allowed
        finally:
            with self._changed:
                self._at_work -= allowed
                self._changed.notify_all()

    def _poll(self, role: str) -> None:
        time.sleep(_POLL_S)
        while True:
            next_at = time.monotonic() + _POLL_S
            with self._working() as allowed:
                if allowed and self._polling:
                    self._look(role)
            time.sleep(max(0.0, next_at - time.monotonic()))

    def _look(self, role: str) -> None:
        if role in self._to_switch_off:
            self._silence([role])
        elif self._read(role) == Rf.ON and not self._may_be_on():
            self._on_unexpected_rf(self._name(role))
            self._silence([role])

    def _read(self, role: str) -> Rf | None:
        """Returns None if the result is already out of date."""
        begun_at, emitter = time.monotonic(), None
        try:
            with contextlib.closing(self._rack.device(role, max_timeout_s=SHORT_TIMEOUT_S)) as emitter:
                with self._changed:
                    self._being_read[role] = emitter
                emitter.identify()
                asked_at = time.monotonic()
                if emitter.rf_is_on():
                    reading = Reading(rf=Rf.ON, answered_at=asked_at, problem=f"{self._name(role)} is on")
                else:
                    reading = Reading(rf=Rf.OFF, answered_at=asked_at)
        except BaseException as error:  # whatever a driver does, the polling goes on
            last = self._readings[role]
            rf = Rf.UNKNOWN if last.rf in (Rf.OFF, Rf.UNKNOWN) else Rf.UNCONFIRMED
            reading = Reading(rf=rf, answered_at=last.answered_at, problem=describe_failure(role, error))
        with self._changed:
            interrupted = emitter is not None and self._being_read.pop(role, None) is None
            return reading.rf if not interrupted and self._record(role, begun_at, reading) else None

    def _interrupt_reads(self) -> None:
        while self._being_read:
            in_background(self._being_read.popitem()[1].interrupt)

    def _silence(self, roles: Collection[str]) -> Problems:
        with self._changed:
            self._to_switch_off.update(roles)
        return silence(roles, self._switch_off, lambda: isolate_radar(self._rack))

    def _switch_off(self, role: str) -> None:
        begun_at = time.monotonic()
        try:
            switch_off_afresh(self._rack, role)
        except BaseException as error:
            answered_at, problem = self._readings[role].answered_at, describe_failure(role, error)
            self._record(role, begun_at, Reading(rf=Rf.UNCONFIRMED, answered_at=answered_at, problem=problem))
            raise
        self._record(role, begun_at, Reading(rf=Rf.OFF, answered_at=time.monotonic()))

    def _record(self, role: str, begun_at: float, reading: Reading) -> bool:
        """Looks can overlap, and the one that began last counts. Returns whether this one does."""
        with self._changed:
            if begun_at < self._begun_at[role]:
                return False
            self._readings[role], self._begun_at[role] = reading, begun_at
            if reading.rf == Rf.OFF:
                self._to_switch_off.discard(role)
        self._on_reading()
        return True

    def _name(self, role: str) -> str:
        return f"the {role} ({self._rack.resources()[role]})"


def _unconfirmed(role: str) -> Reading:
    return Reading(rf=Rf.UNCONFIRMED, problem=f"the {role} has not confirmed that it is off")
