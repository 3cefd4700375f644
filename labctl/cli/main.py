"""The `labctl` command, and how it ends."""

import gc
import io
import json
import os
import signal
import sys
from typing import Annotated

import typer

from labctl import __version__
from labctl.cli import (
    admin,
    bench,
    demo,
    files,
    imports,
    manual,
    models,
    prediction,
    rcs,
    results,
    runs,
    safety,
    schedules,
    serving,
    thresholds,
)
from labctl.cli.output import show_failure
from labctl.domain.errors import LabctlError

_ENDINGS: dict[object, str] = {2: "wrong arguments; see --help", 130: "interrupted", 128 + signal.SIGTERM: "terminated"}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    demo.demo,
    serving.serve,
    serving.sim,
    runs.run,
    runs.resume,
    runs.pause,
    runs.cancel,
    safety.stop,
    safety.rearm,
    manual.manual,
    results.runs,
    results.show,
    results.export,
    results.image,
    results.report,
    results.log,
    results.annotate,
    results.exclude,
    runs.verdict,
    thresholds.thresholds,
    imports.rescore,
    models.train,
    models.compare,
    models.models,
    prediction.predict,
    files.score,
    files.focus,
    admin.audit,
    admin.check,
    admin.backup,
    admin.restore,
):
    app.command()(command)
app.command("import")(imports.import_table)
app.add_typer(bench.app, name="bench")
app.add_typer(rcs.app, name="rcs")
app.add_typer(models.app, name="model")
app.add_typer(schedules.app, name="schedule")
app.add_typer(admin.tokens, name="token")


@app.callback(invoke_without_command=True)
def _root(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Measure and predict how interference degrades an imaging radar."""
    if version:
        print(__version__)
        raise typer.Exit


def main() -> None:
    # As in the child processes: idle BLAS threads would spin, and nothing here is large enough to need them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing the libraries makes millions of objects that all stay alive, so collecting often only costs time.
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a run's name may not fit the console's code page
    # As an exception, so that the service closes in order and records how the run ended.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="labctl")
    except (LabctlError, OSError) as error:
        show_failure(
            f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
        )
        sys.exit(1)
    except SystemExit as ending:
        if ending.code in _ENDINGS and "--json" in sys.argv:
            cause = getattr(ending.__context__, "format_message", None)  # the parser's, which it has printed
            print(json.dumps({"error": cause() if cause else _ENDINGS[ending.code]}))
        raise
    finally:
        gc.freeze()  # spares the interpreter a last walk over all of them
