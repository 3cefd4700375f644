"""Commands that start, follow and halt runs."""

import datetime
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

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
    require_daemon,
)
from labctl.cli.models import describe_model
from labctl.cli.output import Json
from labctl.cli.thresholds import describe_thresholds
from labctl.domain.choices import BenchChoice
from labctl.domain.errors import InputError
from labctl.domain.states import Outcome, Status, Verdict
lazy from labctl.client import Client
lazy from labctl.domain.records import NO_BENCH, Estimate, Judgement, Run

RunId = Annotated[int, typer.Argument(metavar="ID", help="The run's id, as `labctl runs` lists it.")]
Priority = Annotated[int, typer.Option(help="From -100 to 100. Higher runs start first.")]
Junit = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the verdict as JUnit XML.")]

Wait = Annotated[bool, typer.Option(help="With --no-wait, leave it in the daemon's queue.")]
_EXIT_CODES = {Verdict.PASS: 0, Verdict.FAIL: 3, Verdict.INCONCLUSIVE: 4}


def run(
    campaign: Annotated[Path, typer.Argument(help="The campaign's TOML file.")],
    sim: Sim = False,
    bench: BenchFile = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only check it, and say what it would take.")] = False,
    scheduled: Annotated[bool, typer.Option("--scheduled", help="Unattended: needs a current calibration.")] = False,
    priority: Priority = 0,
    wait: Wait = True,
    junit: Junit = None,
    as_json: Json = False,
) -> None:
    """Run a campaign and wait for it."""
    choice = bench_choice(sim, bench)
    if dry_run:
        with connect_without_instruments(choice) as client:
            estimate = client.dry_run(campaign, choice, scheduled=scheduled)
        out.show(as_json, estimate, _describe_estimate(estimate))
        return
    _queue(
        lambda client: client.submit(campaign, choice, scheduled=scheduled, priority=priority),
        choice,
        wait,
        junit,
        as_json,
    )


def _queue(start: Callable[[Client], Run], choice: BenchChoice, wait: bool, junit: Path | None, as_json: bool) -> None:
    if junit and not wait:
        raise InputError("--junit needs the run's end; leave out --no-wait, or use `labctl verdict` later")
    if junit:
        out.check_output(junit, ".xml")
    with connect(choice) if wait else require_daemon() as client:
        queued = start(client)
        if wait:
            see_through(client, queued, as_json, junit)
        else:
            out.show(as_json, queued, describe_run(queued))


def _describe_estimate(e: Estimate) -> str:
    rows = [
        ("Time", f"{datetime.timedelta(seconds=round(e.duration_s))}, from {e.duration_basis}"),
        ("Disk", f"{e.disk_bytes / 1e6:,.1f} MB, of {e.free_bytes / 1e6:,.0f} MB free"),
        ("Source", f"peaks at {e.source_peak_dbm:.1f} dBm"),
    ]
    if e.input_peak_dbm is not None:
        rows += [("Radar's input", f"peaks at {e.input_peak_dbm:.1f} dBm; the limit is {e.input_limit_dbm:g} dBm")]
        rows += [("Relay moves", str(e.relay_moves))]
    if e.controls or e.timing_captures:
        rows += [("Other captures", f"at most {e.controls} controls, and {e.timing_captures} to find the worst timing")]
    rows += [("Warning", warning) for warning in e.warnings]
    return out.columns(("Points", f"{e.points:,}" + f", and {e.references:,} references" * bool(e.references)), rows)


def resume(
    run_id: RunId,
    sim: Sim = False,
    bench: BenchFile = None,
    skip: Annotated[list[int] | None, typer.Option(metavar="INDEX", help="A point to leave untested.")] = None,
    wait: Wait = True,
    junit: Junit = None,
    as_json: Json = False,
) -> None:
    """Continue a run at its first missing point, and wait for it."""
    choice = bench_choice(sim, bench)
    _queue(lambda client: client.resume(run_id, choice, skip or ()), choice, wait, junit, as_json)


def see_through(client: Client, started: Run, as_json: bool, junit: Path | None = None) -> None:
    if started.bench != NO_BENCH:
        bench = client.bench.state()
        if waiting := bench.held or (started.scheduled and bench.quiet and "these are the bench's quiet hours"):
            out.note(f"Run {started.id} is waiting, because {waiting}.")
    ended, model = follow_run(client, started), None
    if ended.training:
        model = (training := follow_training(client, ended.training)).model
        if started.status.active:  # or else it was imported before, and this would be old news
            out.note(describe_model(client.model(model)) if model else f"No model was trained: {training.message}.")
    if lost := client.provenance(ended.id).outcomes[Outcome.NO_IMAGE]:
        out.note(f"warning: the radar gave no image at {lost} of the points, which count as a Qf of 0")
    for warning in ended.warnings:
        out.note(f"warning: {warning}")
    if ended.status in (Status.FAILED, Status.INTERRUPTED):
        out.note(f"error: {ended.message}")
    _conclude(client, ended, as_json, junit, model=model)


def verdict(run_id: RunId, junit: Junit = None, as_json: Json = False) -> None:
    """Judge a run by its campaign's limits. Exits 0 for pass, 3 for fail and 4 for inconclusive."""
    with connect() as client:
        if not client.verdict(run_id):
            raise InputError(f"run {run_id} has no verdict, since its campaign states no [[limit]] or threshold.limit")
        _conclude(client, client.run(run_id), as_json, junit)


def _conclude(client: Client, run: Run, as_json: bool, junit: Path | None, **more: object) -> None:
    judgement, found = client.verdict(run.id), client.thresholds(run.id)
    if junit:
        client.save_junit(run.id, junit)
    result = run.model_dump(mode="json") | (judgement.model_dump(mode="json") if judgement else {}) | more
    result |= found.model_dump(mode="json", include={"thresholds"}) if found else {}
    text = f"{describe_thresholds(found)}\n" if found and run.points_done else ""
    text += describe_run(run) + (f"\n{run.message}" if run.status == Status.FINISHED and run.message else "")
    out.show(as_json, result, text + (_describe_judgement(judgement) if judgement else ""))
    raise typer.Exit(_EXIT_CODES[judgement.verdict] if judgement else int(run.status != Status.FINISHED))


def _describe_judgement(judgement: Judgement) -> str:
    lines = [f"  {limit.verdict:<13}{limit.name}: {limit.detail}" for limit in judgement.limits]
    return "\n".join([f"\nVerdict: {judgement.verdict}", *lines])


def describe_run(run: Run) -> str:
    text = f"Run {run.id} {'is ' * run.status.active}{run.status}: {run.points_done} of {run.points_total} points."
    if run.points_unconfirmed and not run.status.active:
        text += f" {run.points_unconfirmed} of them are unconfirmed, and neither train nor pass."
    if run.clean_qf is not None:
        text += f" Clean Qf {run.clean_qf:.3f}, spread {run.clean_qf_spread:.3f}."
    begun = run.points_done or run.clean_qf is not None or run.status == Status.PAUSED
    resumable = begun and not (run.manual or run.status.active or run.status == Status.FINISHED)
    return f"{text} `labctl resume {run.id}` continues it." if resumable else text


def cancel(run_id: RunId, as_json: Json = False) -> None:
    """Cancel one of the daemon's runs. RF goes off, and its points are kept."""
    with connect() as client:
        _report_halt(client.cancel(run_id), as_json)


def pause(run_id: RunId, as_json: Json = False) -> None:
    """Pause one of the daemon's runs. RF goes off, and no other run starts until it is resumed or cancelled."""
    with connect() as client:
        _report_halt(client.pause(run_id), as_json)


def _report_halt(run: Run, as_json: bool) -> None:
    """An instrument that hangs can keep a run from ending, or RF from being confirmed off."""
    unsafe = run.status.active or run.message.startswith("RF MAY")
    if unsafe:
        out.note(f"error: {run.message or 'RF MAY STILL BE ON: the run has not ended yet; see `labctl bench status`'}")
    elif "not recorded yet" in run.message:
        out.note(f"{run.message}.")
    out.show(as_json, run, describe_run(run))
    raise typer.Exit(int(unsafe))
