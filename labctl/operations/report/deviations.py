"""What went otherwise than planned in a run."""

import mmap
import re
from collections import Counter

from labctl.domain.records import RunDetail
from labctl.domain.states import Status
from labctl.store.store import Store

_MOST_KINDS = 12
_REMARK = re.compile(rb"! \S.*")  # a long run's log is far too large to split into lines
_ROUTINE = (Status.QUEUED, Status.RUNNING, Status.FINISHED)


def breaks(store: Store, run: RunDetail) -> list[str]:
    """Each time that the run ended early, other than how it stands now."""
    ended = [event for event in store.events.of_run(run.id) if event.kind not in _ROUTINE]
    earlier = ended if run.status in _ROUTINE else ended[:-1]
    causes = ["" if e.message in (e.kind, f"{e.kind} before its end") else f" ({e.message})" for e in earlier]
    return [f"{e.at:%F %R} UTC: {e.kind}{cause}, and later resumed." for e, cause in zip(earlier, causes, strict=True)]


def retried_faults(store: Store, run_id: int) -> list[tuple[str, int]]:
    """From the SCPI log, with how often each came."""
    if not (path := store.scpi_log(run_id)).exists() or not path.stat().st_size:
        return []
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as log:
        lines = (log[log.rfind(b"\n", 0, found.start()) + 1 : found.end()] for found in _REMARK.finditer(log))
        entries = (line.decode(errors="replace").split(maxsplit=3) for line in lines)
        faults = Counter(entry[3].strip() for entry in entries if entry[2:3] == ["!"] and entry[1] != "bench")
    common = faults.most_common(_MOST_KINDS)
    others = faults.total() - sum(count for _, count in common)
    return common + [("Others, in the SCPI log", others)] * bool(others)
