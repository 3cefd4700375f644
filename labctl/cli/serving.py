"""Commands that serve until they are stopped."""

import contextlib
import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from labctl.cli.connection import BenchFile, Sim, bench_choice
from labctl.cli.output import Json, note, show
from labctl.domain.errors import BenchError


def serve(
    sim: Sim = False,
    bench: BenchFile = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    as_json: Json = False,
) -> None:
    """Run the daemon: the REST API, the bench and the queue."""
    from labctl.api.server import daemon
    from labctl.home import Home

    home, choice = Home.from_environment(), bench_choice(sim, bench)
    with daemon(home, choice, host, port) as url:
        if choice is None:
            note("With neither --sim nor --bench, this daemon serves results and models but runs no campaigns.")
        text = f"Serving {url}/api/v1. The bearer token is in {home.token_file}."
        _until_stopped(lambda: True, lambda: show(as_json, {"url": url, "token_file": home.token_file}, text))


def sim(
    write_bench: Annotated[Path, typer.Option(metavar="FILE", help="The bench file to write, once they listen.")],
    port: Annotated[int, typer.Option(min=0, max=65532, help="The first of four ports. 0 takes any free ones.")] = 0,
    as_json: Json = False,
) -> None:
    """Serve the simulated instruments, for labctl or any VISA client."""
    from labctl.bench.simulator import Simulator
    from labctl.operations.simulated_bench import check_replaceable, write_bench_file

    check_replaceable(write_bench)
    with contextlib.closing(Simulator(port)) as simulator:
        resources = write_bench_file(write_bench, simulator.read_bench_file())
        text = "".join(f"{role:<9}{resource}\n" for role, resource in resources.items())
        result = {"bench": write_bench.resolve(), "resources": resources}
        text += f"Wrote {write_bench}. Press Ctrl-C to stop."
        if not _until_stopped(lambda: simulator.process.poll() is None, lambda: show(as_json, result, text)):
            raise BenchError("the simulator ended")


def token(as_json: Json = False) -> None:
    """Print the daemon's bearer token."""
    from labctl.home import Home

    value = Home.from_environment().token()
    show(as_json, {"token": value}, value)


def _until_stopped(alive: Callable[[], bool], announce: Callable[[], None]) -> bool:
    """Wait while `alive`, and say whether it was Ctrl-C or SIGTERM that ended the wait."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    announce()
    while not signals and alive():
        time.sleep(0.05)
    return bool(signals)
