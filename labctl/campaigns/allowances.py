"""Harm that Qf does not see: peaks that are lost, and an image that moves."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field

from labctl.domain.documents import Document
from labctl.domain.quantities import Decibels
from labctl.domain.records import ReferenceCapture
from labctl.store.columns import Columns

# A point strays clearly more than the references if it passes twice their worst by this much.
_CLEAR_DB, _CLEAR_PX = 1.0, 1


class Allowances(Document):
    """How much of it a limit allows. By default, little more than the references show."""

    max_peak_loss_db: Decibels | None = Field(None, ge=0)
    max_shift_px: int | None = Field(None, ge=0)


@dataclass(frozen=True)
class Excess:
    words: str
    stated: bool  # it breaks what the limit states, where otherwise it only casts doubt


def excesses(allowed: Allowances, points: Columns, references: Sequence[ReferenceCapture]) -> list[Excess]:
    found = []
    for name, stated, margin, what in (
        ("peak_loss_db", allowed.max_peak_loss_db, _CLEAR_DB, "the brightest targets lose {:.1f} dB"),
        ("shift_px", allowed.max_shift_px, _CLEAR_PX, "the image moves by {:g} pixels"),
    ):
        clean = [abs(value) for one in references if one.passed and (value := getattr(one, name)) is not None]
        most = stated if stated is not None else 2 * max(clean) + margin if clean else None
        if most is not None and len(beyond := points[points[name] > most]):
            worst = beyond[beyond[name].argmax()]
            against = f"past max_{name}" if stated is not None else f"more than references do; max_{name} can allow it"
            found.append(Excess(f"at point {worst['index']} {what.format(worst[name])}, {against}", stated is not None))
    return found
