"""What is known of the RF: readings, which count only while they are fresh."""

import time
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from enum import StrEnum

from pydantic import BaseModel, ConfigDict

READING_LASTS_S = 2.5


class Rf(StrEnum):
    """From the best news to the worst. A bench has the worst of its emitters' states."""

    OFF = "off"  # read back moments ago
    UNKNOWN = "unknown"  # there is no fresh reading
    UNCONFIRMED = "unconfirmed"  # there is none, and it was on or has been told to switch off: it may be on
    ON = "on"  # read back as on, and not labctl's doing
    LIVE = "live"  # a task may switch it on at any moment


class EmitterState(BaseModel):
    model_config = ConfigDict(frozen=True)

    rf: Rf
    read_at: datetime | None  # when it last answered; None if it has not since the last task
    age_s: float | None  # of that answer
    problem: str | None  # why it is not known to be off


class Reading(BaseModel):
    """The latest look at one emitter. Its time is that of `time.monotonic`, which a computer's processes share."""

    model_config = ConfigDict(frozen=True)

    rf: Rf
    answered_at: float | None = None
    problem: str | None = None

    def now(self, role: str) -> EmitterState:
        """What the reading is still worth."""
        if self.answered_at is None:
            return EmitterState(rf=self.rf, read_at=None, age_s=None, problem=self.problem)
        age_s = time.monotonic() - self.answered_at
        rf, problem = self.rf, self.problem
        if age_s > READING_LASTS_S and rf in (Rf.OFF, Rf.ON):
            rf = Rf.UNKNOWN if rf == Rf.OFF else Rf.UNCONFIRMED
            problem = f"the {role} has not been read back in the last {READING_LASTS_S:g} s"
        read_at = datetime.now(UTC) - timedelta(seconds=age_s)
        return EmitterState(rf=rf, read_at=read_at, age_s=round(age_s, 2), problem=problem)


def worst_of(emitters: Collection[EmitterState]) -> Rf:
    return max((emitter.rf for emitter in emitters), key=list(Rf).index)
