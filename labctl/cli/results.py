"""Commands that read runs."""

from pathlib import Path
from typing import Annotated

import typer

from labctl.cli import output as out
from labctl.cli.connection import connect
from labctl.cli.output import Json
from labctl.cli.runs import RunId, describe_run
from labctl.domain.errors import InputError
from labctl.domain.states import Status

Output = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")]


def runs(
    status: Annotated[list[Status] | None, typer.Option(help="Only those in this state.")] = None,
    last: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the latest.")] = None,
    as_json: Json = False,
) -> None:
    """List runs."""
    with connect() as client:
        found = client.runs(status or (), last)
    rows = [
        (
            r.id,
            r.status,
            f"{r.points_done}/{r.points_total}",
            r.verdict or "",
            r.origin or "",
            f"{r.created_at.astimezone():%F %R}",
            r.name + " (excluded)" * r.excluded,
        )
        for r in found
    ]
    out.show(as_json, found, out.columns(("ID", "STATUS", "POINTS", "VERDICT", "ORIGIN", "CREATED", "NAME"), rows))


def show(run_id: RunId, as_json: Json = False) -> None:
    """Print a run's state and set-up; with --json, its whole campaign and provenance."""
    with connect() as client:
        run = client.provenance(run_id)
    facts = {"Name": run.name, "Origin": run.origin, "Operator": run.operator, "Verdict": run.verdict}
    facts |= {"Started": out.local_time(run.started_at), "Ended": out.local_time(run.ended_at), "Message": run.message}
    facts |= {name.capitalize(): str(run.campaign.get(name) or "") for name in ("scene", "planner", "seed")}
    facts |= run.conditions
    facts |= {outcome.replace("_", " ").capitalize(): str(count or "") for outcome, count in run.outcomes.items()}
    for role, found in (run.provenance or {}).get("instruments", {}).items():
        facts[role.capitalize()] = f"{found['model']}, serial {found['serial']}, firmware {found['firmware']}"
    first, *rows = [(name, text) for name, text in facts.items() if text] + [("Warning", w) for w in run.warnings]
    out.show(as_json, run, f"{describe_run(run)}\n{out.columns(first, rows)}")


def export(
    run_id: RunId,
    output: Output,
    profile: Annotated[str | None, typer.Option(help="For another Qf: paper, or a name given to `rescore`.")] = None,
    untested: Annotated[bool, typer.Option("--untested", help="Add the points that the run has not reached.")] = False,
    as_json: Json = False,
) -> None:
    """Write a run's points as CSV, Parquet, XLSX or MAT, by the output's suffix."""
    out.check_output(output, ".csv", ".txt", ".parquet", ".xlsx", ".mat")
    with connect() as client:
        client.save_export(run_id, output, profile, untested)
    out.show(as_json, {"id": run_id, "output": output.resolve()}, f"Wrote {output}")


def image(
    run_id: RunId,
    output: Output,
    point: Annotated[int | None, typer.Option(help="The point's index. Without it, the clean reference.")] = None,
    raw: Annotated[bool, typer.Option("--raw", help="The point's raw I/Q, if its campaign kept it.")] = False,
    as_json: Json = False,
) -> None:
    """Write an image: .png as it was scored, or .npy as amplitude."""
    if raw and (point is None or output.suffix.lower() != ".npy"):
        raise InputError("--raw needs --point, and an output that ends in .npy")
    with connect() as client:
        if raw and point is not None:
            client.save_raw(run_id, point, output)
        else:
            client.save_image(run_id, point, output)
    out.show(as_json, {"id": run_id, "output": output.resolve()}, f"Wrote {output}")


def report(run_id: RunId, output: Output, as_json: Json = False) -> None:
    """Write a run's HTML report."""
    out.check_output(output, ".html", ".htm")
    with connect() as client:
        client.save_report(run_id, output)
    out.show(as_json, {"id": run_id, "report": output.resolve()}, f"Wrote {output}")


def log(run_id: RunId, output: Output, as_json: Json = False) -> None:
    """Write a run's SCPI log."""
    out.check_output(output, ".log", ".txt")
    with connect() as client:
        client.save_scpi_log(run_id, output)
    out.show(as_json, {"id": run_id, "output": output.resolve()}, f"Wrote {output}")


def annotate(
    run_id: RunId,
    point: Annotated[int, typer.Argument(min=0, help="The point's index.")],
    note: Annotated[str, typer.Argument(help="What to add to its note.")],
    as_json: Json = False,
) -> None:
    """Add to a point's note."""
    with connect() as client:
        noted = client.annotate(run_id, point, note)
    out.show(as_json, noted, f"Point {point}: {noted.note}")


def exclude(
    run_id: RunId, undo: Annotated[bool, typer.Option("--undo", help="Take it back.")] = False, as_json: Json = False
) -> None:
    """Leave a run out of training. Its results are kept."""
    with connect() as client:
        run = client.exclude(run_id, not undo)
    out.show(
        as_json, run, f"Run {run_id} is {'back in' if undo else 'left out of'} training, from the next `labctl train`."
    )
