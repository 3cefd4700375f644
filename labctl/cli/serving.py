"""Commands that serve until they are stopped."""

import contextlib
import os
import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from labctl.cli.connection import BenchFile, Sim, bench_choice
from labctl.cli.output import Json, note, show
from labctl.domain.choices import CaptureRoute, SimulatedSource
from labctl.domain.errors import BenchError, InputError
lazy from labctl import cluster
lazy from labctl.api.server import Tls, daemon
lazy from labctl.bench.simulator import Simulator
lazy from labctl.client.http import LOOPBACK_HOSTS
lazy from labctl.domain.simulation import Simulation
lazy from labctl.home import Home
lazy from labctl.operations.simulated_bench import check_replaceable, write_bench_file
lazy from labctl.operations.webhook import WebhookTarget


def serve(
    sim: Sim = False,
    bench: BenchFile = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    tls_cert: Annotated[
        Path | None, typer.Option(metavar="FILE", envvar="LABCTL_TLS_CERT", help="Serve HTTPS with this PEM chain.")
    ] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE", envvar="LABCTL_TLS_KEY", help="Its key.")] = None,
    webhook: Annotated[
        str | None, typer.Option(metavar="URL", envvar="LABCTL_WEBHOOK", help="Tell this URL when a run ends.")
    ] = None,
    dask: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", envvar="LABCTL_DASK", help="Send work that needs no hardware to this scheduler."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Run the daemon: the REST API, the web page, the bench, the queue and the schedules."""
    home, choice = Home.from_environment(), bench_choice(sim, bench)
    if tls_key and not tls_cert:
        raise InputError("--tls-key needs --tls-cert")
    if dask is not None:
        os.environ[cluster.SETTING] = dask  # the bench worker and the compute process inherit it
    cluster.scheduler_address()  # refuses now if Dask is not installed
    tls = Tls(tls_cert, tls_key) if tls_cert else None
    target = WebhookTarget(webhook, os.environ.get("LABCTL_WEBHOOK_SECRET")) if webhook else None
    with daemon(home, choice, host, port, tls, target) as url:
        if not (tls or host in LOOPBACK_HOSTS):
            note("warning: with no --tls-cert, anyone on this network can read the tokens that pass.")
        if choice is None:
            note("With neither --sim nor --bench, this daemon serves results and models but runs no campaigns.")
        text = f"Serving the web page at {url}, and the API under /api/v1. `labctl token` prints a token for both."
        _until_stopped(lambda: True, lambda: show(as_json, {"url": url, "token_file": home.token_file}, text))


def sim(
    write_bench: Annotated[Path, typer.Option(metavar="FILE", help="The bench file to write, once they listen.")],
    port: Annotated[int, typer.Option(min=0, max=65531, help="The first of five ports. 0 takes any free ones.")] = 0,
    source: Annotated[SimulatedSource, typer.Option(help="Which generator.")] = "rs-smw200a",
    capture: Annotated[CaptureRoute, typer.Option(help="How the radar delivers its captures.")] = "image",
    fault: Annotated[
        list[str] | None, typer.Option(metavar="ROLE:KIND[@CAPTURE][+SECONDS]", help="A fault to inject.")
    ] = None,
    fault_rate: Annotated[float, typer.Option(min=0, max=1, help="The share of messages that meet a mishap.")] = 0,
    seed: Annotated[int, typer.Option(help="Of those mishaps.")] = 0,
    log: Annotated[Path | None, typer.Option(metavar="FILE", help="Append each change of RF to this file.")] = None,
    as_json: Json = False,
) -> None:
    """Serve the simulated instruments, for labctl or any VISA client."""
    check_replaceable(write_bench)
    simulation = Simulation(
        first_port=port,
        source=source,
        capture=capture,
        folder=write_bench.resolve().with_name(f"{write_bench.stem}-images") if capture == "folder" else None,
        faults=fault or [],
        fault_rate=fault_rate,
        seed=seed,
        log=log,
    )
    with contextlib.closing(Simulator(simulation)) as simulator:
        resources = write_bench_file(write_bench, simulator.read_bench_file())
        text = "".join(f"{role:<13}{resource}\n" for role, resource in resources.items())
        result = {"bench": write_bench.resolve(), "resources": resources}
        text += f"Wrote {write_bench}. Press Ctrl-C to stop."
        if not _until_stopped(lambda: simulator.process.poll() is None, lambda: show(as_json, result, text)):
            raise BenchError("the simulator ended")


def _until_stopped(alive: Callable[[], bool], announce: Callable[[], None]) -> bool:
    """Wait while `alive`, and say whether it was Ctrl-C or SIGTERM that ended the wait."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    announce()
    while not signals and alive():
        time.sleep(0.05)
    return bool(signals)
