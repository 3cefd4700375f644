"""Tokens, the audit log, backup and restore."""

import shutil
from pathlib import Path
from typing import Annotated, Literal

import typer

from labctl.cli import output as out
from labctl.cli.connection import connect, own_service
from labctl.cli.output import Json
from labctl.cli.results import Output
lazy from labctl.client import Client
lazy from labctl.domain.access import Role
lazy from labctl.domain.damage import IncompleteBackupError
lazy from labctl.home import Home
lazy from labctl.operations import backup as backups
lazy from labctl.store.checking import check_files
lazy from labctl.store.database import configured_url

_ROOM_TO_START_BYTES = 2**20  # for a service's locks, its audit entry and SQLite's index

tokens = typer.Typer(rich_markup_mode=None)


@tokens.callback(invoke_without_command=True)
def local_token(context: typer.Context, as_json: Json = False) -> None:
    """Print this home's own admin token, or manage named ones."""
    if context.invoked_subcommand is None:
        value = Home.from_environment().token()
        out.show(as_json, {"token": value}, value)


@tokens.command()
def create(
    name: Annotated[str, typer.Argument(help="Whose it is, for the audit log.")],
    role: Annotated[Literal["viewer", "operator", "admin"], typer.Option()] = "viewer",
    as_json: Json = False,
) -> None:
    """Make a token, and print it this once."""
    with connect() as client:
        issued = client.admin.issue_token(name, Role(role))
    out.show(as_json, issued, issued.token)


@tokens.command("list")
def list_all(as_json: Json = False) -> None:
    """List the named tokens."""
    with connect() as client:
        found = client.admin.tokens()
    rows = [(t.name, t.role, out.local_time(t.created_at), out.local_time(t.revoked_at)) for t in found]
    out.show(as_json, found, out.columns(("NAME", "ROLE", "CREATED", "REVOKED"), rows))


@tokens.command()
def revoke(name: str, as_json: Json = False) -> None:
    """End a token and its browser sessions, and disable its schedules."""
    with connect() as client:
        revoked = client.admin.revoke_token(name)
    out.show(as_json, revoked, f"{name} is revoked, and any schedules that it made are disabled.")


def audit(limit: Annotated[int, typer.Option(help="How many of the latest.")] = 50, as_json: Json = False) -> None:
    """List who did what."""
    with connect() as client:
        found = client.admin.audit(limit)[::-1]
    rows = [(out.local_time(e.at), e.who, e.address, e.action, e.result) for e in found]
    out.show(as_json, found, out.columns(("WHEN", "WHO", "FROM", "ACTION", "RESULT"), rows))


def check(as_json: Json = False) -> None:
    """Read every stored file, and list those that are lost or damaged. Exits with 1 if there are any."""
    with connect() as client:
        found = client.admin.check_files()
    summary = f"Checked {found.files} stored files. Lost or damaged: {len(found.damaged)}."
    out.show(as_json, found, "\n".join([*map(str, found.damaged), summary]))
    if found.damaged:
        raise typer.Exit(1)


def backup(output: Output, as_json: Json = False) -> None:
    """Write the database, images, models and logs as one tar file. A run may be in progress."""
    out.check_output(output, ".tar")
    try:
        _save_backup(Home.from_environment(), output)
    except IncompleteBackupError as error:
        out.note(f"error: {error}")
        result = {"output": output.resolve(), "damaged": error.damaged, "error": str(error)}
        out.show(as_json, result, f"Wrote {output}")
        raise typer.Exit(1) from None
    out.show(as_json, {"output": output.resolve(), "damaged": []}, f"Wrote {output}")


def _save_backup(home: Home, output: Path) -> None:
    daemon = Client.find(home)
    if daemon or configured_url() or shutil.disk_usage(home.path).free >= _ROOM_TO_START_BYTES:
        with daemon or own_service(home, None) as client:
            client.admin.save_backup(output)
    elif damaged := backups.backup_from_full_disk(home, output):
        raise IncompleteBackupError(output, damaged)


def restore(
    file: Annotated[Path, typer.Argument(help="What `labctl backup` wrote.")],
    partial: Annotated[bool, typer.Option("--partial", help="Accept a file that is cut short.")] = False,
    as_json: Json = False,
) -> None:
    """Restore all that is whole into an empty LABCTL_HOME. Its queue is held until `labctl bench release`."""
    store = backups.restore(home := Home.from_environment(), file, partial=partial)
    runs, points = sum(store.runs.counts().values()), store.runs.points_done()
    damaged = check_files(store).damaged
    store.engine.dispose()
    text = f"Restored {runs} runs and {points} points into {home.path}. `labctl bench release` lets queued runs start."
    if damaged:
        out.note(f"warning: {len(damaged)} of the stored files are not whole in the backup:")
        out.note("\n".join(f"  {file}" for file in damaged))
    result = {"home": home.path, "runs": runs, "points": points, "missing_files": len(damaged), "damaged": damaged}
    out.show(as_json, result, text)
