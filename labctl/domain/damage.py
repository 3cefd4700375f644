"""What a check of the stored files finds."""

from pathlib import Path
from typing import Literal

from labctl.domain.errors import LabctlError
from labctl.domain.records import Record

FileProblem = Literal["lost", "damaged", "unreadable"]
_FILES_NAMED = 20


class DamagedFile(Record):
    file: str  # its name in a backup, which is also its path within a home
    problem: FileProblem
    runs: list[int]  # that refer to it
    used_as: list[str]  # such as "run 3, point 7"; only the first few

    def __str__(self) -> str:
        return f"{self.file} is {self.problem} ({'; '.join(self.used_as)})"


class FileCheck(Record):
    files: int  # how many were checked
    damaged: list[DamagedFile]


class IncompleteBackupError(LabctlError):
    """The backup has been written, with everything that is whole."""

    def __init__(self, output: Path, damaged: list[DamagedFile]) -> None:
        listed = "".join(f"\n  {file}" for file in damaged[:_FILES_NAMED])
        if len(damaged) > _FILES_NAMED:
            listed += "\n  and more, which `labctl check` lists"
        super().__init__(
            f"{output} is not whole: {len(damaged)} of the stored files could not be saved as they were. "
            f"It holds the rest, and can be restored.{listed}"
        )
        self.damaged = damaged
