"""Finds the service for a command, and follows its jobs."""

import signal
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from labctl.cli.output import note, progress_bar
from labctl.domain.choices import BenchChoice
from labctl.domain.errors import InputError
lazy from labctl.api.server import temporary
lazy from labctl.client import Client
lazy from labctl.domain.records import Run, Training
lazy from labctl.home import Home

Sim = Annotated[bool, typer.Option("--sim", help="Use a simulated bench of labctl's own.")]
BenchFile = Annotated[Path | None, typer.Option("--bench", metavar="FILE", help="Use the bench in this file.")]


def bench_choice(sim: bool, file: Path | None) -> BenchChoice:
    if sim and file:
        raise InputError("give --sim or --bench, not both")
    return "sim" if sim else file


@contextmanager
def connect(bench: BenchChoice = None) -> Iterator[Client]:
    """The daemon if there is one, or else a service for this command alone."""
    home = Home.from_environment()
    with Client.find(home) or own_service(home, bench) as client:
        yield client


def require_daemon() -> Client:
    return Client.connect()


def connect_without_instruments(bench: BenchChoice) -> AbstractContextManager[Client]:
    """For work that needs only the bench's file. A simulator has to start, to have one."""
    return connect("sim" if bench == "sim" else None)


@contextmanager
def own_service(home: Home, bench: BenchChoice) -> Iterator[Client]:
    with temporary(home, bench) as (url, token), Client(url, token, temporary=True) as client:
        yield client


@contextmanager
def unsuspendable() -> Iterator[None]:
    """After Ctrl-Z the shell would say "Stopped", with RF still on."""
    if not hasattr(signal, "SIGTSTP"):
        yield
        return
    before = signal.signal(signal.SIGTSTP, lambda *_: note("Ctrl-Z would not stop the bench. Ctrl-C does."))
    try:
        yield
    finally:
        signal.signal(signal.SIGTSTP, before)


def follow_run(client: Client, run: Run) -> Run:
    """Wait for the run's end. Ctrl-C and SIGTERM end it, on a daemon too."""
    try:
        with unsuspendable(), progress_bar(f"Run {run.id}") as advance:
            return client.wait(run, lambda run: advance(run.points_done, run.points_total))
    except KeyboardInterrupt:
        note("Cancelling and turning RF off.")
        return client.cancel(run.id)
    except SystemExit:
        if not client.temporary:
            client.cancel(run.id)
        raise


def follow_training(client: Client, training_id: int) -> Training:
    """Wait for its end. Ctrl-C cancels it, on a daemon too."""
    try:
        with progress_bar("Training") as advance:
            job = client.training(training_id)
            return client.wait(job, lambda job: advance(job.candidates_done, job.candidates_total))
    except KeyboardInterrupt:
        return client.cancel_training(training_id)
