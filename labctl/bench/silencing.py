"""Switching RF off at several instruments at once. Nothing that one of them does holds up or ends the others."""

import contextlib
import functools
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, wait

from drivers.errors import InstrumentError
from drivers.transport import Observer
from labctl.bench.rack import EMITTER_ROLES, Rack
from labctl.processes import in_background

type Problems = dict[str, str]  # for each role, why its RF could not be confirmed off

SHORT_TIMEOUT_S = 2  # a bench file's timeouts allow for slow work, which switching off is not
_ISOLATE_AFTER_S = 1.0
_GIVE_UP_AFTER_S = 15  # on a driver or a VISA library that never returns
_OWNER_OBEYS_S = 0.15  # after which whoever owns the bench can no longer be about to switch RF on
_RETRY_FOR_S = 5  # an instrument with a single session is out of reach until its owner lets go


def rf_warning(problems: Iterable[str]) -> str:
    return f"RF MAY STILL BE ON: {'; '.join(problems)}"


def describe_failure(role: str, error: BaseException) -> str:
    return str(error) if isinstance(error, InstrumentError) else f"the {role}'s driver failed: {error!r}"


def problems_of(attempts: Mapping[str, Future[None]]) -> Problems:
    """Of the attempts that have failed, or have not ended yet."""
    problems = {}
    for role, attempt in attempts.items():
        if not attempt.done():
            problems[role] = f"the {role} has not answered"
        elif error := attempt.exception():
            problems[role] = describe_failure(role, error)
    return problems


def silence(roles: Iterable[str], switch_off: Callable[[str], None], isolate: Callable[[], None]) -> Problems:
    """Calls `switch_off` for all the roles at once, and `isolate` if one that feeds the radar fails or is slow."""
    attempts = {role: in_background(functools.partial(switch_off, role)) for role in roles}
    feeding = {role: attempt for role, attempt in attempts.items() if role in EMITTER_ROLES}
    wait(feeding.values(), _ISOLATE_AFTER_S)
    isolation = [in_background(isolate)] if problems_of(feeding) else []
    wait([*attempts.values(), *isolation], _GIVE_UP_AFTER_S)
    return problems_of(attempts)


def switch_off_afresh(rack: Rack, role: str, observer: Observer | None = None) -> None:
    """Switches one emitter off over a new session, whoever left it on, and reads it back."""
    with contextlib.closing(rack.device(role, observer, SHORT_TIMEOUT_S)) as emitter:
        emitter.identify()  # a mistyped address must not switch off someone else's instrument
        emitter.set_rf(False)


def isolate_radar(rack: Rack, observer: Observer | None = None) -> None:
    """Cuts the radar off from an emitter that does not answer, even though the switches move under power."""
    if rack.instruments.combiner:
        with contextlib.closing(rack.device("combiner", observer, SHORT_TIMEOUT_S)) as combiner:
            combiner.identify()
            combiner.connect(echo=False, interference=False)


def silence_bench(rack: Rack, roles: Iterable[str] | None = None, observer: Observer | None = None) -> Problems:
    """Switches these emitters off over new sessions; by default, all of them."""
    return silence(
        rack.emitter_roles if roles is None else roles,
        lambda role: switch_off_afresh(rack, role, observer),
        lambda: isolate_radar(rack, observer),
    )


def silence_despite_owner(rack: Rack) -> Problems:
    """Switches off a bench that another process holds, and that has just been told to let go."""
    return silence(rack.emitter_roles, functools.partial(_outlast_owner, rack), lambda: isolate_radar(rack))


def _outlast_owner(rack: Rack, role: str) -> None:
    started = time.monotonic()
    while True:
        owner_has_obeyed = time.monotonic() - started > _OWNER_OBEYS_S
        try:
            switch_off_afresh(rack, role)
        except Exception:
            if time.monotonic() - started > _RETRY_FOR_S:
                raise
        else:
            if owner_has_obeyed:
                return
        time.sleep(_OWNER_OBEYS_S + 0.01)
