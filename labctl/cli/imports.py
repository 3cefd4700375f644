"""Commands that bring in results from elsewhere, and score a run anew."""

from pathlib import Path
from typing import Annotated, Any

import typer

from labctl.cli import output as out
from labctl.cli.connection import connect
from labctl.cli.output import Json
from labctl.cli.runs import RunId, see_through
from labctl.domain.choices import Scale
from labctl.domain.errors import InputError
lazy from labctl.client import Client
lazy from labctl.domain.records import Run
lazy from labctl.domain.requests import Rescoring

Encoding = Annotated[
    str, typer.Option(metavar="NAME", help="Of text with no byte-order mark, such as windows-1252 or gbk.")
]


def import_table(
    table: Annotated[Path, typer.Argument(help="A CSV or XLSX table of settings, with their Qf, metrics or images.")],
    reference: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The clean image, for a table with a column image.")
    ] = None,
    radar: Annotated[Path | None, typer.Option(metavar="FILE", help="For the carrier and the working band.")] = None,
    serial: Annotated[str | None, typer.Option(help="The radar's, so that two units are not pooled.")] = None,
    name: Annotated[str | None, typer.Option(help="By default, the table's.")] = None,
    sheet: Annotated[str | None, typer.Option(help="Where several hold a table.")] = None,
    columns: Annotated[
        str | None, typer.Option(help='In place of its header, as in "signal,delta_f (MHz),overlap (MHz),isr,qf".')
    ] = None,
    encoding: Encoding = "utf-8",
    scale: Annotated[Scale, typer.Option(help="What the pixels hold, unless they are 8-bit.")] = "auto",
    replaces: Annotated[
        list[int] | None,
        typer.Option(metavar="ID", help="An earlier import that it corrects, to leave out of training."),
    ] = None,
    retrain: Annotated[bool, typer.Option(help="Train a model afterwards.")] = True,
    as_json: Json = False,
) -> None:
    """Bring in results or images from elsewhere, as a run."""
    options: dict[str, Any] = {"name": name, "serial": serial, "sheet": sheet, "encoding": encoding, "retrain": retrain}
    options["replaces"] = replaces or []
    headings = [heading.strip() for heading in columns.split(",")] if columns else []
    with connect() as client:
        if reference:
            run = client.import_images(table, reference, radar, scale=scale, columns=headings, **options)
        else:
            run = client.import_results(table, radar, columns=headings, **options)
        follow_import(client, run, as_json)


def follow_import(client: Client, run: Run, as_json: bool) -> None:
    if not run.status.active:
        out.note(f"This was imported before, as run {run.id}.")
    see_through(client, run, as_json)


def rescore(
    run_id: RunId,
    name: Annotated[str, typer.Argument(help="The profile's name, which `export --profile` then takes.")],
    bound: Annotated[
        list[str] | None,
        typer.Option(metavar="METRIC=LOW..HIGH", help="A metric of Qf, and its values that count as 0 and 1."),
    ] = None,
    over: Annotated[list[int] | None, typer.Option(metavar="ID", help="Further runs for the paper's bounds.")] = None,
    as_json: Json = False,
) -> None:
    """Score a run under another profile too. A new name with no --bound takes the paper's: the run's own extremes."""
    bounds = {text.partition("=")[0].strip(): text.partition("=")[2].split("..") for text in bound or []}
    if malformed := [metric for metric, ends in bounds.items() if len(ends) != 2]:
        raise InputError(f"--bound {malformed[0]}: write it as in psnr_db=10..50")
    request = Rescoring.parse({"name": name, "bounds": bounds, "over": over or []}, "rescore")
    with connect() as client:
        profile = client.rescore(run_id, request)
    described = ", ".join(f"{metric} {low:g} to {high:g}" for metric, (low, high) in profile.bounds.items())
    out.show(as_json, profile, f"Run {run_id} is now scored under {name} too: {described}.")
