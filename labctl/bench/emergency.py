"""The emergency stop. It needs no daemon, no database and no lock."""

import contextlib
import time

from labctl.bench.emitters import silence_bench
from labctl.bench.latch import Latch
from labctl.bench.rack import Rack
from labctl.domain.errors import InputError
from labctl.domain.records import StopResult
from labctl.home import Home, write_whole

_OWNER_OBEYS_S = 0.15  # after which whoever owns the bench can no longer be about to switch RF on
_RETRY_FOR_S = 5  # an instrument with a single session is out of reach until its owner lets go


def latch_of(home: Home, rack: Rack | None) -> Latch:
    return Latch.of(home, rack.resources(rack.emitter_roles).values() if rack else ())


def remember(home: Home, rack: Rack) -> None:
    """So that a stop knows which instruments are meant."""
    if last_rack(home) != (bare := Rack.model_validate(rack.model_dump())):
        with contextlib.suppress(OSError):
            write_whole(home.path / "last_bench.json", bare.model_dump_json())


def last_rack(home: Home) -> Rack | None:
    with contextlib.suppress(OSError, ValueError, InputError):
        return Rack.model_validate_json((home.path / "last_bench.json").read_bytes())
    return None


def emergency_stop(latch: Latch, rack: Rack | None) -> StopResult:
    """Latch, which any owner of the bench obeys. Then, trusting no owner, switch RF off and read it back."""
    unlatched, started = latch.set(), time.monotonic()
    while True:
        waited_s = time.monotonic() - started
        problems = silence_bench(rack) if rack else []
        if time.monotonic() - started > _RETRY_FOR_S or (waited_s > _OWNER_OBEYS_S and not problems):
            confirmed = rack.resources(rack.emitter_roles) if rack and not problems else {}
            return StopResult(confirmed_off=confirmed, problems=problems + unlatched)
        time.sleep(_OWNER_OBEYS_S + 0.01)
