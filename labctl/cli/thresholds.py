"""The thresholds that a run has found."""

from pathlib import Path
from typing import Annotated

import typer

from labctl.cli import output as out
from labctl.cli.connection import connect
from labctl.domain.errors import InputError
lazy from labctl.domain.quantities import format_hz
lazy from labctl.domain.tables import csv_text
lazy from labctl.domain.thresholds import Thresholds


def thresholds(
    run_id: Annotated[int, typer.Argument(metavar="ID", help="A run of the threshold planner.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write them as CSV.")] = None,
    as_json: out.Json = False,
) -> None:
    """List the ISR at which Qf crosses the campaign's value, at each frequency."""
    if output:
        out.check_output(output, ".csv", ".txt")
    with connect() as client:
        if not (found := client.thresholds(run_id)):
            raise InputError(f'run {run_id} has no thresholds; a campaign asks for them with planner = "threshold"')
    if output:
        rows = [threshold.model_dump(mode="json") for threshold in found.thresholds]
        output.write_bytes(csv_text([rows[0], *(row.values() for row in rows)]).encode())
    out.show(as_json, found, f"Wrote {output}" if output else describe_thresholds(found))


def describe_thresholds(found: Thresholds) -> str:
    header = ["SIGNAL", "FREQUENCY", f"ISR AT QF {found.qf:g}", "POINTS", "LIMIT", "MARGIN", "VERDICT"]
    rows = [
        [
            t.waveform,
            format_hz(t.frequency_hz),
            t.summary,
            t.points,
            "" if t.limit_db is None else f"{t.limit_db:.1f} dB",
            "" if t.margin_db is None else f"{t.margin_db:+.1f} dB",
            t.verdict or "",
        ]
        for t in found.thresholds
    ]
    shown = len(header) if found.limit else header.index("LIMIT")
    return out.columns(header[:shown], [row[:shown] for row in rows])
