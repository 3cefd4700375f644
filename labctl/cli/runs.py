"""Commands that start, follow and halt runs."""

from __future__ import annotations

import contextlib
import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from labctl.cli import output as out
from labctl.cli.connection import (
    BenchFile,
    Sim,
    bench_choice,
    connect,
    connect_without_instruments,
    follow_run,
    follow_training,
)
from labctl.cli.models import describe_model
from labctl.cli.output import Json
from labctl.domain.states import Status

if TYPE_CHECKING:
    from labctl.client import Client
    from labctl.domain.records import Estimate, Run

RunId = Annotated[int, typer.Argument(metavar="ID", help="The run's id, as `labctl runs` lists it.")]


def run(
    campaign: Annotated[Path, typer.Argument(help="The campaign's TOML file.")],
    sim: Sim = False,
    bench: BenchFile = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only check it, and say what it would take.")] = False,
    scheduled: Annotated[bool, typer.Option("--scheduled", help="Unattended: needs a current calibration.")] = False,
    as_json: Json = False,
) -> None:
    """Run a campaign and wait for it."""
    choice = bench_choice(sim, bench)
    if dry_run:
        with connect_without_instruments(choice) as client:
            estimate = client.dry_run(campaign, choice, scheduled=scheduled)
        out.show(as_json, estimate, _describe_estimate(estimate))
        return
    with connect(choice) as client:
        _see_through(client, client.submit(campaign, choice, scheduled=scheduled), as_json)


def _describe_estimate(e: Estimate) -> str:
    rows = [
        ("Time", f"{datetime.timedelta(seconds=round(e.duration_s))}, from {e.duration_basis}"),
        ("Disk", f"{e.disk_bytes / 1e6:,.1f} MB, of {e.free_bytes / 1e6:,.0f} MB free"),
        ("Radar's input", f"peaks at {e.input_peak_dbm:.1f} dBm; the limit is {e.input_limit_dbm:g} dBm"),
        ("Source", f"peaks at {e.source_peak_dbm:.1f} dBm"),
        ("Relay moves", e.relay_moves),
        *(("Warning", warning) for warning in e.warnings),
    ]
    return out.columns(("Points", f"{e.points:,}, and {e.references:,} references"), rows)


def resume(
    run_id: RunId,
    sim: Sim = False,
    bench: BenchFile = None,
    skip: Annotated[list[int] | None, typer.Option(metavar="INDEX", help="A point to leave untested.")] = None,
    as_json: Json = False,
) -> None:
    """Continue a run at its first missing point, and wait for it."""
    with connect(choice := bench_choice(sim, bench)) as client:
        _see_through(client, client.resume(run_id, choice, skip or ()), as_json)


def _see_through(client: Client, started: Run, as_json: bool) -> None:
    if held := client.bench.state().held:
        out.note(f"Run {started.id} is waiting, because {held}.")
    ended, model = follow_run(client, started), None
    if ended.training:
        with contextlib.suppress(KeyboardInterrupt):  # the run itself has finished
            training = follow_training(client, ended.training)
            model = training.model
            out.note(describe_model(client.model(model)) if model else f"No model was trained: {training.message}.")
    for warning in ended.warnings:
        out.note(f"warning: {warning}")
    if ended.status in (Status.FAILED, Status.INTERRUPTED):
        out.note(f"error: {ended.message}")
    out.show(as_json, ended.model_dump(mode="json") | {"model": model}, describe_run(ended))
    if ended.status != Status.FINISHED:
        raise typer.Exit(1)


def describe_run(run: Run) -> str:
    text = f"Run {run.id} {'is ' * run.status.active}{run.status}: {run.points_done} of {run.points_total} points."
    if run.clean_qf is not None:
        text += f" Clean Qf {run.clean_qf:.3f}, spread {run.clean_qf_spread:.3f}."
    begun = run.clean_qf is not None or run.status == Status.PAUSED
    resumable = begun and not (run.manual or run.status.active or run.status == Status.FINISHED)
    return f"{text} `labctl resume {run.id}` continues it." if resumable else text


def cancel(run_id: RunId, as_json: Json = False) -> None:
    """Cancel one of the daemon's runs. RF goes off, and its points are kept."""
    with connect() as client:
        ended = client.cancel(run_id)
    out.show(as_json, ended, describe_run(ended))


def pause(run_id: RunId, as_json: Json = False) -> None:
    """Pause one of the daemon's runs. RF goes off, and no other run starts until it is resumed or cancelled."""
    with connect() as client:
        ended = client.pause(run_id)
    out.show(as_json, ended, describe_run(ended))
