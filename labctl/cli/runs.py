"""Commands that start, follow and read runs."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from labctl.cli import output as out
from labctl.cli.connection import BenchFile, Sim, bench_choice, connect, follow_run, follow_training
from labctl.cli.models import describe_model
from labctl.cli.output import Json
from labctl.domain.choices import ProfileName
from labctl.domain.states import Status

if TYPE_CHECKING:
    from labctl.client import Client
    from labctl.domain.records import Run

RunId = Annotated[int, typer.Argument(metavar="ID", help="The run's id, as `labctl runs` lists it.")]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")]


def run(
    campaign: Annotated[Path, typer.Argument(help="The campaign's TOML file.")],
    sim: Sim = False,
    bench: BenchFile = None,
    as_json: Json = False,
) -> None:
    """Run a campaign and wait for it."""
    with connect(choice := bench_choice(sim, bench)) as client:
        _see_through(client, client.submit(campaign, choice), as_json)


def resume(run_id: RunId, sim: Sim = False, bench: BenchFile = None, as_json: Json = False) -> None:
    """Continue a run at its first missing point, and wait for it."""
    with connect(choice := bench_choice(sim, bench)) as client:
        _see_through(client, client.resume(run_id, choice), as_json)


def _see_through(client: Client, started: Run, as_json: bool) -> None:
    ended, model = follow_run(client, started), None
    if ended.training:
        with contextlib.suppress(KeyboardInterrupt):  # the run itself has finished
            training = follow_training(client, ended.training)
            model = training.model
            out.note(describe_model(client.model(model)) if model else f"No model was trained: {training.message}.")
    if ended.status in (Status.FAILED, Status.INTERRUPTED):
        out.note(f"error: {ended.message}")
    out.show(as_json, ended.model_dump(mode="json") | {"model": model}, _describe(ended))
    if ended.status != Status.FINISHED:
        raise typer.Exit(1)


def _describe(run: Run) -> str:
    text = f"Run {run.id} {'is ' * run.status.active}{run.status}: {run.points_done} of {run.points_total} points."
    resumable = run.points_done and not run.status.active and run.status != Status.FINISHED
    return f"{text} `labctl resume {run.id}` continues it." if resumable else text


def cancel(run_id: RunId, as_json: Json = False) -> None:
    """Cancel one of the daemon's runs. RF goes off, and its points are kept."""
    with connect() as client:
        ended = client.cancel(run_id)
    out.show(as_json, ended, _describe(ended))


def runs(as_json: Json = False) -> None:
    """List runs."""
    with connect() as client:
        found = client.runs()
    rows = [
        (
            r.id,
            r.status,
            f"{r.points_done}/{r.points_total}",
            r.origin or "",
            f"{r.created_at.astimezone():%F %R}",
            r.name,
        )
        for r in found
    ]
    out.show(as_json, found, out.columns(("ID", "STATUS", "POINTS", "ORIGIN", "CREATED", "NAME"), rows))


def show(run_id: RunId, as_json: Json = False) -> None:
    """Print a run's state, campaign and provenance."""
    with connect() as client:
        detail = client.provenance(run_id)
    out.show(as_json, detail, json.dumps(detail.model_dump(mode="json"), indent=2))


def export(
    run_id: RunId,
    output: Output,
    profile: Annotated[ProfileName, typer.Option(help="The scoring profile of qf.")] = "default",
    as_json: Json = False,
) -> None:
    """Write a run's points as CSV."""
    out.check_output(output, ".csv", ".txt")
    with connect() as client:
        client.save_export(run_id, output, profile)
    out.show(as_json, {"id": run_id, "output": output.resolve()}, f"Wrote {output}")


def image(
    run_id: RunId,
    output: Output,
    point: Annotated[int | None, typer.Option(help="The point's index. Without it, the clean reference.")] = None,
    as_json: Json = False,
) -> None:
    """Write an image: .png as it was scored, or .npy as amplitude."""
    with connect() as client:
        client.save_image(run_id, point, output)
    out.show(as_json, {"id": run_id, "output": output.resolve()}, f"Wrote {output}")


def report(run_id: RunId, output: Output, as_json: Json = False) -> None:
    """Write a run's HTML report."""
    out.check_output(output, ".html", ".htm")
    with connect() as client:
        client.save_report(run_id, output)
    out.show(as_json, {"id": run_id, "report": output.resolve()}, f"Wrote {output}")
