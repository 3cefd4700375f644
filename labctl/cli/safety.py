"""The emergency stop. On the bench's own computer it waits for no daemon, since that may be what has failed."""

import os
from concurrent.futures import wait
from pathlib import Path

import typer

from labctl.cli.connection import BenchFile, connect
from labctl.cli.output import Json, show
from labctl.domain.errors import LabctlError
lazy from labctl.bench.emergency import emergency_stop, latch_of, remembered
lazy from labctl.bench.latch import Latch
lazy from labctl.bench.rack import Rack
lazy from labctl.domain.documents import read_toml
lazy from labctl.domain.records import StopResult
lazy from labctl.home import Home
lazy from labctl.operations.access import local_caller
lazy from labctl.processes import in_background
lazy from labctl.store.store import Store

_AUDIT_WITHIN_S = 5


def stop(bench: BenchFile = None, as_json: Json = False) -> None:
    """Emergency stop: RF off, and no RF until `labctl rearm`."""
    result = _stop_remotely() if _remote(bench) else _stop_here(bench)
    if result.problems:
        text = f"RF MAY STILL BE ON: {'; '.join(result.problems)}"
    elif result.confirmed_off:
        text = f"RF is off at {' and '.join(f'the {role} ({at})' for role, at in result.confirmed_off.items())}."
    else:
        text = "No instrument was asked, since this home has held no bench file. --bench FILE names one."
    show(as_json, result, f"{text}\nThe stop is latched until `labctl rearm`.")
    if not _remote(bench):
        _audit("labctl stop", "; ".join(result.problems) or "done")
    if result.problems:
        raise typer.Exit(1)


def rearm(bench: BenchFile = None, as_json: Json = False) -> None:
    """Clear an emergency stop. Queued runs may then start; the run that was stopped waits for `labctl resume`."""
    if _remote(bench):
        with connect() as client:
            client.bench.rearm()
    else:
        home = _usable_home() if bench else Home.from_environment()
        latch_of(home, Rack.read(bench) if bench else Rack.salvaged(remembered(home))).clear()
        _audit("labctl rearm", "done")
    show(as_json, {"stopped": False}, "The bench is armed.")


def _audit(action: str, result: str) -> None:
    """These bypass the API, so they record themselves: afterwards, and only if the database works."""

    def add() -> None:
        Store(Home.from_environment()).audit.add(local_caller().name, "", action, result)

    wait([in_background(add)], _AUDIT_WITHIN_S)


def _remote(bench: Path | None) -> bool:
    return bench is None and bool(os.environ.get("LABCTL_URL", "").strip())


def _usable_home() -> Home | None:
    """A user with no home of their own must still be able to stop a bench."""
    try:
        home = Home.from_environment()
    except OSError, RuntimeError:  # the latter is for a "~" that stands for nothing
        return None
    return home if os.access(home.path, os.W_OK) or (home.path / "last_bench.json").exists() else None


def _stop_remotely() -> StopResult:
    try:
        with connect() as client:
            return client.bench.stop()
    except Exception as error:
        here = _stop_here(None)  # which is the daemon's own bench, if this is its computer
        done = f"this computer's own stop is latched{', and its last bench is off' if here.confirmed_off else ''}"
        raise LabctlError(
            "; ".join([f"RF MAY STILL BE ON: the daemon was NOT stopped: {error}", done, *here.problems])
        ) from None


def _stop_here(bench: Path | None) -> StopResult:
    home = _usable_home()
    Latch.of(home).set()  # before the drivers, which are slow to import
    rack, doubts = _rack_to_stop(home, bench)
    latch = latch_of(home, rack)
    if not rack and (everywhere := Latch.of_all_watched(home)).emitter_files:
        # This is likely the wrong home, as in a new terminal. But a stop for its own simulator must not reach hardware.
        latch, done = (
            (latch, "was NOT stopped") if latch.is_watched() else (everywhere, "was told to stop, but not read back")
        )
        doubts.append(
            f"another labctl on this computer holds a bench, which {done}; give --bench FILE or its LABCTL_HOME"
        )
    if not latch.paths:
        doubts.append("nothing was stopped, since LABCTL_HOME cannot be used; give --bench FILE")
    result = emergency_stop(latch, rack)
    return result.model_copy(update={"problems": result.problems + doubts})


def _rack_to_stop(home: Home | None, bench: Path | None) -> tuple[Rack | None, list[str]]:
    """With the doubts about it. A slip in the file or its name, or one broken driver, must not leave the rest on."""
    last = remembered(home)
    fields = {} if bench else last
    try:
        if bench:
            fields = read_toml(bench)
        return (Rack.parse(fields, bench.name if bench else "its last bench") if bench or last else None), []
    except (LabctlError, OSError) as error:
        return Rack.salvaged(fields, last), [f"the bench file was not used whole: {error}"]
