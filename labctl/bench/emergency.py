"""The emergency stop. It needs no daemon, no database and no lock."""

import contextlib
import json
from typing import Any

from labctl.bench.latch import Latch
from labctl.bench.rack import Rack
from labctl.bench.silencing import silence_despite_owner
from labctl.domain.records import StopResult
from labctl.home import Home, write_whole


def latch_of(home: Home | None, rack: Rack | None) -> Latch:
    return Latch.of(home, rack.resources(rack.emitter_roles).values() if rack else ())


def remember(home: Home, rack: Rack) -> None:
    """So that a stop knows which instruments are meant."""
    fields = rack.model_dump(mode="json", include=set(Rack.model_fields))
    if remembered(home) != fields:
        with contextlib.suppress(OSError):
            write_whole(home.path / "last_bench.json", json.dumps(fields))


def remembered(home: Home | None) -> dict[str, Any]:
    """The fields of the rack that this home last held, if it has held one."""
    with contextlib.suppress(OSError, ValueError):
        return dict(json.loads((home.path / "last_bench.json").read_bytes())) if home else {}
    return {}


def emergency_stop(latch: Latch, rack: Rack | None) -> StopResult:
    """Latches, which any owner of the bench obeys. Then, trusting no owner, switches RF off and reads it back."""
    unlatched = latch.set()
    problems = silence_despite_owner(rack) if rack else {}
    confirmed = rack.resources(rack.emitter_roles) if rack and not problems else {}
    return StopResult(confirmed_off=confirmed, problems=[*problems.values(), *unlatched])
