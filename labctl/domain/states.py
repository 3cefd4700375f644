"""The states of runs and trainings, and what became of a point."""

from enum import StrEnum


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"
    FAILED = "failed"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"
    PAUSED = "paused"
    STOPPED = "stopped"

    @property
    def active(self) -> bool:
        return self in (Status.QUEUED, Status.RUNNING)


_CUT_SHORT = frozenset({Status.CANCELLED, Status.INTERRUPTED, Status.PAUSED, Status.STOPPED})
MOVES: dict[Status, frozenset[Status]] = {
    Status.QUEUED: _CUT_SHORT | {Status.RUNNING},
    Status.RUNNING: _CUT_SHORT | {Status.FINISHED, Status.FAILED},
    Status.FINISHED: frozenset(),
    Status.PAUSED: frozenset({Status.QUEUED, Status.CANCELLED}),
    Status.FAILED: frozenset({Status.QUEUED}),
    Status.CANCELLED: frozenset({Status.QUEUED}),
    Status.INTERRUPTED: frozenset({Status.QUEUED, Status.CANCELLED}),
    Status.STOPPED: frozenset({Status.QUEUED}),
}


class Outcome(StrEnum):
    SCORED = "scored"
    NO_IMAGE = "no_image"  # the bench was sound and the radar gave nothing, which counts as a Qf of 0
    BENCH_FAULT = "bench_fault"  # says nothing about the radar, so it has no score; a resumed run takes it again
    NOT_TESTED = "not_tested"


class Stage(StrEnum):
    """Why a reference was captured."""

    BEFORE = "before"
    DURING = "during"
    AFTER = "after"
    RESUME = "resume"
    RECOVERY = "recovery"  # after a capture that gave no image


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"


class Origin(StrEnum):
    MEASURED = "measured"
    SIMULATED = "simulated"
    IMPORTED = "imported"
