"""Qf over frequency and ISR, for one waveform of a run."""

from pydantic import Field

from labctl.domain.documents import Document, Name
from labctl.domain.records import Record
from labctl.domain.requests import Id
from labctl.domain.states import Outcome


class MapRequest(Document):
    waveform: Name | None = Field(None, description="By default, that of the cell at which the map opens")
    against: Id | None = Field(None, description="A baseline run, for the change in Qf at the settings of both")
    near_hz: float | None = Field(None, description="Only the frequencies about this one, to see a large run closely")


class Cells(Record):
    """An entry of each list for each cell. One that holds several settings shows the worst, and repeats their mean."""

    column: list[int] = []  # noqa: RUF012
    row: list[int] = []  # noqa: RUF012
    value: list[float | None] = []  # noqa: RUF012
    point: list[int] = []  # noqa: RUF012  # the index of the setting's last point
    outcome: list[Outcome] = []  # noqa: RUF012
    baseline_point: list[int] = []  # noqa: RUF012
    unconfirmed: list[int] = []  # noqa: RUF012  # unlike the others, only the places of the cells whose point is so


class QfMap(Record):
    waveforms: list[str]
    settings: int  # this and the next two are over all waveforms
    worst: float | None  # the lowest Qf of any one point; or the largest loss, and with none the largest gain
    mean: float | None
    waveform: str | None = None
    frequencies_hz: list[float] = []  # noqa: RUF012  # at which each column starts
    isrs_db: list[float] = []  # noqa: RUF012
    merged: bool = False  # a column or a row holds several values
    cells: Cells = Cells()
    opening: int | None = None  # the cell to show first: the latest while it runs, and then one with plain damage
