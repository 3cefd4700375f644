"""Tokens, the audit log, backup and restore."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from labctl.cli import output as out
from labctl.cli.connection import connect
from labctl.cli.output import Json
from labctl.cli.results import Output
lazy from labctl.domain.access import Role
lazy from labctl.home import Home
lazy from labctl.operations import backup as backups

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


def backup(output: Output, as_json: Json = False) -> None:
    """Write the database, images, models and logs as one tar file. A run may be in progress."""
    out.check_output(output, ".tar")
    with connect() as client:
        client.admin.save_backup(output)
    out.show(as_json, {"output": output.resolve()}, f"Wrote {output}")


def restore(file: Annotated[Path, typer.Argument(help="What `labctl backup` wrote.")], as_json: Json = False) -> None:
    """Restore a backup into an empty LABCTL_HOME. Its queue is held until `labctl bench release`."""
    store = backups.restore(home := Home.from_environment(), file)
    runs, points = sum(store.runs.counts().values()), store.runs.points_done()
    if missing := backups.missing_files(store):
        out.note(f"warning: the backup lacks {missing} of its images, sweeps or models")
    store.engine.dispose()
    text = f"Restored {runs} runs and {points} points into {home.path}. `labctl bench release` lets queued runs start."
    out.show(as_json, {"home": home.path, "runs": runs, "points": points, "missing_files": missing}, text)
