"""Results go to standard output, as text or as one JSON value. Everything else goes to standard error."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer
lazy from rich.console import Console
lazy from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

from labctl.domain.choices import output_suffix
from labctl.domain.errors import InputError

Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON value.")]


def _plain(value: Any) -> Any:
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else str(value)


def show(as_json: bool, value: object, text: str) -> None:
    print(json.dumps(value, default=_plain) if as_json else text, flush=True)


def given(**options: object) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def show_failure(message: str) -> None:
    note(f"error: {message}")
    if "--json" in sys.argv:
        print(json.dumps({"error": message}))


def columns(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    cells = [[" ".join(str(cell).split()) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells)


def local_time(time: datetime | None) -> str:
    return f"{time.astimezone():%F %T}" if time else ""


def check_output(path: Path, *suffixes: str) -> None:
    """Before any work is done for it. A name with no suffix will do."""
    output_suffix(path, "", *suffixes)
    if str(path) == "-":
        raise InputError("-o: give a file's name, such as /dev/stdout")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int | None], None]]:
    """Yields a function that takes the count done and the total."""
    parts = "{task.description:<10}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn()
    with Progress(*parts, console=Console(stderr=True), refresh_per_second=4, redirect_stdout=False) as progress:
        task = progress.add_task(label, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)
