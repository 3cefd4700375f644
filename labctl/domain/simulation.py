"""What kind of simulated bench to start."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from labctl.domain.choices import CaptureRoute, SimulatedSource
from labctl.domain.documents import Document


class Simulation(Document):
    first_port: int = 0  # 0 takes any free ones
    source: SimulatedSource = "rs-smw200a"
    capture: CaptureRoute = "image"
    folder: Path | None = None  # where the radar drops its images
    faults: list[str] = Field([])
    fault_rate: float = Field(0.0, ge=0, le=1)
    seed: int = 0
    log: Path | None = None

    @model_validator(mode="after")
    def _check_folder(self) -> Self:
        if (self.capture == "folder") != (self.folder is not None):
            raise ValueError("folder: it goes with the folder route, and with no other")
        return self
