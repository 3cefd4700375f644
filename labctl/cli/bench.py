"""`labctl bench`: checking, calibrating and holding the bench."""

import contextlib
import datetime
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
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
    require_daemon,
    unsuspendable,
)
from labctl.cli.imports import Encoding
from labctl.cli.output import Json
from labctl.domain.errors import ConflictError, InputError, LabctlError
lazy from labctl.bench.locks import hold_instruments
lazy from labctl.bench.rack import Rack
lazy from labctl.bench.silencing import rf_warning, silence_bench
lazy from labctl.client import Client
lazy from labctl.domain.losses import LossTable
lazy from labctl.domain.quantities import format_hz
lazy from labctl.domain.records import BenchState
lazy from labctl.domain.requests import CalibrationRequest

Frequency = Annotated[str | None, typer.Option(metavar="FREQUENCY", show_default=False)]

_CALIBRATING = "the bench is being calibrated, and the radar may not be connected"
_RF_WORDS = {"live": "RF is live", "on": "RF IS ON", "unconfirmed": "RF MAY STILL BE ON", "unknown": "RF is not known"}

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Check, calibrate and hold the bench.")


@app.command()
def check(
    campaign: Annotated[Path | None, typer.Argument(help="Check with this campaign's radar, scene and points.")] = None,
    sim: Sim = False,
    bench: BenchFile = None,
    as_json: Json = False,
) -> None:
    """Check the instruments, the clock and trigger cables, and the clean image. Only the echo is switched on."""
    with connect(choice := bench_choice(sim, bench)) as client:
        report = _follow(client, "Checking", lambda: client.bench.check(campaign, choice))
    rows = [({True: "ok", False: "FAILED", None: "-"}[c.passed], c.name, c.detail) for c in report.checks]
    out.show(as_json, report, out.columns(("RESULT", "CHECK", "DETAIL"), rows))
    if not report.passed:
        raise typer.Exit(1)


@app.command()
def calibrate(
    sim: Sim = False,
    bench: BenchFile = None,
    start: Frequency = None,
    stop: Frequency = None,
    step: Annotated[str, typer.Option(metavar="FREQUENCY")] = "100 MHz",
    yes: Annotated[bool, typer.Option("--yes", help="Do not wait for recabling.")] = False,
    file: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="Import one table from CSV or Touchstone.")
    ] = None,
    table: Annotated[str | None, typer.Option(help="Which: interference, echo, or a section such as y1.")] = None,
    trace: Annotated[str | None, typer.Option(help="The file's S-parameter; by default S21.")] = None,
    encoding: Encoding = "utf-8",
    larger: Annotated[bool, typer.Option("--larger", help="Accept a loss well above the one in force.")] = False,
    date: Annotated[
        datetime.datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="When it was measured; by default the file's."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Measure every loss with the power meter, or import one table."""
    choice = bench_choice(sim, bench)
    if file and table:
        with connect_without_instruments(choice) as client:
            day = date.date() if date else None
            tables = [
                client.bench.import_losses(
                    table, file, choice, measured_on=day, trace=trace, larger=larger, encoding=encoding
                )
            ]
    elif file or table or trace or date:
        raise InputError("an import needs both --from FILE and --table NAME")
    else:
        request = CalibrationRequest.parse({"start_hz": start, "stop_hz": stop, "step_hz": step}, "calibrate")
        with connect(choice) as client:
            tables = _while_recabled(client, lambda: client.bench.calibrate(request, choice), ask=not (yes or sim))
    out.show(as_json, {"tables": tables}, _describe(tables))


@app.command()
def losses(sim: Sim = False, bench: BenchFile = None, as_json: Json = False) -> None:
    """List the loss tables that are in force. --json gives their rows."""
    with connect_without_instruments(choice := bench_choice(sim, bench)) as client:
        tables = client.bench.losses(choice)
    out.show(as_json, {"tables": tables}, _describe(tables))


@app.command()
def status(as_json: Json = False) -> None:
    """Say what the daemon's bench is doing."""
    with require_daemon() as client:
        state = client.bench.state()
    lines = [f"The bench is {f'busy with {state.activity}' if state.activity else 'idle'}.", _describe_rf(state)]
    if state.held:
        lines.append(f"No queued run starts, because {state.held}.")
    if state.quiet:
        lines.append("These are its quiet hours.")
    out.show(as_json, state, "\n".join(lines))


def _describe_rf(state: BenchState) -> str:
    if state.rf == "off":
        return f"RF is off, as read {max(emitter.age_s or 0 for emitter in state.emitters.values()):.1f} s ago."
    return f"{_RF_WORDS[state.rf]}{': ' if state.problems else ''}{'; '.join(state.problems)}."


@app.command()
def hold(reason: Annotated[str, typer.Argument()] = "an operator holds the bench", as_json: Json = False) -> None:
    """Start no queued run, and leave RF that is switched on by hand. It outlasts a restart."""
    with connect() as client:
        client.bench.hold(reason)
    out.show(as_json, {"hold": reason}, "No queued run starts until `labctl bench release`.")


@app.command()
def release(
    alarm: Annotated[
        bool, typer.Option("--alarm", help="Instead, the alarm of a failed reference or stray RF.")
    ] = False,
    as_json: Json = False,
) -> None:
    """End a hold."""
    with connect() as client:
        if not alarm and sys.stdin.isatty() and (bench := client.live().bench) and bench.hold == _CALIBRATING:
            typer.confirm(f"Queued runs would switch RF on, but {_CALIBRATING}. Release it?", abort=True, err=True)
        client.bench.release(alarm=alarm)
        held = (bench := client.live().bench) and bench.held
    out.show(
        as_json,
        {"held": held},
        f"No queued run starts yet, because {held}."
        if held
        else f"The {'alarm' if alarm else 'hold'} is released, so queued runs may start.",
    )


@app.command()
def off(bench: BenchFile = None, as_json: Json = False) -> None:
    """Turn RF off, with no latch: at the daemon's idle bench, or with --bench at one that no labctl holds."""
    if bench:
        with hold_instruments((rack := Rack.read(bench)).resources()):
            problems = list(silence_bench(rack).values())
    else:
        with require_daemon() as client:
            problems = client.bench.off().problems
    if problems:
        raise LabctlError(rf_warning(problems))
    out.show(as_json, {"rf": "off"}, "RF is off.")


def _check_ready(state: BenchState) -> None:
    """Before anyone is told to touch a cable."""
    if "power_meter" not in state.resources:
        raise InputError("the bench has no instruments.power_meter; add one, or import tables with --from")
    if state.activity or state.stopped_at:
        raise ConflictError(f"the bench is not free: {state.activity or state.held}")


def _while_recabled[T](client: Client, work: Callable[[], T], *, ask: bool) -> T:
    """The queue stays held until the operator says that the radar is back. An earlier hold is left as it is."""
    _check_ready(state := client.bench.state())
    release: Callable[[], None] = client.bench.release if state.hold in (None, _CALIBRATING) else lambda: None
    client.bench.hold(state.hold or _CALIBRATING)
    try:
        _check_ready(state := client.bench.off())  # a run may have started just before the hold
        if state.problems:
            raise ConflictError(f"the bench is not free: {state.problems[0]}")
        if ask:
            _prompt("Move the cable from the radar's input to the power meter")
    except BaseException:
        release()
        raise
    try:
        return _follow(client, "Measuring", work)
    finally:
        if problems := client.bench.off().problems:
            out.note(f"RF MAY STILL BE ON: {'; '.join(problems)}")
        with contextlib.suppress(InputError):
            if ask:
                _prompt("Move the cable back to the radar's input")
            release()


def _prompt(instruction: str) -> None:
    out.note(f"{instruction}, then press Enter.")
    if not sys.stdin.readline():
        raise InputError("there is no one to answer the prompts; give --yes once the power meter is connected")


def _follow[T](client: Client, label: str, work: Callable[[], T]) -> T:
    """Show the progress of a request that lasts. Ctrl-C and SIGTERM end it, on a daemon too."""
    with unsuspendable(), ThreadPoolExecutor(1) as pool, out.progress_bar(label) as advance:
        result = pool.submit(work)
        try:
            while not wait([result], 0.2).done:
                advance(*client.bench.state().progress or (0, None))
        except KeyboardInterrupt, SystemExit:
            with contextlib.suppress(LabctlError):
                while not result.done():
                    client.bench.abort()
                    wait([result], 0.2)
            raise
        if not result.exception():
            advance(1, 1)
    return result.result()


def _describe(tables: Sequence[LossTable]) -> str:
    rows = [
        (
            table.name,
            f"{min(db for _, db in table.rows):.2f} to {max(db for _, db in table.rows):.2f} dB",
            f"{format_hz(table.rows[0][0])} to {format_hz(table.rows[-1][0])}",
            f"{table.measured_at:%F}" if table.measured_at else "undated",
            f"{table.expires_at:%F}{' (expired)' * table.expired}" if table.expires_at else "not yet ageing",
            table.method,
        )
        for table in tables
    ]
    return out.columns(("TABLE", "LOSS", "COVERS", "DATE", "EXPIRES", "FROM"), rows)
