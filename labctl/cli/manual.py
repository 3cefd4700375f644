"""`labctl manual`: a prompt at which one setting is held, nudged and captured."""

import queue
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from labctl.cli import output as out
from labctl.cli.connection import BenchFile, Sim, bench_choice, connect, unsuspendable
from labctl.cli.output import Json
from labctl.cli.runs import describe_run
from labctl.domain.errors import ConflictError, InputError
from labctl.domain.states import Status
lazy from labctl.client import Client
lazy from labctl.domain.interference import Interference
lazy from labctl.domain.records import ManualState
lazy from labctl.domain.requests import ManualCommand

_FIELDS = {"signal": "signal", "frequency": "frequency", "bandwidth": "bandwidth", "period": "period"}
_FIELDS |= {"isr": "isr_db", "isr_db": "isr_db"}
_HELP = """isr 12 | frequency 9.1 GHz | bandwidth 50 MHz | period 20 us | signal noise 100 MHz   set a value
isr up 2 | frequency down 10 MHz                                                     nudge it
capture [NOTE] | note TEXT | end                                                     the note is for the last capture"""


def manual(
    frequency: Annotated[str, typer.Option(help='Such as "9 GHz".')],
    isr_db: Annotated[str, typer.Option(metavar="DB")],
    signal: Annotated[str, typer.Option(help="cw, noise or lfm.")] = "cw",
    bandwidth: Annotated[str | None, typer.Option()] = None,
    period: Annotated[str | None, typer.Option()] = None,
    campaign: Annotated[Path | None, typer.Option(metavar="FILE", help="Take the scene and radar from this.")] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="With no command for this long, RF goes off.")
    ] = 300,
    sim: Sim = False,
    bench: BenchFile = None,
    as_json: Json = False,
) -> None:
    """Hold one setting with RF on, and nudge, capture and annotate it at a prompt."""
    given = {"signal": signal, "frequency": frequency, "isr_db": isr_db, "bandwidth": bandwidth, "period": period}
    with connect(choice := bench_choice(sim, bench)) as client, unsuspendable():
        run = client.start_manual({name: text for name, text in given.items() if text}, campaign, choice, timeout)
        try:
            _converse(client, run.id)
        except ConflictError:  # the run has ended, and says why
            pass
        except BaseException:
            client.cancel(run.id)
            raise
        run = client.wait(run)
    out.show(as_json, run, f"{run.message}\n{describe_run(run)}".strip())
    if run.status != Status.FINISHED:
        raise typer.Exit(1)


def _converse(client: Client, run_id: int) -> None:
    state, last = client.command(run_id, ManualCommand()), None
    out.note(f"{_HELP}\n{_describe(state)}")
    for line in _lines(client, run_id):
        word, _, rest = line.strip().partition(" ")
        try:
            if (word := word.lower()) in ("end", "off", "quit", "exit"):
                break
            if word == "note" and last is not None:
                client.annotate(run_id, last, rest.strip())
            state = client.command(run_id, ManualCommand.parse(_command(word, rest.strip(), last), "command"))
        except InputError as error:
            out.note(f"error: {error}")
            continue
        if state.point is not None:
            point = client.points(run_id, last := state.point)[0]
            out.note(f"Point {last}: Qf {point.qf:.3f} against a clean {point.clean_qf:.3f}, {point.outcome}.")
        out.note(_describe(state))
    client.command(run_id, ManualCommand(end=True))


def _command(word: str, rest: str, last: int | None) -> dict[str, object]:
    direction, _, step = rest.partition(" ")
    if word == "capture":
        return {"capture": True, "note": rest}
    if word == "signal":
        return {"set": {"signal": direction} | ({"bandwidth": step} if step else {})}
    if word in _FIELDS and direction.lower() in ("up", "down"):
        return {"nudge": {_FIELDS[word]: ("-" if direction.lower() == "down" else "") + step.strip()}}
    if word in _FIELDS:
        return {"set": {_FIELDS[word]: rest}}
    if word == "" or (word == "note" and last is not None):
        return {}
    raise InputError("nothing is captured yet" if word == "note" else f"the commands are\n{_HELP}")


def _lines(client: Client, run_id: int) -> Iterator[str]:
    """What is typed, until the input or the run ends."""
    typed: queue.SimpleQueue[str] = queue.SimpleQueue()

    def read() -> None:
        # Through a file of its own: a thread left waiting in sys.stdin would abort the interpreter's exit.
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keyboard:
            for line in keyboard:
                typed.put(line.decode(sys.stdin.encoding, "replace"))
        typed.put("")

    threading.Thread(target=read, daemon=True).start()
    while True:
        try:
            if not (line := typed.get(timeout=0.3)):
                return
            yield line
        except queue.Empty:
            if client.bench.state().activity != f"run {run_id}":  # which, unlike the run, needs no database
                return


def _describe(state: ManualState) -> str:
    return f"RF is on: {Interference(**state.setting)}, which is {state.input_dbm:g} dBm at the radar."
